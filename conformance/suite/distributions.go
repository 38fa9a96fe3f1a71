package suite

import (
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
)

// distributions checks the random ops against their means and deviations.
func distributions(t *testing.T, open Opener) {
	const n, eulerGamma = 40_000, 0.5772157
	g, dims := setting{dev: open(t), strategy: batcher.Auto}.graph(), graph.Dims(n)
	ones, odds := g.Constant(dims, 1), g.Constant(graph.Dims(1, n), 0).Add(vector(g, 1, 2, 5).Log())
	for _, c := range []struct {
		name      string
		x         graph.Expr
		mean, std float64
	}{
		{"RandomUniform", g.RandomUniform(dims, -1, 3), 1, 4 / math.Sqrt(12)},
		{"RandomNormal", g.RandomNormal(dims, 1, 2), 1, 2},
		{"RandomNormal's fourth power", g.RandomNormal(dims, 0, 1).Square().Square(), 3, math.Sqrt(96)},
		{"RandomBernoulli", g.RandomBernoulli(dims, 0.2, 5), 1, 2},
		{"RandomGumbel", g.RandomGumbel(dims, 1, 2), 1 + 2*eulerGamma, 2 * math.Pi / math.Sqrt(6)},
		{"Noise", ones.Noise(3), 1, 3},
		{"DropoutBatch", g.Constant(graph.Dims(3).Batched(n), 1).DropoutBatch(0.5).Mean(), 1, 1},
		{"Dropout of rows", g.Constant(graph.Dims(n, 3), 1).Dropout(0.5, 1).Mean(1), 1, 1},
		{"Sample", odds.Sample(0), 1.5, math.Sqrt(0.5)},
	} {
		var sum, squares float64
		for _, v := range values(t, c.x) {
			sum, squares = sum+float64(v), squares+float64(v)*float64(v)
		}
		mean := sum / n
		if std := math.Sqrt(squares/n - mean*mean); !(math.Abs(mean-c.mean) < 4*c.std/math.Sqrt(n) && math.Abs(std/c.std-1) < 0.1) {
			t.Errorf("%s: mean %g and deviation %g, want %g and %g", c.name, mean, std, c.mean, c.std)
		}
	}
	var blocks []float32
	for range 20 {
		blocks = append(blocks, scalar(t, g.Constant(graph.Dims(3).Batched(4), 1).DropoutBlock(0.5).Sum(0, graph.Batch)))
	}
	slices.Sort(blocks)
	exactly(t, "sums after DropoutBlock", slices.Compact(blocks), 0, 24)
	g.SetDropout(false)
	exactly(t, "noise with dropout off", values(t, vector(g, 1).Noise(3)), 1)
}
