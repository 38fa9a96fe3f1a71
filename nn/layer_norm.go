package nn

import (
	"fmt"

	"github.com/shoal-ml/shoal/graph"
)

// LayerNorm gives a vector a mean of 0 and a standard deviation of 1, and then
// scales and shifts each element by a learned amount (Ba, Kiros and Hinton, 2016):
//
//	y = gain⊙(x − mean)/√(variance + epsilon) + bias
type LayerNorm struct {
	gain, bias *graph.Param
	epsilon    float32
	err        error // why it has no parameters
}

// NewLayerNorm adds the parameters "gain" and "bias" for vectors of a size. It takes
// [Epsilon].
func NewLayerNorm(params *graph.Params, size int, options ...Option) *LayerNorm {
	c := newConfig(options, "Epsilon")
	c.size("the size", size)
	if err := c.check(params); err != nil {
		return &LayerNorm{err: err}
	}
	return &LayerNorm{gain: params.Add("gain", graph.Dims(size), graph.Constant(1)), bias: addBias(params, "bias", size), epsilon: c.epsilon}
}

// Apply normalises a vector, or each column of a matrix.
func (l *LayerNorm) Apply(x graph.Expr) graph.Expr {
	g := x.Graph()
	if g == nil || l.err != nil {
		return refuse(g, l.err)
	}
	gain, bias := g.Param(l.gain), g.Param(l.bias)
	if s, rows := x.Shape(), gain.Shape().Dim(0); s.Rank() > 0 && s.Dim(0) != rows {
		return g.Fail(fmt.Errorf("%w: the input has shape %v, and must have %d rows", graph.ErrShape, s, rows))
	}
	return x.Standardize(l.epsilon, 0).Mul(gain).Add(bias)
}
