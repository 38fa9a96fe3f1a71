package nn

import (
	"cmp"
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/tape"
)

// RNN is a recurrent network of one or more layers. Make one with [NewLSTM],
// [NewGRU] or [NewSimpleRNN].
type RNN struct {
	layers                     []recurrence
	routines                   []routine // by layer
	in, hidden                 int
	inputDropout, stateDropout float32
	unmasked                   run   // of all sequences with no dropout
	err                        error // why it has no layers
}

// recurrence is the formula of one layer. Its matrices multiply h, which is prev.h
// after dropout. Parts of the state that are absent count as zeros.
type recurrence interface {
	step(g *graph.Graph, x, h graph.Expr, prev layerState) layerState
}

// routine is a layer's step with no dropout on its state, which a graph records only once.
type routine struct {
	tape.Routine
	step stepFunc
}

type stepFunc = func(x, h, c graph.Expr) (graph.Expr, graph.Expr)

var call = door.Call.(func(code *tape.Routine, x, h, c graph.Expr, step stepFunc) (graph.Expr, graph.Expr))

// run is what the steps of one sequence share. It never changes.
type run struct {
	of    *RNN
	masks []masks // by layer, or none
}

// masks are absent where the probability of dropout is 0.
type masks struct{ x, h graph.Expr }

func newRNN(params *graph.Params, in, hidden int, c *config, newLayer func(params *graph.Params, in int) recurrence) *RNN {
	c.sizes(in, hidden)
	r := &RNN{in: in, hidden: hidden, inputDropout: c.inputDropout, stateDropout: c.stateDropout, err: c.check(params)}
	r.unmasked.of = r
	if r.err == nil {
		c.eachLayer(params, in, hidden, func(params *graph.Params, in int) { r.layers = append(r.layers, newLayer(params, in)) })
	}
	for _, layer := range r.layers {
		r.routines = append(r.routines, routine{step: func(x, h, c graph.Expr) (graph.Expr, graph.Expr) {
			after := layer.step(x.Graph(), x, h, layerState{h, c})
			return after.h, after.c
		}})
	}
	return r
}

var errUnmade = fmt.Errorf("%w: the layer was not made by a constructor", graph.ErrArgument)

// Step returns the state after one more input, which is a vector or a minibatch of
// them. The previous state may come from another RNN of the same depth and hidden
// size, as a decoder's comes from an encoder; a new sequence then begins.
func (r *RNN) Step(prev State, x graph.Expr) State {
	g := x.Graph()
	if g == nil {
		return failed(cmp.Or(prev.H.Graph(), prev.C.Graph()), errZeroInput)
	}
	begins := prev.run == nil || prev.run.of != r || (prev.run.masks != nil) != r.drops(g)
	if begins || !surelyFits(x, r.in) || !surelyFits(prev.H, r.hidden) || !surelyFits(prev.C, r.hidden) {
		if err := r.check(&prev, x); err != nil {
			return failed(g, err)
		}
	}
	next := State{run: prev.run}
	if begins {
		next.run = r.begin(g, &prev, x)
	}
	for i, layer := range r.layers {
		before := prev.layer(i)
		h := before.h
		if m := next.run.masks; m != nil {
			x, h = masked(x, m[i].x), masked(h, m[i].h)
		}
		var after layerState
		if h == before.h {
			after.h, after.c = call(&r.routines[i].Routine, x, h, before.c, r.routines[i].step)
		} else { // in full, so that the mask is fused with the step before
			after = layer.step(g, x, h, before)
		}
		next.push(after, len(r.layers))
		x = next.H
	}
	return next
}

func (r *RNN) drops(g *graph.Graph) bool { return r.inputDropout+r.stateDropout > 0 && g.Dropout() }

// check returns an error unless a state and an input suit the network.
func (r *RNN) check(start *State, x graph.Expr) error {
	if len(r.layers) == 0 {
		return cmp.Or(r.err, errUnmade)
	}
	if err := checkVector("the input", x, r.in); err != nil {
		return err
	}
	return start.check("the state", len(r.layers), r.hidden)
}

// begin draws all the masks of a sequence at once, so that none is recorded later
// than a state that refers to it.
func (r *RNN) begin(g *graph.Graph, start *State, x graph.Expr) *run {
	if !r.drops(g) {
		return &r.unmasked
	}
	batch := max(1, x.Shape().Batch(), start.H.Shape().Batch(), start.C.Shape().Batch())
	mask := func(n int, p float32) graph.Expr {
		if p == 0 {
			return graph.Expr{}
		}
		return g.Constant(graph.Dims(n).Batched(batch), 1).Dropout(p)
	}
	all, in := make([]masks, len(r.layers)), r.in
	for i := range all {
		all[i], in = masks{mask(in, r.inputDropout), mask(r.hidden, r.stateDropout)}, r.hidden
	}
	return &run{r, all}
}

func masked(x, mask graph.Expr) graph.Expr {
	if present(x) && present(mask) {
		return x.Mul(mask)
	}
	return x
}

// NewSimpleRNN returns Elman's network, h′ = tanh(b + Wx·x + Wh·h), with the
// parameters "wx", "wh" and "b". It takes [Layers], [Dropout] and [NoBias].
func NewSimpleRNN(params *graph.Params, in, hidden int, options ...Option) *RNN {
	c := newConfig(options, "Layers", "Dropout", "NoBias")
	return newRNN(params, in, hidden, c, func(params *graph.Params, in int) recurrence {
		return &elman{c.newGates(params, in, hidden, 1)}
	})
}

type elman struct{ gates }

func (e *elman) step(g *graph.Graph, x, h graph.Expr, _ layerState) layerState {
	return layerState{h: e.apply(g, x, h).Tanh()}
}
