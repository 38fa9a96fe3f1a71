package graph

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// SquaredNorm returns Σx², for each element of the minibatch.
func (x Expr) SquaredNorm() Expr { return x.Square().Sum() }

// Norm returns √Σx², for each element of the minibatch, even if a square would overflow
// or underflow. At 0 its gradient is 0.
func (x Expr) Norm() Expr { return x.reduce(plan.Norm, nil) }

// Standardize returns (x − mean)/√(variance + epsilon), with the mean and the variance
// taken along some axes, or else along all but the minibatch. The variance has the count
// for divisor, and epsilon must be above 0. Equal elements give exactly 0.
func (x Expr) Standardize(epsilon float32, axes ...int) Expr {
	kept, ok := x.collapsed(axes)
	if !ok || !x.g.inRange("epsilon", epsilon, math.SmallestNonzeroFloat32, math.MaxFloat32) {
		return failed(x)
	}
	centered := x.centered(axes)
	std := centered.rootMeanSquare(axes).unary(elem.Hypot, float32(math.Sqrt(float64(epsilon))))
	return centered.overNorm(std.reshape(kept))
}

// LayerNorm returns gain·Standardize(10⁻⁵, axes) + bias, as PyTorch does by default.
// For a matrix with a word in each column, name axis 0.
func (x Expr) LayerNorm(gain, bias Expr, axes ...int) Expr {
	return x.Standardize(1e-5, axes...).Mul(gain).Add(bias)
}

// WeightNorm returns x scaled to a norm, which is a scalar (Salimans and Kingma, 2016).
// It is NaN if x is all zeros, or holds an infinity.
func (x Expr) WeightNorm(norm Expr) Expr {
	if !valid(x, norm) || !norm.isScalar() {
		return failed(x, norm)
	}
	return x.overNorm(x.Norm()).Mul(norm)
}

// overNorm is Div, but gives NaN and not 0 if the divisor has overflowed.
func (x Expr) overNorm(norm Expr) Expr { return x.Div(norm.provided(norm.bounded())) }

// rootMeanSquare returns the root of the mean of x² along some axes. At 0 its gradient is 0.
func (x Expr) rootMeanSquare(axes []int) Expr {
	norm := x.reduce(plan.Norm, axes)
	if norm.node() == nil {
		return norm
	}
	return norm.Div(x.g.number(math.Sqrt(float64(x.size() / norm.size()))))
}
