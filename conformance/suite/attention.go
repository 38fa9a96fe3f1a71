package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

func attentionLayer(t *testing.T, open Opener) {
	s := setting{dev: open(t), strategy: batcher.Auto}
	runScenarios(t, s.dev, []scenario{{"formula", attentionFormula}, {"options", attentionOptions}, {"huge mask", hugeMask}})
	t.Run("cache", func(t *testing.T) { attentionCache(t, s) })
	t.Run("cache of a fixed memory", func(t *testing.T) { cachedMemory(t, s) })
	t.Run("bad caches", func(t *testing.T) { badCaches(t, s) })
	network{"causal, then cross", func(p *graph.Params) func([]graph.Expr) graph.Expr {
		self, cross := nn.NewAttention(p, networkSize, 2, nn.Causal()), nn.NewAttention(p, networkSize, 2)
		return func(xs []graph.Expr) graph.Expr {
			x := graph.Concat(1, xs...)
			return cross.Apply(xs[0], self.Apply(x, x))
		}
	}}.check(t, s, unbatched(t))
}

func attentionFormula(t *testing.T, s setting) {
	for _, a := range []naiveAttention{
		{size: 6, memorySize: 6, heads: 1}, {size: 6, memorySize: 5, heads: 3},
		{size: 6, memorySize: 6, heads: 2, causal: true}, {size: 3, memorySize: 1, heads: 3, causal: true},
	} {
		g, params, random := s.graph(), s.params(), rand.New(rand.NewPCG(1, 1))
		options := []nn.Option{nn.MemorySize(a.memorySize)}
		if a.causal {
			options = append(options, nn.Causal())
		}
		layer := nn.NewAttention(params, a.size, a.heads, options...)
		a.weights = scramble(t, params, random)
		var got []graph.Expr
		var want [][]float32
		for _, c := range []struct{ n, m, batch int }{{1, 1, 1}, {1, 5, 1}, {4, 4, 1}, {3, 19, 1}, {2, 3, 2}, {1, 1, 3}} {
			var xs, memories, ys []float32
			for range c.batch {
				x, memory := scattered(random, a.size*c.n), scattered(random, a.memorySize*c.m)
				xs, memories, ys = append(xs, x...), append(memories, memory...), append(ys, a.apply(x, memory)...)
			}
			x := g.Input(graph.Dims(a.size, c.n).Batched(c.batch), xs)
			y := layer.Apply(x, g.Input(graph.Dims(a.memorySize, c.m).Batched(c.batch), memories))
			if y.Shape() != x.Shape() {
				t.Fatalf("the input has shape %v, and the output %v; error %v", x.Shape(), y.Shape(), g.Err())
			}
			got, want = append(got, y), append(want, ys)
		}
		for i, y := range got {
			near(t, fmt.Sprintf("%d heads, causal %v, shape %v", a.heads, a.causal, y.Shape()), values(t, y), want[i]...)
		}
	}
}

// naiveAttention is attention by plain loops, in float64.
type naiveAttention struct {
	size, memorySize, heads int
	causal                  bool
	weights                 map[string][]float32
}

func (a naiveAttention) apply(x, memory []float32) (y []float32) {
	queries := a.project("query", widened(x), a.size)
	keys, vals := a.project("key", widened(memory), a.memorySize), a.project("value", widened(memory), a.memorySize)
	d := a.size / a.heads
	for i, query := range queries {
		visible, mixed := keys, make([]float64, a.size)
		if a.causal {
			visible = keys[:len(keys)-len(queries)+i+1]
		}
		for row := range mixed {
			head, total := row/d*d, 0.0
			for j, key := range visible {
				var dot float64
				for k := head; k < head+d; k++ {
					dot += query[k] * key[k]
				}
				weight := math.Exp(dot / math.Sqrt(float64(d)))
				mixed[row], total = mixed[row]+weight*vals[j][row], total+weight
			}
			mixed[row] /= total
		}
		for _, v := range a.project("out", mixed, a.size)[0] {
			y = append(y, float32(v))
		}
	}
	return y
}

// project applies a named map to each column of a matrix with some rows.
func (a naiveAttention) project(name string, matrix []float64, rows int) (columns [][]float64) {
	for x := range slices.Chunk(matrix, rows) {
		y := make([]float64, a.size)
		copy(y, widened(a.weights[name+"/b"]))
		for i, w := range a.weights[name+"/w"] {
			y[i%a.size] += float64(w) * x[i/a.size]
		}
		columns = append(columns, y)
	}
	return columns
}

func widened(x []float32) []float64 {
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = float64(v)
	}
	return y
}

// hugeMask hides all of a query's keys by a bias that swallows their scores, as padding does.
// The weights are then equal, and must be so in the backward pass too.
func hugeMask(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	x := params.Add("x", graph.Dims(1, 4), graph.FromValues([]float32{1, 2, 3, 6}))
	y := graph.Attend(vector(g, 1), g.Input(graph.Dims(1, 4), []float32{1, 2, 3, 4}), g.Param(x), graph.Attention{Bias: vector(g, -1e9)})
	must(t, g.Backward(y))
	within(t, "the result", Tolerance, values(t, y), []float32{3})
	within(t, "the gradient", Tolerance, gradient(t, x), []float32{0.25, 0.25, 0.25, 0.25})
}
