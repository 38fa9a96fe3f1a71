package graph

import (
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Indices that follow a rule are computed on the device, so the host needs no table of them. They
// are expressions of constants alone, which the planner computes once for all examples.

// positions returns a vector of n whole numbers, a step apart.
func (g *Graph) positions(n, first, step int) Expr {
	at := g.Constant(Dims(n), 1).CumSum(0).Shift(-1)
	if step != 1 {
		at = at.Scale(float32(step))
	}
	if first != 0 {
		at = at.Shift(float32(first))
	}
	return at
}

// selectAt is Select of a valid x for indices that are computed, and gives the result a shape.
func (x Expr) selectAt(axis int, indices Expr, result shape.Shape) Expr {
	inner, n, outer := x.shape().Around(axis)
	return x.index(tape.Index, indices, lanes{inner, n, result.Size() / (inner * outer), outer}, false, result)
}

// A band of a tape.Take costs the host several words. That is too much for many bands of few elements.
const manyBands, thinBand = 1024, 32

// isBetterIndexed reports whether some bands of a valid x are better picked along an axis by
// indices on the device.
func (x Expr) isBetterIndexed(axis int, result shape.Shape, bands int) bool {
	return bands >= manyBands && result.Size()/bands < thinBand && x.shape().Dim(axis) <= maxIndexed && !x.isBetterExcerpted(result)
}
