package graph

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Reshape returns the same elements in another shape. If that shape has no
// minibatch and fits one element of x's minibatch, the minibatch is kept.
func (x Expr) Reshape(to Shape) Expr {
	if x.node() == nil {
		return reject(x)
	}
	from, s := x.shape(), to.s
	if err := s.Check(); err != nil {
		return x.g.fail(ErrShape, "%v", err)
	}
	if s.Batch() == 1 && s.Size() == from.Size()/from.Batch() {
		s = s.Batched(from.Batch())
	}
	if s.Size() != from.Size() {
		return x.g.fail(ErrShape, "shapes %v and %v differ in size", from, s)
	}
	return x.reshape(s)
}

// reshape gives x another shape of the same size.
func (x Expr) reshape(to shape.Shape) Expr {
	if x.node() == nil || x.shape() == to {
		return x
	}
	return x.derive(tape.Part, 1, 0, to)
}

// Transpose returns the transpose of a matrix; a vector becomes a row. Given a
// permutation, it returns the tensor whose axis i is axis perm[i] of x.
func (x Expr) Transpose(perm ...int) Expr {
	if len(perm) > 0 {
		return x.permute(perm)
	}
	if !x.isMatrix() {
		return failed(x)
	}
	s := x.shape()
	result := shape.Of(s.Dim(1), s.Dim(0)).Batched(s.Batch())
	if s.Dim(0) == 1 || s.Dim(1) == 1 {
		return x.reshape(result)
	}
	return x.swap(1, s.Dim(0), s.Dim(1), result)
}

func (x Expr) permute(perm []int) Expr {
	if !valid(x) {
		return failed(x)
	}
	s := x.shape()
	order := []int{0, 1, 2, 3, 4, 5, 6}[:min(len(perm), shape.MaxRank)] // of x's axes, as they now lie
	_, n, outer := s.Batched(1).Around(len(order))
	if n*outer > 1 || len(perm) > len(order) || slices.ContainsFunc(order, func(axis int) bool { return !slices.Contains(perm, axis) }) {
		return x.g.fail(ErrIndex, "%v is not a permutation of the axes of shape %v", slices.Clone(perm), s)
	}
	span := func(axes []int) int {
		n := 1
		for _, axis := range axes {
			n *= s.Dim(axis)
		}
		return n
	}
	result := shape.Of().Batched(s.Batch())
	for i, axis := range perm {
		result = result.With(i, s.Dim(axis))
	}
	// Each swap brings forward a run of axes that are already in their right order.
	for i := range perm {
		from := slices.Index(order, perm[i])
		to := from + 1
		for to < len(order) && order[to] == perm[i+to-from] {
			to++
		}
		if a, b := span(order[i:from]), span(order[from:to]); a > 1 && b > 1 {
			x = x.swap(span(order[:i]), a, b, result)
		}
		slices.Reverse(order[i:from])
		slices.Reverse(order[from:to])
		slices.Reverse(order[i:to])
	}
	return x.reshape(result)
}

// swap sees x as inner by a by b by the rest, and exchanges the middle axes.
func (x Expr) swap(inner, a, b int, result shape.Shape) Expr {
	if x.node() == nil {
		return x
	}
	return x.derive(tape.Swap, 0, x.g.tape.AddAttrs(inner, a, b, x.size()/(inner*a*b)), result)
}
