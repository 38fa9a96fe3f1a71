package cuda

import (
	"testing"

	"github.com/shoal-ml/shoal/conformance/treebanktest"
	"github.com/shoal-ml/shoal/examples/parser/model"
	"github.com/shoal-ml/shoal/graph"
)

func TestAFlushOfParsersIsOneLaunch(t *testing.T) {
	corpus := treebanktest.Sentences(16)
	onBoth(t, func(t *testing.T, r rig) {
		r.wide = 1 << 27
		d := r.open(t)
		g := graph.New(d.Device, graph.Inference())
		params := graph.NewParams(d.Device, graph.Seed(1))
		parser := model.New(params, corpus.Words, model.Config{Hidden: 8, Layers: 1})
		for _, p := range params.All() { // a first use uploads the values
			g.Param(p)
		}
		g.Reset()
		before := d.Stats()
		must(t, g.Each(t.Context(), len(corpus.Examples), func(g *graph.Graph, i int) error {
			_, err := parser.Parse(g, corpus.Examples[i])
			return err
		}))
		after, flushes := d.Stats(), int64(g.Stats().Flushes)
		launches := after.CooperativeLaunches + after.PlainLaunches - before.CooperativeLaunches - before.PlainLaunches
		if waits := after.Waits - before.Waits; launches != flushes || waits != flushes || after.BLASCalls != 0 {
			t.Errorf("%d flushes took %d launches, %d waits and %d calls of cuBLAS", flushes, launches, waits, after.BLASCalls)
		}
	})
}
