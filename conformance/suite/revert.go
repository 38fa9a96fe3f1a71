package suite

import (
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

func revertKeepsEarlierValues(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	w, late := params.Add("w", graph.Dims(1, 1), graph.Constant(2)), params.Add("late", graph.Dims(1), graph.Constant(7))
	inner := g.Param(w).MatMul(vector(g, 3)).Shift(1) // fused away
	kept := inner.Scale(10)
	g.Checkpoint()
	taken := inner.Add(g.Param(late))
	g.Checkpoint()
	exactly(t, "after the checkpoint", values(t, taken), 14)
	vector(g, 1, 2).Add(vector(g, 1, 2, 3))
	must(t, g.Revert())
	exactly(t, "after a failure was taken back", values(t, taken), 14)
	must(t, g.Revert())
	fails(t, g.Revert(), graph.ErrArgument, "no Checkpoint")

	fresh := vector(g, 100).Add(g.Param(late)).Add(inner) // these take the old ids and memory
	_, err := taken.Values()
	fails(t, err, graph.ErrInvalidExpr, "Revert")
	exactly(t, "values", values(t, graph.Concat(0, inner, kept, fresh)), 7, 70, 114)
	must(t, g.Backward(kept.Add(fresh)))
	exactly(t, "gradients", append(gradient(t, w), gradient(t, late)...), 33, 1)
}

func decodingWithRevert(t *testing.T, s setting) {
	steps := 10000
	if testing.Short() || s.strategy != batcher.Auto {
		steps = 200
	}
	g, params := s.graph(graph.Inference()), s.params()
	layer, encoded, state := nn.NewLinear(params, 4, 4), vector(g, 1, 2, 3, 4).Tanh(), make([]float32, 4)
	var nodes int
	var memory int64
	for step := range steps {
		g.Checkpoint()
		state = values(t, layer.Apply(vector(g, state...)).Add(encoded).Tanh())
		must(t, g.Revert())
		if step > 0 && (g.Stats().Nodes != nodes || s.dev.Stats().MemoryInUse != memory) {
			t.Fatalf("step %d: %d nodes and %d bytes, after %d and %d", step, g.Stats().Nodes, s.dev.Stats().MemoryInUse, nodes, memory)
		}
		nodes, memory = g.Stats().Nodes, s.dev.Stats().MemoryInUse
	}
}
