package graph

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// ScatterAdd is the transpose of Select. The result has the extent n along an axis, and is 0 but
// for the slices of x, each of which is added at its own index.
func (x Expr) ScatterAdd(axis, n int, indices ...int) Expr {
	if !x.hasAxis(axis) {
		return failed(x)
	}
	s := x.shape()
	if len(indices) != s.Dim(axis) {
		return x.g.fail(ErrShape, "%d indices for %s of shape %v", len(indices), axisName(axis), s)
	}
	result := s.With(axis, n)
	if !x.g.admits(result) || !x.g.hasIndices(result, axis, indices) {
		return failed(x)
	}
	inner, _, _ := s.Around(axis)
	attr, ok := x.g.addBands(result, inner*n, inner, len(indices), func(j int) int { return indices[j] * inner })
	if !ok {
		return failed(x)
	}
	return x.derive(tape.Put, 0, attr, result)
}

// SumSegments cuts an axis into consecutive segments of some lengths, and returns the sum of
// each along it. One of length 0 gives zeros.
func (x Expr) SumSegments(axis int, lengths ...int) Expr {
	if !x.hasAxis(axis) {
		return failed(x)
	}
	g, left := x.g, x.shape().Dim(axis)
	for _, length := range lengths {
		if left -= length; length < 0 || left < 0 {
			left = -1
			break
		}
	}
	if left != 0 {
		return g.fail(ErrShape, "the lengths of %d segments do not make up %s of shape %v", len(lengths), axisName(axis), x.shape())
	}
	if !g.affords(tape.Length{Attrs: x.shape().Dim(axis)}, 0) {
		return g.invalid()
	}
	g.indices = g.indices[:0]
	for segment, length := range lengths {
		g.indices = flat.Extended(g.indices, len(g.indices)+length, segment)
	}
	return x.ScatterAdd(axis, len(lengths), g.indices...)
}
