package suite

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

var elementwiseDefinitions = map[string]definition{
	"Add": ofPairs(expr.Add, dual.add),
	"Sub": ofPairs(expr.Sub, dual.sub),
	"Mul": ofPairs(expr.Mul, dual.mul),
	"Div": ofPairs(expr.Div, dual.div),
	"Pow": ofPairs(expr.Pow, func(x, y dual) dual {
		z := math.Pow(x.v, y.v)
		if x.v == 0 { // the exponent gets no gradient
			y.d = 0
		}
		lower := math.Pow(x.v, y.v-1)
		if x.v == -1 { // y - 1 may round, and lose the sign
			lower = -z
		}
		return dual{z, chain(y.v*lower, x.d) + chain(z*math.Log(x.v), y.d)}
	}),
	"Shift":      ofEach(func(x expr) expr { return x.Shift(2) }, func(x dual) dual { return x.shift(2) }),
	"Scale":      ofEach(func(x expr) expr { return x.Scale(2) }, func(x dual) dual { return x.scale(2) }),
	"Neg":        ofEach(expr.Neg, dual.neg),
	"Square":     ofEach(expr.Square, dual.square),
	"Cube":       ofEach(expr.Cube, func(x dual) dual { return x.square().mul(x) }),
	"Exp":        ofEach(expr.Exp, dual.exp),
	"Log":        ofEach(expr.Log, dual.log),
	"Sqrt":       ofEach(expr.Sqrt, dual.sqrt),
	"Abs":        ofEach(expr.Abs, dual.abs),
	"ReLU":       ofEach(expr.ReLU, dual.relu),
	"Tanh":       ofEach(expr.Tanh, dual.tanh),
	"Sigmoid":    ofEach(expr.Sigmoid, dual.sigmoid),
	"Softplus":   ofEach(expr.Softplus, dual.softplus),
	"LogSigmoid": ofEach(expr.LogSigmoid, func(x dual) dual { return x.neg().softplus().neg() }),
	"ELU":        ofEach(func(x expr) expr { return x.ELU(2) }, func(x dual) dual { return elu(x, 2) }),
	"SELU":       ofEach(expr.SELU, func(x dual) dual { return elu(x, 1.67326324).scale(1.05070099) }),
	"SiLU":       ofEach(func(x expr) expr { return x.SiLU(2) }, func(x dual) dual { return rectified(x, x.scale(2).sigmoid()) }),
	"GELU":       ofEach(expr.GELU, func(x dual) dual { return rectified(x, erf(x.scale(1/math.Sqrt2)).shift(1).scale(0.5)) }),
	"Erf":        ofEach(expr.Erf, erf),
	"Softsign": ofFunction(expr.Softsign,
		func(x float64) float64 { return math.Copysign(1/(1+1/math.Abs(x)), x) }, func(x float64) float64 { return math.Pow(1+math.Abs(x), -2) }),
	"Sin":   ofFunction(expr.Sin, math.Sin, math.Cos),
	"Cos":   ofFunction(expr.Cos, math.Cos, func(x float64) float64 { return -math.Sin(x) }),
	"Tan":   ofFunction(expr.Tan, math.Tan, func(x float64) float64 { return math.Pow(math.Cos(x), -2) }),
	"Asin":  ofFunction(expr.Asin, math.Asin, func(x float64) float64 { return 1 / math.Sqrt(1-x*x) }),
	"Acos":  ofFunction(expr.Acos, math.Acos, func(x float64) float64 { return -1 / math.Sqrt(1-x*x) }),
	"Atan":  ofFunction(expr.Atan, math.Atan, func(x float64) float64 { return 1 / (1 + x*x) }),
	"Sinh":  ofFunction(expr.Sinh, math.Sinh, math.Cosh),
	"Cosh":  ofFunction(expr.Cosh, math.Cosh, math.Sinh),
	"Asinh": ofFunction(expr.Asinh, math.Asinh, func(x float64) float64 { return 1 / math.Sqrt(x*x+1) }),
	"Acosh": ofFunction(expr.Acosh, math.Acosh, func(x float64) float64 { return 1 / math.Sqrt(x*x-1) }),
	"Atanh": ofFunction(expr.Atanh, math.Atanh, func(x float64) float64 { return 1 / (1 - x*x) }),
	"LGamma": ofFunction(expr.LGamma, logGamma, func(x float64) float64 {
		step := 1e-6 * math.Abs(x)
		return (logGamma(x+step) - logGamma(x-step)) / (2 * step)
	}),
	"Round": ofStaircase(expr.Round, math.Round),
	"Floor": ofStaircase(expr.Floor, math.Floor),
	"Ceil":  ofStaircase(expr.Ceil, math.Ceil),

	// Their draws have no reference, so these take the ends of their ranges.
	"Noise":        ofEach(func(x expr) expr { return x.Noise(0) }, func(x dual) dual { return x }),
	"Dropout":      ofEach(func(x expr) expr { return x.Dropout(1) }, dropped),
	"DropoutBatch": ofEach(func(x expr) expr { return x.DropoutBatch(1) }, dropped),
	"DropoutBlock": ofEach(func(x expr) expr { return x.DropoutBlock(1) }, dropped),

	"StopGradient":    ofStaircase(expr.StopGradient, func(x float64) float64 { return x }),
	"ScaleGradient":   ofEach(func(x expr) expr { return x.ScaleGradient(-2) }, func(x dual) dual { return x.to(x.v, -2) }),
	"StraightThrough": ofPairs(expr.StraightThrough, func(x, y dual) dual { return dual{x.v, y.d} }),
	"Apply":           ofEach(func(x expr) expr { return negatedOp.Apply(x) }, dual.neg),
	"Apply/product":   ofTwo(func(x, y expr) expr { return productOp.Apply(square(x), square(y), x) }, matMul).allowing(multiplies | overflows),
}

var comparisonDefinitions = map[string]definition{
	"Greater":      ofComparison(expr.Greater, func(x, y float64) bool { return x > y }),
	"Less":         ofComparison(expr.Less, func(x, y float64) bool { return x < y }),
	"GreaterEqual": ofComparison(expr.GreaterEqual, func(x, y float64) bool { return x >= y }),
	"LessEqual":    ofComparison(expr.LessEqual, func(x, y float64) bool { return x <= y }),
	"Equal":        ofComparison(expr.Equal, func(x, y float64) bool { return x == y }),
	"NotEqual":     ofComparison(expr.NotEqual, func(x, y float64) bool { return x != y }),
	"Where": ofTwo(func(x, y expr) expr { return graph.Where(x, y, y.Select(0, 3, 2, 1, 0)) }, func(x, y duals) duals {
		z := y.at(3, 2, 1, 0)
		for i, condition := range x {
			if math.IsNaN(condition.v) {
				z[i] = fixed(condition.v)
			} else if condition.v != 0 {
				z[i] = y[i]
			}
		}
		return z
	}),
	"Where/comparison": ofPairs(func(x, y expr) expr { return graph.Where(x.Greater(y), x, y) }, func(x, y dual) dual {
		if x.v > y.v {
			return x
		}
		return y
	}),
	"Clamp": ofOne(func(x expr) expr { return graph.Concat(0, x.Clamp(0, 1), x.Clamp(-inf, 0.5), x.Clamp(0.5, inf)) }, func(x duals) duals {
		return slices.Concat(clamp(x, 0, 1), clamp(x, math.Inf(-1), 0.5), clamp(x, 0.5, math.Inf(1)))
	}),
}

func ofComparison(apply func(x, y expr) expr, holds func(x, y float64) bool) definition {
	return ofPairs(apply, func(x, y dual) dual {
		if holds(x.v, y.v) {
			return fixed(1)
		}
		return fixed(0)
	}).allowing(constant)
}

func clamp(x duals, low, high float64) duals {
	return x.each(func(e dual) dual {
		if e.v < low || e.v > high {
			return fixed(min(max(e.v, low), high))
		}
		return e
	})
}

var negatedOp = graph.NewOp("negated",
	func(xs []expr) expr { return xs[0].Neg() },
	func(_ []expr, _, dy expr) []expr { return []expr{dy.Neg()} })

func dropped(dual) dual { return dual{} }

func erf(x dual) dual { return x.to(math.Erf(x.v), 2/math.SqrtPi*math.Exp(-x.v*x.v)) }

func elu(x dual, alpha float64) dual {
	if x.v > 0 {
		return x
	}
	return x.to(alpha*math.Expm1(x.v), alpha*math.Exp(x.v))
}

// rectified returns x·gate, or its limit at an infinity.
func rectified(x, gate dual) dual {
	if math.IsInf(x.v, 0) {
		return x.relu()
	}
	return x.mul(gate)
}

func logGamma(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Inf(1)
	}
	y, _ := math.Lgamma(x)
	return y
}
