package graph

import (
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Inverse returns the inverse of a square matrix. It is NaN if there is none, or if the
// matrix is within rounding of one that has none.
func (x Expr) Inverse() Expr {
	inverse := x.inverseIn(x.eliminate())
	inverse = inverse.provided(x.condition(inverse).below(maxCondition))
	// With the inverse Y held fixed, −Y·x·Y has the gradient of x⁻¹.
	return inverse.StraightThrough(inverse.MatMul(x).MatMul(inverse).Neg())
}

// LogDet returns the logarithm of the determinant of a square matrix. It is NaN if
// the determinant is negative, and −∞ or NaN if it is within rounding of 0.
func (x Expr) LogDet() Expr {
	both, n := x.eliminate(), x.Shape().Dim(0)
	inverse, logDet := x.inverseIn(both), both.Pick(0, n*n)
	// Where the logarithm is −∞ the condition number is NaN.
	sound := x.condition(inverse).above(maxCondition).complement().Mul(logDet.bounded())
	return logDet.StraightThrough(inverse.Transpose().Dot(x)).provided(sound)
}

// condition returns the condition number of the determinant, Σ|xᵢⱼ·inverseⱼᵢ|: by how
// much it magnifies relative errors in the elements. Scaling rows or columns leaves it
// as it is.
func (x Expr) condition(inverse Expr) Expr { return inverse.Transpose().Mul(x).Abs().Sum() }

// maxCondition is where the rounding of float32 could be all of a determinant.
const maxCondition = 1 << 22

// eliminate returns what plan.Invert gives, which has no gradient.
func (x Expr) eliminate() Expr {
	if !x.isMatrix() {
		return failed(x)
	}
	s := x.shape()
	n := s.Dim(0)
	if s.Dim(1) != n {
		return x.g.fail(ErrShape, "shape %v is not square", s)
	}
	return x.derive(tape.Invert, 0, x.g.tape.AddAttrs(n, s.Batch()), shape.Of(2*n*n+1).Batched(s.Batch()))
}

func (x Expr) inverseIn(eliminated Expr) Expr {
	n := x.Shape().Dim(0)
	return eliminated.Slice(0, 0, n*n).Reshape(Dims(n, n)).StopGradient()
}
