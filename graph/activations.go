package graph

import (
	"github.com/shoal-ml/shoal/internal/elem"
)

// Sigmoid returns 1 / (1 + e⁻ˣ).
func (x Expr) Sigmoid() Expr { return x.unary(elem.Sigmoid, 0) }

// LogSigmoid returns the logarithm of Sigmoid, without underflow.
func (x Expr) LogSigmoid() Expr { return x.Neg().Softplus().Neg() }

// Softplus returns ln(1 + eˣ), without overflow.
func (x Expr) Softplus() Expr { return x.unary(elem.Softplus, 0) }

// Softsign returns x / (1 + |x|).
func (x Expr) Softsign() Expr {
	const saturated = 0x1p30
	x = Min(Max(x, x.filled(-saturated)), x.filled(saturated))
	return x.Div(x.Abs().Shift(1))
}

// ReLU returns max(x, 0). Its slope at 0 is 0.
func (x Expr) ReLU() Expr { return x.unary(elem.ReLU, 0) }

// ELU returns x where it is positive, and else alpha·(eˣ − 1). Its slope at 0 is alpha.
func (x Expr) ELU(alpha float32) Expr { return x.unary(elem.ELU, alpha) }

// SELU returns the scaled ELU of self-normalising networks (Klambauer et al., 2017).
func (x Expr) SELU() Expr { return x.ELU(1.67326324).Scale(1.05070099) }

// SiLU returns x·Sigmoid(beta·x), which is also called swish.
func (x Expr) SiLU(beta float32) Expr { return x.gated(x.Scale(beta).Sigmoid()) }

// GELU returns x·Φ(x), with Φ the exact distribution function of a standard normal.
func (x Expr) GELU() Expr { return x.unary(elem.GELU, 0) }
