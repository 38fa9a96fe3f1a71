package suite

import (
	"math"
	"slices"
)

// dual is a value in float64, with its slope by one element of one operand.
type dual struct{ v, d float64 }

func fixed(v float64) dual { return dual{v: v} }

// chain returns slope·d, or 0 for what does not move, whatever the slope.
func chain(slope, d float64) float64 {
	if d == 0 {
		return 0
	}
	return slope * d
}

// to returns a function of x, given its value and its slope there.
func (x dual) to(v, slope float64) dual { return dual{v, chain(slope, x.d)} }

func (x dual) add(y dual) dual      { return dual{x.v + y.v, x.d + y.d} }
func (x dual) sub(y dual) dual      { return dual{x.v - y.v, x.d - y.d} }
func (x dual) mul(y dual) dual      { return dual{x.v * y.v, chain(y.v, x.d) + chain(x.v, y.d)} }
func (x dual) div(y dual) dual      { return dual{x.v / y.v, chain(1/y.v, x.d) - chain(x.v/y.v/y.v, y.d)} }
func (x dual) shift(k float64) dual { return x.to(x.v+k, 1) }
func (x dual) scale(k float64) dual { return x.to(x.v*k, k) }
func (x dual) neg() dual            { return x.scale(-1) }
func (x dual) square() dual         { return x.mul(x) }
func (x dual) exp() dual            { return x.to(math.Exp(x.v), math.Exp(x.v)) }
func (x dual) log() dual            { return x.to(math.Log(x.v), 1/x.v) }
func (x dual) sqrt() dual           { return x.to(math.Sqrt(x.v), 0.5/math.Sqrt(x.v)) }
func (x dual) tanh() dual           { return x.to(math.Tanh(x.v), 1-math.Pow(math.Tanh(x.v), 2)) }
func (x dual) sigmoid() dual        { return x.to(sigmoid64(x.v), sigmoid64(x.v)*sigmoid64(-x.v)) }
func (x dual) abs() dual            { return x.relu().add(x.neg().relu()) }

func sigmoid64(v float64) float64 { return 1 / (1 + math.Exp(-v)) }

func (x dual) relu() dual {
	if x.v <= 0 {
		return dual{}
	}
	return x
}

func (x dual) softplus() dual {
	return x.to(max(x.v, 0)+math.Log1p(math.Exp(-math.Abs(x.v))), sigmoid64(x.v))
}

// larger keeps a NaN, and y on a tie.
func (x dual) larger(y dual) dual {
	if x.v > y.v || math.IsNaN(x.v) {
		return x
	}
	return y
}

func (x dual) smaller(y dual) dual { return x.neg().larger(y.neg()).neg() }

// duals is a tensor, in column-major order.
type duals []dual

func (x duals) each(f func(dual) dual) duals { return x.with(x, func(a, _ dual) dual { return f(a) }) }

// with combines two tensors element by element, and repeats the second as needed.
func (x duals) with(y duals, f func(a, b dual) dual) (z duals) {
	for i := range x {
		z = append(z, f(x[i], y[i%len(y)]))
	}
	return z
}

func (x duals) at(places ...int) (y duals) {
	for _, i := range places {
		y = append(y, x[i])
	}
	return y
}

func (x duals) fold(f func(a, b dual) dual) duals {
	result := x[0]
	for _, v := range x[1:] {
		result = f(result, v)
	}
	return duals{result}
}

func (x duals) sum() duals { return x.fold(dual.add) }

func (x duals) mean() duals { return duals{x.sum()[0].scale(1 / float64(len(x)))} }

func (x duals) dot(y duals) duals { return x.with(y, dual.mul).sum() }

// max keeps a NaN, and the first on a tie.
func (x duals) max() duals { return x.fold(func(a, b dual) dual { return b.larger(a) }) }

func (x duals) hasNaN() bool {
	return slices.ContainsFunc(x, func(e dual) bool { return math.IsNaN(e.v) })
}

func (x duals) nans() duals { return x.each(func(dual) dual { return fixed(math.NaN()) }) }
