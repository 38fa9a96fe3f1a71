package checkpoint

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// indexSuffix ends the name of a file that says which shard has each tensor.
const indexSuffix = ".safetensors.index.json"

// openShards reads an index and closes it. The function opens a file beside it.
func openShards(name string, index fs.File, open func(shard string) (*File, error)) (*File, error) {
	shardOf, err := readIndex(index)
	_ = index.Close() // it was only read
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &File{name: name, byName: map[string]*tensor{}}
	if err := f.addShards(shardOf, open); err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func readIndex(r io.Reader) (shardOf map[string]string, err error) {
	text, err := io.ReadAll(io.LimitReader(r, maxHeader))
	if err != nil {
		return nil, err
	}
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, errorf(ErrFormat, "%v", err)
	}
	if len(index.WeightMap) == 0 {
		return nil, errorf(ErrFormat, "it has no weight_map")
	}
	for _, shard := range index.WeightMap {
		if !strings.HasSuffix(shard, ".safetensors") || strings.ContainsAny(shard, `/\:`) {
			return nil, errorf(ErrFormat, "the shard %.80q is not a .safetensors file beside it", shard)
		}
	}
	return index.WeightMap, nil
}

func (f *File) addShards(shardOf map[string]string, open func(string) (*File, error)) error {
	for _, name := range slices.Compact(slices.Sorted(maps.Values(shardOf))) {
		shard, err := open(name)
		if err != nil {
			return err
		}
		if f.disks = append(f.disks, shard.disks...); shard.dyNet {
			return errorf(ErrFormat, "the shard %q is in DyNet's format", name)
		}
		for _, t := range shard.tensors {
			if shardOf[t.name] == name {
				f.add(t)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shardOf)) {
		if f.byName[name] == nil {
			return errorf(ErrFormat, "the shard %q lacks the tensor %.80q", shardOf[name], name)
		}
	}
	return nil
}
