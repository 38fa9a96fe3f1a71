// Package elem defines the element-wise operations and the straight-line
// programs that devices run them in.
//
// An operation is one row of the table in this file. The row's Eval is its
// definition: a device's kernel must agree with it to within rounding, and on
// which results are NaN or infinite.
//
// A gradient of zero stays zero, whatever the slope: a rule multiplies and divides
// it only by the operations whose names end in Grad. Where the result is NaN, a rule
// does not turn any other gradient into zero for all operands.
package elem

import "math"

// Op is an element-wise operation on up to three operands a, b, c and one
// constant k.
type Op uint8

// The element-wise operations.
const (
	Const       Op = iota // k
	Neg                   // -a
	Shift                 // a + k
	Scale                 // a · k
	Add                   // a + b
	Sub                   // a - b
	Mul                   // a · b
	Div                   // a / b
	Exp                   // eᵃ
	Log                   // ln a
	Sqrt                  // √a
	Tanh                  // tanh a
	Sigmoid               // 1 / (1 + e⁻ᵃ)
	ReLU                  // 0 where a < 0, else a
	Drop                  // 0 where b < k, else a / (1 - k)
	Greater               // 1 where a > b, else 0
	Select                // b where a ≠ 0, else c
	MulGrad               // 0 where a = 0, else a · b
	DivGrad               // 0 where a = 0, else a / b
	TanhGrad              // 0 where a = 0, else a · (1 - b²)
	SigmoidGrad           // 0 where a = 0, else a · b · (1 - b)
	Gate                  // MulGrad of a gate a, which has no gradient where it is 0 or 1
	Blend                 // k · a + (1 - k) · b: a moving average
	Adam                  // a / (√b + k): the direction of Adam's update
	Abs                   // |a|, with slope 0 at 0
	Erf                   // the error function
	LGamma                // ln |Γ(a)|
	Digamma               // the slope of LGamma
	Sin                   // sin a
	Cos                   // cos a
	Tan                   // tan a
	Asin                  // arcsin a
	Acos                  // arccos a
	Atan                  // arctan a
	Sinh                  // sinh a
	Cosh                  // cosh a
	Asinh                 // arsinh a
	Acosh                 // arcosh a
	Atanh                 // artanh a
	Softplus              // ln(1 + eᵃ)
	ELU                   // a where a > 0, else k · (eᵃ - 1), whose slope it has at 0
	Round                 // the nearest integer, with halves away from zero
	Floor                 // ⌊a⌋
	Max                   // the larger of a and b, or NaN if either is; b wins a tie
	Min                   // the smaller, likewise
	Pow                   // aᵇ
	GELU                  // a · Φ(a), with Φ the distribution function of a standard normal; 0 where Φ is
	Through               // a; but the gradient, times k, goes to b instead
	NumOps
)

// Info is a row of the operation table.
type Info struct {
	Name  string
	Arity int
	Eval  func(a, b, c, k float32) float32
	// Grad builds the gradient of each operand, or None where there is none.
	// It is nil for operations that appear only in gradients and updates.
	Grad func(p *Builder, at Site) Operands
}

// Site is one use of an operation, as its gradient rule sees it.
type Site struct {
	A, B Value // the operands
	Y    Value // the result
	G    Value // the gradient of the result
	K    float32
}

// Operands holds one value for each operand of an operation.
type Operands [3]Value

// IsNumber reports whether the operation's constant is data, which may differ within a batch.
func (op Op) IsNumber() bool { return op == Const || op == Shift || op == Scale }

// Info returns the operation's row of the table.
func (op Op) Info() *Info { return &table[op] }

func (op Op) String() string { return table[op].Name }

// A product is converted to float32 where a compiler could otherwise fuse it with a sum.
var table = [NumOps]Info{
	Const: {"Const", 0,
		func(_, _, _, k float32) float32 { return k },
		noGrad},
	Neg: {"Neg", 1,
		func(a, _, _, _ float32) float32 { return -a },
		func(p *Builder, s Site) Operands { return Operands{p.Apply(Neg, s.G)} }},
	Shift: {"Shift", 1,
		func(a, _, _, k float32) float32 { return a + k },
		func(_ *Builder, s Site) Operands { return Operands{s.G} }},
	Scale: {"Scale", 1,
		func(a, _, _, k float32) float32 { return a * k },
		func(p *Builder, s Site) Operands { return Operands{scaled(p, s.G, s.K)} }},
	Add: {"Add", 2,
		func(a, b, _, _ float32) float32 { return a + b },
		func(_ *Builder, s Site) Operands { return Operands{s.G, s.G} }},
	Sub: {"Sub", 2,
		func(a, b, _, _ float32) float32 { return a - b },
		func(p *Builder, s Site) Operands { return Operands{s.G, p.Apply(Neg, s.G)} }},
	Mul: {"Mul", 2,
		func(a, b, _, _ float32) float32 { return a * b },
		func(p *Builder, s Site) Operands {
			return Operands{p.Apply(MulGrad, s.G, s.B), p.Apply(MulGrad, s.G, s.A)}
		}},
	Div: {"Div", 2,
		func(a, b, _, _ float32) float32 { return a / b },
		func(p *Builder, s Site) Operands {
			return Operands{p.Apply(DivGrad, s.G, s.B), p.Apply(Neg, p.Apply(DivGrad, p.Apply(MulGrad, s.G, s.Y), s.B))}
		}},
	Exp: {"Exp", 1, unary(math.Exp),
		times(func(_ *Builder, s Site) Value { return s.Y })},
	Log: {"Log", 1, unary(math.Log),
		over(func(p *Builder, s Site) Value { return inDomain(p, s.A) })},
	Sqrt: {"Sqrt", 1, unary(math.Sqrt),
		over(func(p *Builder, s Site) Value { return p.With(Scale, 2, s.Y) })},
	Tanh: {"Tanh", 1, unary(math.Tanh),
		func(p *Builder, s Site) Operands { return Operands{p.Apply(TanhGrad, s.G, s.Y)} }},
	Sigmoid: {"Sigmoid", 1, unary(func(a float64) float64 { return 1 / (1 + math.Exp(-a)) }),
		func(p *Builder, s Site) Operands { return Operands{p.Apply(SigmoidGrad, s.G, s.Y)} }},
	ReLU: {"ReLU", 1,
		func(a, _, _, _ float32) float32 { return choose(a < 0, 0, a) },
		func(p *Builder, s Site) Operands { return Operands{p.Apply(Select, s.Y, s.G, p.With(Const, 0))} }},
	Drop: {"Drop", 2,
		func(a, b, _, k float32) float32 { return choose(b < k, 0, a/(1-k)) },
		func(p *Builder, s Site) Operands { return Operands{p.With(Drop, s.K, s.G, s.B)} }},
	Abs: {"Abs", 1, unary(math.Abs), absGrad},
	Erf: {"Erf", 1, unary(math.Erf),
		times(func(p *Builder, s Site) Value {
			return p.With(Scale, 2/math.SqrtPi, p.Apply(Exp, p.Apply(Neg, p.Apply(Mul, s.A, s.A))))
		})},
	LGamma: {"LGamma", 1, unary(logGamma),
		times(func(p *Builder, s Site) Value { return p.Apply(Digamma, s.A) })},
	Sin: {"Sin", 1, unary(math.Sin),
		times(func(p *Builder, s Site) Value { return p.Apply(Cos, s.A) })},
	Cos: {"Cos", 1, unary(math.Cos),
		times(func(p *Builder, s Site) Value { return p.Apply(Neg, p.Apply(Sin, s.A)) })},
	Tan: {"Tan", 1, unary(math.Tan),
		times(func(p *Builder, s Site) Value { return onePlusSquare(p, s.Y) })},
	Asin: {"Asin", 1, unary(math.Asin),
		over(func(p *Builder, s Site) Value { return p.Apply(Sqrt, oneMinusSquare(p, s.A)) })},
	Acos: {"Acos", 1, unary(math.Acos),
		over(func(p *Builder, s Site) Value { return p.Apply(Neg, p.Apply(Sqrt, oneMinusSquare(p, s.A))) })},
	Atan: {"Atan", 1, unary(math.Atan),
		over(func(p *Builder, s Site) Value { return onePlusSquare(p, s.A) })},
	Sinh: {"Sinh", 1, unary(math.Sinh),
		times(func(p *Builder, s Site) Value { return p.Apply(Cosh, s.A) })},
	Cosh: {"Cosh", 1, unary(math.Cosh),
		times(func(p *Builder, s Site) Value { return p.Apply(Sinh, s.A) })},
	Asinh: {"Asinh", 1, unary(math.Asinh),
		over(func(p *Builder, s Site) Value { return p.Apply(Cosh, s.Y) })},
	Acosh: {"Acosh", 1, unary(math.Acosh),
		over(func(p *Builder, s Site) Value { return p.Apply(Sinh, s.Y) })},
	Atanh: {"Atanh", 1, unary(math.Atanh),
		over(func(p *Builder, s Site) Value { return inDomain(p, oneMinusSquare(p, s.A)) })},
	Softplus: {"Softplus", 1, unary(softplus),
		times(func(p *Builder, s Site) Value { return p.Apply(Sigmoid, s.A) })},
	ELU: {"ELU", 1,
		func(a, _, _, k float32) float32 { return choose(a > 0, a, k*float32(math.Expm1(float64(a)))) },
		eluGrad},
	Max: {"Max", 2,
		func(a, b, _, _ float32) float32 { return max(a, b) },
		func(p *Builder, s Site) Operands { return route(p, s, p.Apply(Greater, s.A, s.B)) }},
	Min: {"Min", 2,
		func(a, b, _, _ float32) float32 { return min(a, b) },
		func(p *Builder, s Site) Operands { return route(p, s, p.Apply(Greater, s.B, s.A)) }},
	Pow: {"Pow", 2,
		func(a, b, _, _ float32) float32 { return float32(math.Pow(float64(a), float64(b))) },
		powGrad},
	Gate: {"Gate", 2, mulGrad, gateGrad},
	GELU: {"GELU", 1,
		func(a, _, _, _ float32) float32 {
			phi := float32(math.Erfc(-float64(a)/math.Sqrt2) / 2)
			return choose(phi == 0, 0, phi*a)
		},
		times(geluSlope)},
	Through: {"Through", 2, func(a, _, _, _ float32) float32 { return a }, throughGrad},

	Round:   {"Round", 1, unary(math.Round), noGrad},
	Floor:   {"Floor", 1, unary(math.Floor), noGrad},
	Greater: {"Greater", 2, func(a, b, _, _ float32) float32 { return choose(a > b, 1, 0) }, noGrad},

	Digamma:     {"Digamma", 1, unary(digamma), nil},
	Select:      {"Select", 3, func(a, b, c, _ float32) float32 { return choose(a != 0, b, c) }, nil},
	MulGrad:     {"MulGrad", 2, mulGrad, nil},
	DivGrad:     {"DivGrad", 2, func(a, b, _, _ float32) float32 { return choose(a == 0, 0, a/b) }, nil},
	TanhGrad:    {"TanhGrad", 2, func(a, b, _, _ float32) float32 { return choose(a == 0, 0, a*(1-float32(b*b))) }, nil},
	SigmoidGrad: {"SigmoidGrad", 2, func(a, b, _, _ float32) float32 { return choose(a == 0, 0, a*b*(1-b)) }, nil},
	Blend:       {"Blend", 2, func(a, b, _, k float32) float32 { return float32(k*a) + float32((1-k)*b) }, nil},
	Adam:        {"Adam", 2, func(a, b, _, k float32) float32 { return a / (float32(math.Sqrt(float64(b))) + k) }, nil},
}

func unary(f func(float64) float64) func(a, b, c, k float32) float32 {
	return func(a, _, _, _ float32) float32 { return float32(f(float64(a))) }
}

func mulGrad(a, b, _, _ float32) float32 { return choose(a == 0, 0, a*b) }

func choose(cond bool, yes, no float32) float32 {
	if cond {
		return yes
	}
	return no
}

// geluSlope is Φ(a) + a·φ(a).
func geluSlope(p *Builder, s Site) Value {
	phi := p.With(Scale, 0.5, p.With(Shift, 1, p.Apply(Erf, p.With(Scale, 1/math.Sqrt2, s.A))))
	density := p.With(Scale, 1/(math.Sqrt2*math.SqrtPi), p.Apply(Exp, p.With(Scale, -0.5, p.Apply(Mul, s.A, s.A))))
	return p.Apply(Add, phi, p.Apply(MulGrad, density, s.A))
}
