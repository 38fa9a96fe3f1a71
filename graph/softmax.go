package graph

import (
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Softmax returns exp(x), scaled to sum to 1 along an axis. An element of −∞ is masked,
// and gets 0. If all are, or if any is +∞ or NaN, the result is NaN.
func (x Expr) Softmax(axis int) Expr { return x.normalize(plan.Softmax, axis) }

// LogSoftmax returns the logarithm of Softmax, without overflow or underflow.
func (x Expr) LogSoftmax(axis int) Expr { return x.normalize(plan.LogSoftmax, axis) }

// RestrictedLogSoftmax is the LogSoftmax of a vector in which only some classes
// take part. The others get −∞.
func (x Expr) RestrictedLogSoftmax(classes ...int) Expr {
	if !x.isVector() || !x.hasIndices(0, classes) {
		return failed(x)
	}
	mask := x.g.input(shape.Of(x.shape().Dim(0)), func(mask []float32) {
		for i := range mask {
			mask[i] = float32(math.Inf(-1))
		}
		for _, class := range classes {
			mask[class] = 0
		}
	})
	return x.gated(mask.above(-1)).Add(mask).LogSoftmax(0)
}

// Sparsemax returns the probability vector nearest to x (Martins and Astudillo, 2016).
// It takes masks as Softmax does.
func (x Expr) Sparsemax() Expr {
	if !x.isVector() {
		return failed(x)
	}
	x = x.Sub(x.Max().StopGradient()) // or large scores would lose the 1 below
	// Each prefix of the sorted scores proposes a threshold, and the highest is right.
	sorted := x.gather(0, x.order())
	threshold := sorted.CumSum(0).Shift(-1).Div(sorted.filled(1).CumSum(0)).Max()
	return x.Sub(threshold).ReLU()
}

// ConstrainedSoftmax returns the probability vector min(bounds, k·exp(x)), for the k
// that makes it sum to 1 (Martins and Kreutzer, 2017). It is NaN if a bound is negative,
// or if there is no such k: the bounds must sum to at least 1 over the elements whose
// Softmax does not underflow to 0.
func (x Expr) ConstrainedSoftmax(bounds Expr) Expr {
	if !sameDims(x, bounds) || !x.isVector() || commonBatch(x, bounds) == 0 {
		return failed(x, bounds)
	}
	// A bound above 1 is none, and a large one would swallow the others in a sum.
	bounds = Min(bounds, bounds.filled(2)).provided(bounds.above(-roundingSlack))
	// As k grows, the elements reach their bounds in this order. Each guess at how
	// many have done so gives a k that is too small, except the right one.
	logs := x.LogSoftmax(0)
	e, order := logs.Exp(), logs.Sub(Max(bounds, bounds.filled(smallest)).Log()).order()
	capped := bounds.gather(0, order)
	left := capped.Sub(capped.CumSum(0)).Shift(1)
	free := e.gather(0, order).normalize(plan.CumSumBack, 0)
	k := left.Div(Max(free, free.filled(smallest))).Max()
	p := Min(bounds, e.Mul(k))
	return p.provided(p.Sum().above(1 - roundingSlack))
}

// smallest is the least normal float32.
const smallest = 0x1p-126

// NegLogSoftmax returns the cross-entropy loss of a vector of scores, given the
// right class. For a minibatch, give one class for each element or one for all.
func (x Expr) NegLogSoftmax(classes ...int) Expr {
	switch n := x.node(); {
	case n == nil:
	case len(classes) == 1 && 0 <= classes[0] && classes[0] < int(n.Shape) && n.Shape <= maxIndexed:
		return x.g.addVarying(tape.NegLogSoftmax, uint32(classes[0]), 1, x.id, noArg, n.Flags)
	case !x.isVector():
		return failed(x)
	}
	return x.LogSoftmax(0).Pick(0, classes...).Neg()
}

// NegLogSoftmaxColumns returns a vector of the cross-entropy loss of each column of a matrix,
// given its right class. With smoothing above 0, that share of each target is spread evenly over
// all classes (Szegedy et al., 2016). A minibatch takes classes as in PickEach.
func (x Expr) NegLogSoftmaxColumns(smoothing float32, classes ...int) Expr {
	if !x.isMatrix() || !x.g.inRange("smoothing", smoothing, 0, 1) {
		return failed(x)
	}
	logs := x.LogSoftmax(0)
	right := logs.PickEach(0, classes...)
	if smoothing == 0 {
		return right.Neg()
	}
	return right.gated(right.filled(smoothing - 1)).Sub(logs.Mean(0).Scale(smoothing))
}

func (x Expr) normalize(f plan.Func, axis int) Expr {
	if !x.hasAxis(axis) {
		return failed(x)
	}
	node := x.node()
	inner, n, outer := 1, int(node.Shape), 1
	if axis != 0 || !node.Shape.IsVector() {
		inner, n, outer = x.shape().Around(axis)
	}
	return x.g.add(tape.Normalize, uint8(f), x.g.tape.AxisAttrs(tape.Normalize, inner, n, outer), node.Shape, x.id, noArg)
}
