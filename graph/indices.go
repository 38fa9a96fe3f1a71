package graph

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Argmax returns the index of the largest element along an axis, without that
// axis. A tie gives the lowest index. There is none if any element is NaN, or if all
// are −∞: the result is then NaN, and Ints fails.
//
// Indices are computed on the device and held as float32, so the axis may be at
// most 2²⁴ long. They have no gradient. Read them with Ints, or use them with Gather.
func (x Expr) Argmax(axis int) Expr {
	if !x.canIndex(axis) {
		return failed(x)
	}
	s := x.shape()
	inner, n, outer := s.Around(axis)
	return x.derive(tape.Reduce, uint8(plan.StrictArgMax), x.g.tape.AddAttrs(inner, n, outer), s.Without(axis))
}

// TopK returns the indices of the k largest elements along an axis, largest first.
// They are NaN where Argmax is. See that for ties and limits too.
func (x Expr) TopK(axis, k int) Expr {
	best := x.rank(axis, k)
	if best.node() == nil {
		return best
	}
	return best.provided(x.Argmax(axis).reshape(x.shape().With(axis, 1)).above(-1))
}

// rank is TopK of any elements, with NaN the largest of all.
func (x Expr) rank(axis, k int) Expr {
	if !x.canIndex(axis) {
		return failed(x)
	}
	s := x.shape()
	inner, n, outer := s.Around(axis)
	if k < 1 || k > n {
		return x.g.fail(ErrIndex, "%s of shape %v does not have %d largest elements", axisName(axis), s, k)
	}
	return x.derive(tape.TopK, 0, x.g.tape.AddAttrs(inner, n, k, outer), s.With(axis, k))
}

// order returns the indices that sort a vector from largest to smallest.
func (x Expr) order() Expr { return x.rank(0, x.Shape().Dim(0)) }

// Sample draws an index along an axis with the probabilities Softmax(axis), and
// removes that axis. It is NaN where they are. See Argmax for limits.
func (x Expr) Sample(axis int) Expr {
	if !x.canIndex(axis) {
		return failed(x)
	}
	// Large scores would swallow the noise.
	return x.LogSoftmax(axis).Add(x.g.RandomGumbel(x.Shape(), 0, 1)).Argmax(axis)
}

// Hardmax returns 1 at the Argmax along an axis and 0 elsewhere, or all NaN if there
// is none. It has no gradient; see StraightThrough.
func (x Expr) Hardmax(axis int) Expr {
	if !x.canIndex(axis) {
		return failed(x)
	}
	s := x.shape()
	best := x.Argmax(axis).reshape(s.With(axis, 1))
	return best.marks(axis, s.Dim(axis)).provided(best.above(-1)).reshape(s)
}

// marks turns indices, one along an axis, into one-hot vectors of n along it.
func (x Expr) marks(axis, n int) Expr {
	if x.node() == nil {
		return x
	}
	inner, _, outer := x.shape().Around(axis)
	return x.filled(1).index(tape.Scatter, x, lanes{inner, n, 1, outer}, true, x.shape().With(axis, n))
}

// Gather returns the elements of x along an axis at indices that were computed, as
// by TopK or Argmax. The indices have x's shape, but for any extent along that axis
// or without it; the result has theirs. An index that is out of range, or is not
// a whole number, gives NaN.
func (x Expr) Gather(axis int, indices Expr) Expr {
	if !valid(x, indices) || !x.canIndex(axis) {
		return failed(x, indices)
	}
	inRange := indices.above(-1).Mul(indices.below(float32(x.shape().Dim(axis))))
	good := inRange.Mul(indices.Greater(indices.Floor()).complement())
	// A bad index reads element 0, so that its NaN reaches the gradient too.
	return x.gather(axis, indices.gated(good)).provided(good)
}

// gather is Gather for indices that are known to be good.
func (x Expr) gather(axis int, indices Expr) Expr {
	if !valid(x, indices) || !x.canIndex(axis) {
		return failed(x, indices)
	}
	if axis != Batch {
		batch := commonBatch(x, indices)
		if batch == 0 {
			return failed(x)
		}
		if x, indices = x.batched(batch), indices.batched(batch); !valid(x, indices) {
			return failed(x)
		}
	}
	s, result := x.shape(), indices.shape()
	if !result.With(axis, 1).SameDims(s.With(axis, 1)) && !result.SameDims(s.Without(axis)) {
		return x.g.fail(ErrShape, "indices of shape %v do not fit %s of shape %v", result, axisName(axis), s)
	}
	inner, n, outer := s.Around(axis)
	return x.index(tape.Index, indices, lanes{inner, n, result.Size() / (inner * outer), outer}, true, result)
}

// KMaxPool returns the k largest elements along an axis, in their original order. NaN counts
// as the largest of all.
func (x Expr) KMaxPool(axis, k int) Expr {
	best := x.rank(axis, k)
	return x.gather(axis, best.gather(axis, best.Neg().rank(axis, k)))
}

// lanes sees a tensor as inner by n by outer, with m indices into each lane of n.
type lanes struct{ inner, n, m, outer int }

// index records an Index or a Scatter. Either each lane has its own indices, or all
// share one list. An index that is out of range stands for a 0.
func (x Expr) index(op tape.Op, indices Expr, l lanes, own bool, result shape.Shape) Expr {
	if !valid(x, indices) {
		return failed(x, indices)
	}
	attr := x.g.tape.AddAttrs(l.inner, l.n, l.m, l.outer)
	if own {
		x.g.tape.AddAttrs(1, l.inner, l.inner*l.m)
	} else {
		x.g.tape.AddAttrs(0, 1, 0)
	}
	return x.g.addShaped(op, 0, attr, result, x.id, indices.id)
}
