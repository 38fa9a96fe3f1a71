package research

import (
	"strconv"

	"github.com/shoal-ml/shoal/graph"
)

// maxInputs is the most vectors that a gate reads.
const maxInputs = 3

// gate is b + W₁·x₁ + W₂·x₂ + ..., with a matrix for each input.
type gate struct {
	bias    *graph.Param
	weights []*graph.Param
}

func newGate(p *graph.Params, out int, ins ...int) gate {
	a := gate{bias: p.Add("b", graph.Dims(out), graph.Constant(0))}
	for i, in := range ins {
		a.weights = append(a.weights, p.Add("W"+strconv.Itoa(i), graph.Dims(out, in), graph.Glorot()))
	}
	return a
}

func (a gate) apply(xs ...graph.Expr) graph.Expr {
	g, products := xs[0].Graph(), make([]graph.Expr, 0, 2*maxInputs)
	for i, x := range xs {
		products = append(products, g.Param(a.weights[i]), x)
	}
	return graph.Affine(g.Param(a.bias), products...)
}
