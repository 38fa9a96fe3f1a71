package suite

import (
	"errors"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

// lifetimePitfalls are cases of lazy evaluation and of memory.
func lifetimePitfalls(t *testing.T, open Opener) {
	t.Run("nothing is closed", func(t *testing.T) { droppedMemory(t, open) })
	t.Run("nothing is seeded", func(t *testing.T) { unseededDraws(t, open(t)) })
	runScenarios(t, open(t), []scenario{
		{"reads out of order", readsOutOfOrder},
		{"a value that was fused away", fusedAway},
		{"backward from a constant", backwardFromConstant},
		{"stale expressions", staleExpressions},
		{"decoding", decoding},
		{"revert", revertKeepsEarlierValues},
		{"decoding with revert", func(t *testing.T, s setting) { s.dev = open(t); decodingWithRevert(t, s) }},
		{"a shared model", sharedModel},
		{"a gradient that uses the device", gradientUsesTheDevice},
		{"a check of gradients while some are pending", checkKeepsGradients},
		{"memory grows", func(t *testing.T, s setting) { s.dev = open(t); memoryGrows(t, s) }},
		{"memory is reused", func(t *testing.T, s setting) { s.dev = open(t); memoryIsReused(t, s) }},
		{"memory is capped", func(t *testing.T, s setting) {
			s.dev = open(t, exec.MemoryLimit(8<<20))
			memoryIsCapped(t, s)
		}},
	})
}

func readsOutOfOrder(t *testing.T, s setting) {
	g := s.graph()
	double := g.Param(s.params().Add("two", graph.Dims(1, 1), graph.Constant(2)))
	nodes := []graph.Expr{vector(g, 1)}
	grow := func(to int) {
		for len(nodes) <= to {
			nodes = append(nodes, double.MatMul(nodes[len(nodes)-1]))
		}
	}
	grow(10)
	exactly(t, "node 10", values(t, nodes[10]), 1024)
	exactly(t, "node 3", values(t, nodes[3]), 8)
	grow(12)
	exactly(t, "node 12", values(t, nodes[12]), 4096)
	if stats := g.Stats(); stats.Batches != 12 || stats.Flushes != 2 {
		t.Errorf("12 products took %d batches in %d flushes, want 12 in 2", stats.Batches, stats.Flushes)
	}
}

// fusedAway reads the inside of an element-wise chain after the weights have changed.
func fusedAway(t *testing.T, s setting) {
	g := s.graph()
	bias := s.params().Add("bias", graph.Dims(2), graph.Constant(1))
	inner := vector(g, 1, 2).Add(g.Param(bias))
	exactly(t, "outer", values(t, inner.Scale(2).Neg()), -4, -6)
	must(t, bias.SetValues([]float32{10, 10}))
	exactly(t, "inner", values(t, inner), 2, 3)
	before := g.Stats().Batches
	exactly(t, "inner again", values(t, inner), 2, 3)
	if after := g.Stats().Batches; after != before {
		t.Errorf("a second read ran %d batches", after-before)
	}
	exactly(t, "new weights", values(t, g.Param(bias)), 10, 10)
}

func backwardFromConstant(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	w := params.Add("w", graph.Dims(2), graph.Constant(1))
	opt := optim.NewAdam(params, 0.1)
	must(t, g.Backward(g.Param(w).Sum()))
	must(t, opt.Step()) // leaves momentum behind
	before := values(t, w)
	g.Reset()
	must(t, g.Backward(g.Constant(graph.Dims(1), 3)))
	must(t, opt.Step())
	must(t, optim.NewSGD(s.params(), 0.1).Step())
	exactly(t, "weights", values(t, w), before...)
}

func staleExpressions(t *testing.T, s setting) {
	g, other := s.graph(), s.graph()
	old := vector(g, 1)
	for _, c := range []struct {
		x     graph.Expr
		words string
	}{{old, "before a Reset"}, {vector(other, 2), "another graph"}, {graph.Expr{}, "zero Expr"}} {
		g.Reset()
		fresh := vector(g, 3) // has the id of the others
		fails(t, g.Backward(c.x), graph.ErrInvalidExpr, c.words)
		_, err := fresh.Add(c.x).Tanh().Values()
		fails(t, err, graph.ErrInvalidExpr, c.words)
	}
	g.Reset()
	vector(g, 3)
	_, err := old.Values()
	fails(t, err, graph.ErrInvalidExpr, "before a Reset")
	_, err = graph.Expr{}.Tanh().Scalar()
	fails(t, err, graph.ErrInvalidExpr, "zero Expr")
}

// decoding checks that the work of a step does not grow with the steps before it.
// The benchmark of package graph shows the same of its time.
func decoding(t *testing.T, s setting) {
	steps := 10000
	if testing.Short() || s.strategy != strategies[len(strategies)-1] {
		steps = 200
	}
	g, params := s.graph(graph.Inference()), s.params()
	lstm, words := nn.NewLSTM(params, 4, 4), params.AddTable("words", 4, graph.Dims(4), graph.Glorot())
	var state nn.State
	word, cost := []int{0}, 0
	for step := range steps {
		before := g.Stats().Steps
		if step <= 2 { // a word that has been looked up before takes less
			word[0] = step
		}
		state = lstm.Step(state, g.Lookup(words, word...))
		var err error
		word, err = state.H.Argmax(0).Ints()
		must(t, err)
		if now := g.Stats().Steps - before; step <= 2 {
			cost = now
		} else if now > cost {
			t.Fatalf("decoding step %d took %d device steps, and step 2 took %d", step, now, cost)
		}
	}
}

func sharedModel(t *testing.T, s setting) {
	const goroutines = 16
	run := func(start func(func())) (finish func() outcome) {
		params := s.params()
		lstm, words := nn.NewBiLSTM(params, 8, 8), params.AddTable("words", 5, graph.Dims(8), graph.Glorot())
		o := make(outcome, goroutines)
		for i := range goroutines {
			start(func() {
				g := s.graph()
				var xs []graph.Expr
				for j := range 1 + i%5 {
					xs = append(xs, g.Lookup(words, (i+j)%5))
				}
				y := lstm.Encode(xs)
				data, err := y.Values()
				if err = errors.Join(err, g.Backward(y.NegLogSoftmax(i))); err != nil {
					t.Error(err)
				}
				o[i] = named{"value", data}
			})
		}
		return func() outcome { o.addGradients(t, params); return o }
	}
	var wg sync.WaitGroup
	serial := run(func(f func()) { f() })
	concurrent := run(wg.Go)
	wg.Wait()
	concurrent().compare(t, s, Tolerance, serial())
}

func memoryGrows(t *testing.T, s setting) {
	g := s.graph()
	small := g.Constant(graph.Dims(256), 2).Scale(3)
	must(t, g.Forward())
	large := g.Constant(graph.Dims(256, 100_000), 1)
	exactly(t, "the large value", values(t, large.Pick(1, 99_999).Sum()), 256)
	exactly(t, "the earlier value", values(t, small.Sum()), 6*256)
	if inUse := s.dev.Stats().MemoryInUse; inUse < 100e6 {
		t.Errorf("only %d bytes are in use", inUse)
	}
}

func memoryIsReused(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	layer, opt := nn.NewLinear(params, 3, 300), optim.NewAdam(params, 0.01)
	var warm exec.Stats
	for step := range 12 {
		g.Reset()
		if step == 4 {
			warm = s.dev.Stats()
		}
		must(t, g.Backward(layer.Apply(g.Constant(graph.Dims(3, 400+100*(step%3)), 1)).Tanh().Sum()))
		must(t, opt.Step())
	}
	g.Reset()
	if now := s.dev.Stats(); now.MemoryOwned != warm.MemoryOwned || now.MemoryInUse != warm.MemoryInUse {
		t.Errorf("memory went from %+v to %+v", warm, now)
	}
	must(t, errors.Join(g.Close(), opt.Close(), params.Close()))
	if inUse := s.dev.Stats().MemoryInUse; inUse != 0 {
		t.Errorf("%d bytes are in use after everything was closed", inUse)
	}
}

func memoryIsCapped(t *testing.T, s setting) {
	g := s.graph()
	w := s.params().Add("w", graph.Dims(1), graph.Constant(2))
	_, err := g.Constant(graph.Dims(4<<20), 1).Sum().Scalar()
	fails(t, err, exec.ErrOutOfMemory, "limit of 8388608")

	// The forward pass of this one fits, and the backward pass does not.
	g.Reset()
	loss := g.Param(w).MatMul(g.Param(w).MatMul(g.Constant(graph.Dims(1, 500_000), 1))).Sum()
	exactly(t, "loss", values(t, loss), 2e6)
	fails(t, g.Backward(loss), exec.ErrOutOfMemory, "bytes needed")
	exactly(t, "gradient after a failure", gradient(t, w), 0)

	g.Reset()
	must(t, g.Backward(g.Param(w).Scale(3)))
	exactly(t, "gradient of a small graph", gradient(t, w), 3)
}
