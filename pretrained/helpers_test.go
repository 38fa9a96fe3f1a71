package pretrained_test

import (
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/pretrained"
)

const tinyModels = "testdata/models"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls that fail only if the test is broken.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newDevice(t testing.TB) *exec.Device {
	dev := exec.NewCPU(exec.Threads(1))
	t.Cleanup(func() { check(t, dev.Close()) })
	return dev
}

func tinyNames() (names []string) {
	for _, entry := range must(os.ReadDir(tinyModels)) {
		names = append(names, entry.Name())
	}
	return names
}

func tiny(t testing.TB, dev *exec.Device, name string, options ...pretrained.Option) *pretrained.Model {
	t.Helper()
	m, err := pretrained.Load(dev, filepath.Join(tinyModels, name), options...)
	check(t, err)
	return m
}

// files returns a copy of a tiny model, for a test to change.
func files(name string) fstest.MapFS {
	all, dir := fstest.MapFS{}, os.DirFS(filepath.Join(tinyModels, name))
	_ = fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			all[path] = &fstest.MapFile{Data: must(fs.ReadFile(dir, path))}
		}
		return nil
	})
	return all
}

// set gives a key of a JSON file another value.
func set(folder fstest.MapFS, file, key, value string) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(folder[file].Data, &fields); err != nil {
		panic(err)
	}
	fields[key] = json.RawMessage(value)
	folder[file] = &fstest.MapFile{Data: must(json.Marshal(fields))}
}

// distance returns the largest |got − want|/(1 + |want|), which is NaN if the lengths differ.
func distance(got, want []float32) (worst float64) {
	if len(got) != len(want) {
		return math.NaN()
	}
	for i, w := range want {
		worst = max(worst, math.Abs(float64(got[i]-w))/(1+math.Abs(float64(w))))
	}
	return worst
}

func near(t testing.TB, what string, got, want []float32) float64 {
	t.Helper()
	d := distance(got, want)
	if !(d <= 1e-4) {
		t.Errorf("%s: off by %.2g: got %d values %v…, want %d %v…", what, d, len(got), got[:min(len(got), 4)], len(want), want[:min(len(want), 4)])
	}
	return d
}
