package graph

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/shape"
)

// minus is Sub for operands that must not be broadcast, but for their minibatch.
func (x Expr) minus(y Expr) Expr {
	if !sameDims(x, y) {
		return failed(x, y)
	}
	return x.Sub(y)
}

// SquaredDistance returns Σ(x − y)². Like the other distances, it takes operands of
// one shape and gives a scalar for each element of the minibatch.
func (x Expr) SquaredDistance(y Expr) Expr { return x.minus(y).SquaredNorm() }

// L1Distance returns Σ|x − y|.
func (x Expr) L1Distance(y Expr) Expr { return x.minus(y).Abs().Sum() }

// HuberDistance sums a²/2 where a = |x − y| is below c, and c·(a − c/2) elsewhere.
func (x Expr) HuberDistance(y Expr, c float32) Expr {
	a := x.minus(y).Abs()
	if a.node() == nil || !a.g.inRange("threshold", c, 0, math.MaxFloat32) {
		return failed(a)
	}
	capped := Min(a, a.filled(c))
	return capped.Mul(a.Sub(capped.Scale(0.5))).Sum()
}

// BinaryLogLoss returns −Σ(y·ln x + (1 − y)·ln(1 − x)) for probabilities x and
// targets y of one shape. It is NaN if either is outside 0 to 1 by more than rounding.
// The logarithm of 0 counts as −87.3, with a slope of 10¹².
//
// A Sigmoid that has rounded to 0 or 1 passes no gradient on. Given its operand z, the
// terms y·LogSigmoid(z) + (1 − y)·LogSigmoid(−z) always do.
func (x Expr) BinaryLogLoss(y Expr) Expr {
	if !sameDims(x, y) {
		return failed(x, y)
	}
	term := func(p, target Expr) Expr {
		return target.Mul(p.finiteLog()).provided(Min(p, target).above(-roundingSlack))
	}
	return term(x, y).Add(term(x.complement(), y.complement())).Sum().Neg()
}

// finiteLog is Log, but with a floor that has a steep and finite slope.
func (x Expr) finiteLog() Expr {
	log := Max(x, x.filled(smallest)).Log()
	return log.StraightThrough(log.Add(x.Mul(x.above(smallest).complement()).Scale(1e12)))
}

// PairwiseRankLoss returns max(0, margin − x + y), element by element.
func (x Expr) PairwiseRankLoss(y Expr, margin float32) Expr {
	return x.minus(y).Neg().Shift(margin).ReLU()
}

// PoissonLoss returns the negative log-likelihood of a count, given the logarithm x
// of its expected value.
func (x Expr) PoissonLoss(count int) Expr {
	if !x.isScalar() {
		return failed(x)
	}
	if count < 0 {
		return x.g.fail(ErrArgument, "the count %d is negative", count)
	}
	logFactorial, _ := math.Lgamma(float64(count) + 1)
	return x.Exp().Sub(x.gated(x.filled(float32(count)))).Shift(float32(logFactorial))
}

// Hinge sums max(0, margin − x[class] + x[j]) over all other classes j along an
// axis, and removes that axis. For a vector, give one class. For more, give one for
// each element of the result, in column-major order; a minibatch may share them.
func (x Expr) Hinge(axis int, margin float32, classes ...int) Expr {
	right := x.indexEach(axis, classes)
	if right.node() == nil {
		return right
	}
	wrong := right.marks(axis, x.shape().Dim(axis)).complement()
	return x.Sub(x.gather(axis, right)).Shift(margin).ReLU().gated(wrong).Sum(axis)
}

// SparsemaxLoss is the loss whose gradient is Sparsemax(x) − q, for a vector x and
// the distribution q that is uniform over some classes.
func (x Expr) SparsemaxLoss(classes ...int) Expr {
	if !x.isVector() || !x.hasIndices(0, classes) {
		return failed(x)
	}
	for i, class := range classes {
		if slices.Contains(classes[:i], class) {
			return x.g.fail(ErrIndex, "class %d of shape %v is named twice", class, x.shape())
		}
	}
	q := x.g.input(shape.Of(x.shape().Dim(0)), func(data []float32) {
		for _, class := range classes {
			data[class] = 1 / float32(len(classes))
		}
	})
	// This is (‖q−x‖² − ‖p−x‖²)/2 without the squares of x, which would cancel.
	p := x.Sparsemax().StopGradient()
	x = x.Sub(x.Max().StopGradient()) // or large scores would lose p and q
	return x.Sub(p.Add(q).Scale(0.5)).gated(p.Sub(q)).Sum()
}
