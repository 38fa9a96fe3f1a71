package batcher_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/nn"
)

// readLattices differentiates a recurrence in which a third of the steps also mix in a
// word that began earlier. It returns the loss and all gradients, end to end.
func readLattices(t *testing.T, strategy batcher.Strategy) (results []float32, stats graph.Stats) {
	const size, sentences, length = 4, 32, 30
	dev := exec.NewCPU()
	defer dev.Close()
	g := graph.New(dev, graph.Autobatch(strategy), door.Planning(planning.Config{Verify: true}).(graph.Option))
	params := graph.NewParams(dev, graph.Seed(0))
	letters := params.AddTable("letters", 8, graph.Dims(size), graph.Glorot())
	step, word := nn.NewLinear(params, 2*size, size), nn.NewLinear(params, 2*size, size)
	gate, out := nn.NewLinear(params, size, size), nn.NewLinear(params, size, 2)
	random := rand.New(rand.NewPCG(1, 2))
	var losses []graph.Expr
	for range sentences {
		hs := []graph.Expr{g.Lookup(letters, 0)}
		for i := range length {
			x := g.Lookup(letters, random.IntN(8))
			h := step.Apply(graph.Concat(0, x, hs[i])).Tanh()
			if random.IntN(3) == 0 {
				w := word.Apply(graph.Concat(0, h, hs[max(0, i-random.IntN(3))])).Tanh()
				h = graph.Concat(1, h, gate.Apply(w)).Softmax(1).Mul(graph.Concat(1, h, w)).Sum(1)
			}
			hs, losses = append(hs, h), append(losses, out.Apply(h).NegLogSoftmax(i%2))
		}
	}
	mean := graph.Mean(losses...)
	results, _ = mean.Values() // an error sticks
	if err := g.Backward(mean); err != nil {
		t.Fatal(err)
	}
	for _, p := range params.All() {
		gradient, err := p.Gradient()
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, gradient...)
	}
	return results, g.Stats()
}

func TestAutoKeepsLatticesInStep(t *testing.T) {
	want, _ := readLattices(t, batcher.None)
	_, agenda := readLattices(t, batcher.Agenda)
	got, auto := readLattices(t, batcher.Auto)
	if auto.Batches > agenda.Batches {
		t.Errorf("Auto takes %d batches, and Agenda %d", auto.Batches, agenda.Batches)
	}
	for i, w := range want {
		if !(math.Abs(float64(got[i]-w)) <= 5e-5*(1+math.Abs(float64(w)))) {
			t.Errorf("result %d is %g, and %g with no batching", i, got[i], w)
		}
	}
}
