package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/shape"
)

// A safetensors file is the length of its header in 8 bytes, the header in JSON,
// and the tensors end to end. It is read and written here, as the Go library for it
// (nlpodyssey/safetensors) wants each tensor whole in memory and orders the header itself.
const (
	lengthBytes = 8
	metadataKey = "__metadata__"
)

// Limits on a file.
const (
	maxHeader = 100_000_000 // bytes, as in other readers of safetensors
	maxData   = 256 << 30   // bytes
	maxRank   = 64          // as in NumPy
)

// The names of tensors and metadata that start with reserved belong to this package.
const (
	reserved    = "shoal."
	versionKey  = reserved + "version"
	checksumKey = reserved + "crc32c"
	version     = "2"
)

// The checksum has a fixed place, so that it can be filled in last, and left out of itself.
const (
	opening    = `{"` + metadataKey + `":{"` + checksumKey + `":"`
	checksumAt = lengthBytes + len(opening)
	noChecksum = "00000000"
)

func formatChecksum(sum uint32) string { return fmt.Sprintf("%08x", sum) }

// entry is what a header says about a tensor.
type entry struct {
	name    string
	DType   string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"` // its start and end, from the end of the header
}

type header struct {
	entries  []entry // in the order of their data
	metadata map[string]string
}

func (h *header) dataBytes() int64 {
	if len(h.entries) == 0 {
		return 0
	}
	return h.entries[len(h.entries)-1].Offsets[1]
}

// add places a tensor of float32 after the others.
func (h *header) add(name string, dims []int, size int) {
	start := h.dataBytes()
	h.entries = append(h.entries, entry{name, "F32", dims, []int64{start, start + 4*int64(size)}})
}

// encode returns the header after its length, with no checksum yet. It is padded so
// that the data is aligned.
func (h *header) encode() ([]byte, error) {
	b := append(make([]byte, lengthBytes), opening+noChecksum+`"`...)
	member := func(key string, value any) {
		k, _ := json.Marshal(key) // neither strings nor entries fail
		v, _ := json.Marshal(value)
		b = fmt.Appendf(b, ",%s:%s", k, v)
	}
	member(versionKey, version)
	for _, key := range slices.Sorted(maps.Keys(h.metadata)) {
		member(key, h.metadata[key])
	}
	b = append(b, '}')
	for _, e := range h.entries {
		member(e.name, e)
	}
	b = append(b, '}')
	b = append(b, strings.Repeat(" ", -len(b)&7)...)
	switch length := len(b) - lengthBytes; {
	case length > maxHeader:
		return nil, args.Errorf("the names and metadata take %d bytes, and the limit is %d", length, maxHeader)
	case h.dataBytes() > maxData:
		return nil, args.Errorf("the tensors take %d bytes, and the limit is %d", h.dataBytes(), int64(maxData))
	default:
		binary.LittleEndian.PutUint64(b, uint64(length))
		return b, nil
	}
}

// parseHeader reads the JSON. It leaves it to arrange to check the entries.
func parseHeader(text []byte) (*header, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("it is not UTF-8")
	}
	h := &header{metadata: map[string]string{}}
	d := json.NewDecoder(bytes.NewReader(text))
	err := eachMember(d, false, func(name string) error {
		if name == metadataKey {
			return eachMember(d, true, func(key string) error {
				var value string
				err := d.Decode(&value)
				h.metadata[key] = value
				return err
			})
		}
		h.entries = append(h.entries, entry{name: name})
		return d.Decode(&h.entries[len(h.entries)-1])
	})
	if err != nil {
		return nil, err
	}
	if _, err := d.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("it goes on after its last brace")
	}
	return h, nil
}

// eachMember visits the keys of an object, and leaves it to visit to read each value.
// Unlike decoding into a map, it does not let a repeated key hide the first.
func eachMember(d *json.Decoder, mayBeNull bool, visit func(key string) error) error {
	switch token, err := d.Token(); {
	case err != nil:
		return err
	case token == nil && mayBeNull:
		return nil
	case token != json.Delim('{'):
		return errors.New("a JSON object is missing")
	}
	for seen := map[string]bool{}; d.More(); {
		token, err := d.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if seen[key] {
			return fmt.Errorf("%.80q occurs twice", key)
		}
		seen[key] = true
		if err := visit(key); err != nil {
			return fmt.Errorf("%.80q: %w", key, err)
		}
	}
	_, err := d.Token()
	return err
}

// arrange sorts the entries by their data, which they must cover with no gap and no overlap.
func (h *header) arrange() error {
	for _, e := range h.entries {
		if err := e.check(); err != nil {
			return fmt.Errorf("tensor %.80q %w", e.name, err)
		}
	}
	slices.SortStableFunc(h.entries, func(a, b entry) int { return slices.Compare(a.Offsets, b.Offsets) })
	var end int64
	for _, e := range h.entries {
		if e.Offsets[0] != end {
			return fmt.Errorf("tensor %.80q starts at byte %d of the data, and should at %d", e.name, e.Offsets[0], end)
		}
		if end = e.Offsets[1]; end > maxData {
			return fmt.Errorf("the tensors take more than the limit of %d GiB", maxData>>30)
		}
	}
	return nil
}

func (e *entry) check() error {
	bits, size := dtypeBits[e.DType], int64(1)
	switch {
	case bits == 0:
		return fmt.Errorf("has the unknown type %.20q", e.DType)
	case e.Shape == nil || len(e.Offsets) != 2:
		return errors.New("lacks a shape or a pair of offsets")
	case len(e.Shape) > maxRank:
		return fmt.Errorf("has %d axes, and the limit is %d", len(e.Shape), maxRank)
	}
	for _, n := range e.Shape {
		if n < 0 || size > 0 && int64(n) > shape.MaxElements/size {
			return fmt.Errorf("has the shape %v, and must have from 0 to %d elements", e.Shape, shape.MaxElements)
		}
		size *= int64(n)
	}
	if start, end := e.Offsets[0], e.Offsets[1]; start < 0 || end < start || end-start != (size*int64(bits)+7)/8 {
		return fmt.Errorf("has the offsets %v, which do not fit %s of shape %v", e.Offsets, e.DType, e.Shape)
	}
	return nil
}
