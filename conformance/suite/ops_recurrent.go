package suite

import (
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// stepOp is a few steps of a recurrent layer. Only random programs have it: it is no
// operation of package graph, but it records calls of a graph.Cell.
var stepOp = op{"Step", func(c *chooser) graph.Expr {
	n, batch := oneOf(c, 2, 3, 4), oneOf(c, 1, 1, 1, 2)
	rnn, dims := c.layer(layerKey{c.form.IntN(len(layerKinds)), n}), graph.Dims(n).Batched(batch)
	var state nn.State
	if oneOf(c, false, true) {
		state = nn.State{H: c.shaped(dims), C: oneOf(c, graph.Expr{}, c.shaped(graph.Dims(n)))}
	}
	for range oneOf(c, 1, 2, 3) {
		state = rnn.Step(state, c.shaped(dims))
		if other := oneOf(c, state.H, state.C); other.Graph() != nil && len(c.pool) > 0 {
			c.pool = append(c.pool, other)
		}
	}
	return state.H
}}

var layerKinds = []func(p *graph.Params, n int) *nn.RNN{
	func(p *graph.Params, n int) *nn.RNN { return nn.NewSimpleRNN(p, n, n) },
	func(p *graph.Params, n int) *nn.RNN { return nn.NewGRU(p, n, n) },
	func(p *graph.Params, n int) *nn.RNN { return nn.NewGRU(p, n, n, nn.ResetAfter()) },
	func(p *graph.Params, n int) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Dropout(0.25, 0)) },
	func(p *graph.Params, n int) *nn.RNN { return nn.NewLSTM(p, n, n, nn.Coupled()) },
}

type layerKey struct{ kind, size int }

// layer returns the one layer of a kind and a size. Its biases are not zero, so that
// the loss of one shows.
func (c *chooser) layer(key layerKey) *nn.RNN {
	if c.layers[key] == nil {
		params := c.params.Sub("layer")
		c.layers[key] = layerKinds[key.kind](params, key.size)
		for _, p := range params.All() {
			if p.Shape().Rank() == 1 {
				_ = p.SetValues(slices.Repeat([]float32{0.25, -0.5, 0.75}, p.Shape().Size())[:p.Shape().Size()]) // a failure shows in the graph
			}
		}
	}
	return c.layers[key]
}

// opNamed returns an op of a random program.
func opNamed(name string) op {
	if name == stepOp.name {
		return stepOp
	}
	return ops[slices.IndexFunc(ops, func(o op) bool { return o.name == name })]
}
