package graph

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
)

// Values are not known when an operation is recorded, so one that is outside the
// operation's domain cannot be refused. It gives NaN. A condition here is a tensor of
// ones and zeros, which has no gradient.

// roundingSlack is how far a probability, or a sum of them, may stray past 0 or 1.
const roundingSlack = 1e-4

// above and below do not hold of NaN.
func (x Expr) above(k float32) Expr { return x.Greater(x.filled(k)) }

func (x Expr) below(k float32) Expr { return x.filled(k).Greater(x) }

// bounded is the condition that x is neither NaN nor as large as a float32 can be.
func (x Expr) bounded() Expr { return x.below(math.MaxFloat32) }

// complement returns 1 − x, which negates a condition.
func (x Expr) complement() Expr { return x.Neg().Shift(1) }

// provided returns x where a condition holds. Elsewhere it is NaN, and so is any
// gradient but 0.
func (x Expr) provided(condition Expr) Expr { return x.Mul(condition.Div(condition)) }

// gated returns gate·x, which is 0 where the gate is, even if x is not finite. A gate
// gets no gradient where it is 0 or ±1.
func (x Expr) gated(gate Expr) Expr { return gate.binary(elem.Gate, 0, x) }
