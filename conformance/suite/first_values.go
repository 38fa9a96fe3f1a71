package suite

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/optim"
)

// firstValues tests that values which are made at their first use are as if made by Add.
func firstValues(t *testing.T, open Opener) {
	t.Run("any first use", func(t *testing.T) { anyFirstUse(t, setting{dev: open(t)}) })
	t.Run("loaded from the disk", func(t *testing.T) { loadedFromDisk(t, open(t)) })
}

func anyFirstUse(t *testing.T, s setting) {
	build := func(seed uint64) (_ *graph.Params, a, b *graph.Param) {
		params := graph.NewParams(s.dev, graph.Seed(seed))
		return params, params.Add("a", graph.Dims(2, 3), graph.Glorot()), params.AddTable("b", 3, graph.Dims(2), graph.Normal(0, 1))
	}
	_, a, b := build(1)
	wantA, wantB := values(t, a), values(t, b)
	other, _, _ := build(2)
	file, server := written(t, other), newServer(t, s.dev)

	for name, use := range map[string]func(params *graph.Params, a, b *graph.Param) []float32{
		"a graph": func(_ *graph.Params, _, b *graph.Param) []float32 { return values(t, s.graph().Param(b)) },
		"graphs at once": func(_ *graph.Params, _, b *graph.Param) []float32 {
			var got [3][]float32
			var graphs sync.WaitGroup
			for row := range got {
				graphs.Go(func() { got[row], _ = s.graph().Lookup(b, row).Values() }) // an error leaves it short
			}
			graphs.Wait()
			return slices.Concat(got[:]...)
		},
		"a save": func(params *graph.Params, _, _ *graph.Param) []float32 {
			copied, _, b := build(3)
			must(t, load(t, written(t, params), copied))
			return values(t, b)
		},
		"an average": func(params *graph.Params, a, b *graph.Param) []float32 {
			g, opt := s.graph(), optim.NewSGD(params, 1, optim.CumulativeAverage())
			must(t, g.Backward(g.Param(a).Sum().Scale(0)))
			must(t, opt.Step())
			must(t, opt.UseAverages(true))
			return values(t, b)
		},
		"a request from before a load": func(params *graph.Params, a, b *graph.Param) (got []float32) {
			must(t, server.Do(t.Context(), func(g *graph.Graph) (err error) {
				g.Param(a)
				must(t, load(t, file, params))
				got, err = g.Param(b).Values()
				return err
			}))
			must(t, a.SetValues(wantA))
			return got
		},
		"a load of the other": func(params *graph.Params, a, b *graph.Param) []float32 {
			must(t, load(t, file, params, checkpoint.IgnoreExtra(), checkpoint.Rename(func(name string) string {
				return map[string]string{"a": "a"}[name]
			})))
			if door.Collection(params).Params[1].HasValues() {
				t.Error("a parameter has values before its first use")
			}
			must(t, a.SetValues(wantA))
			return values(t, b)
		},
	} {
		params, a, b := build(1)
		exactly(t, "b, first used by "+name, use(params, a, b), wantB...)
		exactly(t, "a, after "+name, values(t, a), wantA...)
	}
}

// loadedFromDisk has tensors that come in several bands, and a file that changes under a load.
func loadedFromDisk(t *testing.T, dev *exec.Device) {
	build := func(seed uint64) *graph.Params {
		params, init := graph.NewParams(dev, graph.Seed(seed)), graph.Uniform(-1, 1)
		params.Add("small", graph.Dims(3, 2), init)
		params.Add("matrix", graph.Dims(1031, 1021), init)
		params.Add("last", graph.Dims(5), init)
		return params
	}
	path, saved := filepath.Join(t.TempDir(), "model"), written(t, build(1))
	must(t, os.WriteFile(path, saved, 0o600))
	file, err := checkpoint.Open(path)
	must(t, err)
	params := build(2)
	for _, state := range []string{"fresh", "used"} {
		must(t, file.Load(params))
		sameBytes(t, "loaded when "+state, written(t, params), saved)
		must(t, params.All()[0].SetValues(make([]float32, 6)))
	}

	if runtime.GOOS == "windows" { // Open has read it all
		return
	}
	saved[len(saved)-1]++
	must(t, os.WriteFile(path, saved, 0o600))
	params, want := build(2), written(t, build(2))
	for _, state := range []string{"fresh", "used"} {
		fails(t, file.Load(params), checkpoint.ErrFormat, "written over")
		sameBytes(t, "after the file has changed, when "+state, written(t, params), want)
	}
}
