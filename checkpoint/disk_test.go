package checkpoint_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/optim"
)

func onDisk(t *testing.T, file []byte) (path string) {
	path = filepath.Join(t.TempDir(), "model")
	must(t, os.WriteFile(path, file, 0o600))
	return path
}

func TestAFreshModelIsNeitherDrawnNorCopied(t *testing.T) {
	const bytesOfModel = 3 * 4 * 3_000_000
	build := func(seed uint64) *graph.Params {
		params, init := newParams(t, seed), graph.Uniform(-1, 1)
		params.AddTable("table", 30_000, graph.Dims(100), init)
		params.AddTable("matrices", 5000, graph.Dims(20, 30), init)
		params.Add("cube", graph.Dims(150, 100, 200), init)
		return params
	}
	saved := written(t, build(1))
	path := onDisk(t, saved)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	params := build(2)
	must(t, checkpoint.Load(path, params))
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > bytesOfModel/2 {
		t.Errorf("a model of %d bytes took %d on the heap", bytesOfModel, took)
	}
	if !bytes.Equal(written(t, params), saved) {
		t.Error("the model is not the file's")
	}
}

func TestHalfFloatsFromTheDisk(t *testing.T) {
	const rows, cols = 1500, 1499
	var data []byte
	for i := range rows * cols {
		data = binary.LittleEndian.AppendUint16(data, uint16(i%30011))
	}
	file := safetensors(`{"w":`+tensorJSON("BF16", fmt.Sprint(rows, ",", cols), fmt.Sprint("0,", len(data)))+`}`, string(data))
	streamed, whole := newParams(t, 1), newParams(t, 1)
	got, want := streamed.Add("w", graph.Dims(rows, cols), graph.Init{}), whole.Add("w", graph.Dims(rows, cols), graph.Init{})
	must(t, checkpoint.Load(onDisk(t, file), streamed))
	must(t, load(file, whole))
	equal(t, "the matrix", values(t, got), values(t, want)...)
}

func TestAFileOnTheDiskChanges(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Open reads all into memory")
	}
	build := func(seed uint64) (*graph.Params, checkpoint.Option) {
		dev := newDevice(t)
		params, g := graph.NewParams(dev, graph.Seed(seed)), graph.New(dev)
		w, adam := params.Add("w", graph.Dims(600, 600), graph.Glorot()), optim.NewAdam(params, 0.1)
		must(t, g.Backward(g.Param(w).Square().Sum()))
		must(t, adam.Step())
		return params, checkpoint.Optimizer(adam)
	}
	params, adam := build(1)
	saved := written(t, params, adam)
	params, adam = build(2)
	before := written(t, params, adam)

	path := onDisk(t, saved)
	cut, err := checkpoint.Open(path)
	must(t, err)
	must(t, os.Truncate(path, int64(len(saved)-1)))
	fails(t, cut.Load(params, adam), checkpoint.ErrFormat, "written over")
	fails(t, checkpoint.Load(path, params), checkpoint.ErrFormat, "cut short")
	damaged := bytes.Clone(saved)
	damaged[len(damaged)/2]++
	fails(t, checkpoint.Load(onDisk(t, damaged), params), checkpoint.ErrFormat, "checksum")
	if !bytes.Equal(written(t, params, adam), before) {
		t.Error("a failed load has changed the run")
	}

	path = onDisk(t, saved)
	replaced, err := checkpoint.Open(path)
	must(t, err)
	must(t, checkpoint.Save(path, params))
	must(t, replaced.Load(params, adam))
	if !bytes.Equal(written(t, params, adam), saved) {
		t.Error("the run is not that of the file that was opened")
	}
}
