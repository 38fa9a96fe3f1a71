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

// namedCells tests graph.Cell.
func namedCells(t *testing.T, open Opener) {
	dev, ref := open(t), unbatched(t)
	s := setting{dev: dev, strategy: batcher.Auto}
	for _, b := range cellBodies {
		t.Run(b.name, func(t *testing.T) { b.agreesWrittenOut(t, dev, ref) })
	}
	runScenarios(t, dev, cellMisuses)
	t.Run("weights that change", func(t *testing.T) { cellsAmidChanges(t, s) })
	t.Run("weights alone are computed once", func(t *testing.T) { weightsAloneOnce(t, setting{dev: open(t), strategy: batcher.Auto}) })
	t.Run("weights are set during requests", func(t *testing.T) { servedCellsWhileSetting(t, s, ref) })
	t.Run("nn", func(t *testing.T) { recurrentCells(t, open) })
}

// recurrentCells tests the layers whose steps are cells.
func recurrentCells(t *testing.T, open Opener) {
	const n = 4
	dev, ref := open(t), unbatched(t)
	t.Run("inference keeps only states", func(t *testing.T) { inferenceKeepsStates(t, setting{dev: open(t), strategy: batcher.Auto}, ref) })
	t.Run("many layers", func(t *testing.T) {
		network{"deep", func(p *graph.Params) func([]graph.Expr) graph.Expr {
			return lastOutput(nn.NewGRU(p, networkSize, 2, nn.Layers(20))) // the first step and the others each need a definition
		}}.agrees(t, dev, ref)
	})
	t.Run("a failure in a step", func(t *testing.T) { failedStep(t, setting{dev: dev, strategy: batcher.Auto}, ref) })
	t.Run("masks of branches", func(t *testing.T) { branchesShareMasks(t, setting{dev: dev, strategy: batcher.Auto}) })
	for name, build := range map[string]func(*graph.Params) *nn.RNN{
		"simple RNN":      func(p *graph.Params) *nn.RNN { return nn.NewSimpleRNN(p, n, n) },
		"GRU":             func(p *graph.Params) *nn.RNN { return nn.NewGRU(p, n, n) },
		"LSTM":            func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n) },
		"coupled LSTM":    func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Coupled()) },
		"normalized LSTM": func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Normalized()) },

		"simple RNN with dropout": func(p *graph.Params) *nn.RNN { return nn.NewSimpleRNN(p, n, n, nn.Dropout(0.25, 0)) },
		"GRU with dropout":        func(p *graph.Params) *nn.RNN { return nn.NewGRU(p, n, n, nn.Dropout(0, 0.25)) },
		"LSTM with dropout":       func(p *graph.Params) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Dropout(0.25, 0.25)) },
	} {
		t.Run(name, func(t *testing.T) {
			want, inFull := awkwardSteps(t, ref, n, build)
			for _, off := range []planning.Pass{0, planning.Views, planning.Fuse, planning.Merge} {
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

// branchesShareMasks steps from earlier states of a sequence with dropout, in no order and
// across a Revert. The reference is the formula, with the masks that such a graph draws first.
func branchesShareMasks(t *testing.T, s setting) {
	const n, layers, p = 6, 2, 0.25
	parents := []int{0, 1, 2, 1, 4, 3, 3, 7, 2}
	run := func(byFormula bool) (o outcome) {
		g, params := s.graph(), s.params()
		rnn := nn.NewSimpleRNN(params, n, n, nn.Layers(layers), nn.Dropout(p, p), nn.NoBias())
		step := rnn.Step
		if byFormula {
			var masks [2 * layers]graph.Expr // of x and of h, as the parameters are
			for i := range masks {
				masks[i] = g.Constant(graph.Dims(n), 1).Dropout(p)
			}
			term := func(i int, x graph.Expr) graph.Expr { return g.Param(params.All()[i]).MatMul(x.Mul(masks[i])) }
			step = func(prev nn.State, x graph.Expr) nn.State {
				next := prev.Unstack()
				for i := range next {
					x = term(2*i, x).Add(term(2*i+1, next[i].H)).Tanh()
					next[i].H = x
				}
				return nn.Stack(next...)
			}
		}
		input := func(i int) graph.Expr { return g.Constant(graph.Dims(n), float32(i)/4-1) }
		states, terms := []nn.State{nn.Stack(nn.State{H: input(1)}, nn.State{H: input(2)})}, []graph.Expr(nil)
		for i, parent := range parents {
			if i == 2 || i == 5 {
				g.Checkpoint()
				o.add("a detour", values(t, step(states[parent], input(0)).H))
				must(t, g.Revert())
			}
			next := step(states[parent], input(i))
			states, terms = append(states, next), append(terms, next.H.SquaredNorm())
		}
		must(t, g.Backward(graph.Sum(terms...)))
		for i, state := range states {
			o.add(fmt.Sprint("state ", i), values(t, state.H))
		}
		o.addGradients(t, params)
		return o
	}
	run(false).compare(t, s, Tolerance, run(true))
}

// failedStep has one example fail while it defines a cell, beside one that does not fail.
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
