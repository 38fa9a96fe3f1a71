package suite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/nn"
)

// routines tests the recurrent steps that are recorded as calls of an earlier one.
func routines(t *testing.T, open Opener) {
	const n = 4
	dev, ref := open(t), unbatched(t)
	t.Run("inference keeps only states", func(t *testing.T) { inferenceKeepsStates(t, setting{dev: open(t), strategy: batcher.Auto}, ref) })
	t.Run("more layers than routines", func(t *testing.T) {
		network{"deep", func(p *graph.Params) func([]graph.Expr) graph.Expr {
			return lastOutput(nn.NewGRU(p, networkSize, 2, nn.Layers(20))) // the first step and the others each need one
		}}.agrees(t, dev, ref)
	})
	t.Run("a failure in a step", func(t *testing.T) { failedStep(t, setting{dev: dev, strategy: batcher.Auto}, ref) })
	for name, build := range map[string]func(*graph.Params) *nn.RNN{
		"simple RNN":      func(p *graph.Params) *nn.RNN { return nn.NewSimpleRNN(p, n, n) },
		"GRU":             func(p *graph.Params) *nn.RNN { return nn.NewGRU(p, n, n) },
		"LSTM":            func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n) },
		"coupled LSTM":    func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Coupled()) },
		"normalized LSTM": func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Normalized()) },
	} {
		t.Run(name, func(t *testing.T) {
			want, inFull := awkwardSteps(t, ref, n, build)
			for _, off := range []planning.Pass{0, planning.Views, planning.Fuse, planning.Absorb, planning.Stencils} {
				s := setting{dev, batcher.Auto, off}
				got, nodes := awkwardSteps(t, s, n, build)
				got.compare(t, s, Tolerance, want)
				if nodes >= inFull {
					t.Errorf("%v: it records %d nodes, and %d with no calls", s, nodes, inFull)
				}
			}
		})
	}
}

// awkwardSteps runs a layer on operands that could be mistaken for one another, and
// across all that ends a definition. It also returns the number of nodes.
func awkwardSteps(t *testing.T, s setting, n int, build func(*graph.Params) *nn.RNN) (o outcome, nodes int) {
	g, params := s.graph(), s.params()
	rnn := build(params)
	words := params.AddTable("words", 8, graph.Dims(2*n), graph.Glorot())
	start := params.Add("start", graph.Dims(n), graph.Glorot())
	word := func(i int) graph.Expr { return g.Lookup(words, i%8).Slice(0, i%n, i%n+n) }
	var states []nn.State
	sequence := func(state nn.State, first graph.Expr) nn.State {
		for i := range 6 {
			state = rnn.Step(state, first)
			states, first = append(states, state), word(len(states)+i)
		}
		return state
	}
	sequences := func() nn.State {
		sequence(nn.State{H: g.Param(start), C: word(1)}, word(2))
		twice := word(3)
		sequence(nn.State{H: twice, C: twice}, twice)
		sequence(nn.State{}, g.Lookup(words, 1, 2, 3).Slice(0, 0, n))
		return sequence(sequence(nn.State{}, word(4)), g.Param(start))
	}
	note := func(when string) {
		for i, state := range states {
			o.add(fmt.Sprint("state ", i, " ", when), values(t, state.H))
		}
	}

	last := sequences()
	g.Checkpoint()
	kept := len(states)
	sequence(last, last.H)
	states = states[:kept]
	must(t, g.Revert())
	sequence(last, word(5))
	var terms []graph.Expr
	for _, state := range states[1:] {
		terms = append(terms, state.H.SquaredNorm().Sum(graph.Batch))
	}
	must(t, g.Backward(graph.Sum(terms...)))
	note("in training")
	o.addGradients(t, params)
	o.add("gradient of a state", gradient(t, last.H))

	// The nodes of the parameters are from an earlier flush, and hold their old values.
	g.Reset()
	states = nil
	last = sequence(nn.State{}, word(0))
	must(t, g.Forward())
	kept = len(states)
	sequence(last, word(1))
	states = states[:kept]
	for _, p := range params.All() {
		must(t, p.SetValues(slices.Repeat([]float32{0.25, -0.5}, p.Shape().Size()/2)))
	}
	sequences()
	note("after new weights")
	return o, g.Stats().Nodes
}

// failedStep has one example fail while it defines a routine, beside one that does not fail.
func failedStep(t *testing.T, s, ref setting) {
	run := func(s setting) (o outcome) {
		g, lstm := s.graph(), nn.NewLSTM(s.params(), 2, 2)
		err := g.Each(t.Context(), 2, func(g *graph.Graph, i int) error {
			input := func(batch int) graph.Expr { return g.Constant(graph.Dims(2).Batched(batch), 1) }
			state := lstm.Step(lstm.Step(nn.State{}, input(2)), input(3-i))
			if g.Err() == nil {
				o.add("output", values(t, state.H))
			}
			return nil
		})
		fails(t, err, graph.ErrShape, ": RNN.Step: Add: shapes [8]×3 and [8]×2 differ")
		return o
	}
	run(s).compare(t, s, Tolerance, run(ref))
}

func inferenceKeepsStates(t *testing.T, s, ref setting) {
	const n, steps = 64, 50
	run := func(s setting) (o outcome, floats int64) {
		g, params := s.graph(graph.Inference()), s.params()
		lstm, x := nn.NewLSTM(params, n, n), g.Constant(graph.Dims(n), 0.5)
		before := s.dev.Stats().MemoryInUse
		states := make([]nn.State, 1+steps)
		for i := range steps {
			states[i+1] = lstm.Step(states[i], x)
		}
		must(t, g.Forward())
		floats = (s.dev.Stats().MemoryInUse - before) / 4
		for _, state := range states[1:] {
			o.add("a later step", values(t, lstm.Step(state, x).H))
		}
		return o, floats
	}
	want, _ := run(ref)
	got, floats := run(s)
	got.compare(t, s, Tolerance, want)
	if states, inputAndBias := int64(steps*2*n), int64(5*n); floats != states+inputAndBias {
		t.Errorf("the graph holds %d floats, want %d of states and %d more", floats, states, inputAndBias)
	}
}
