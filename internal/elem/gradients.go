package elem

import "math"

func noGrad(*Builder, Site) Operands { return Operands{} }

// times returns the rule of a unary operation with the given slope.
func times(slope func(*Builder, Site) Value) func(*Builder, Site) Operands {
	return func(p *Builder, s Site) Operands { return Operands{p.Apply(MulGrad, s.G, slope(p, s))} }
}

// over returns the rule of a unary operation whose slope is 1/run.
func over(run func(*Builder, Site) Value) func(*Builder, Site) Operands {
	return func(p *Builder, s Site) Operands { return Operands{p.Apply(DivGrad, s.G, run(p, s))} }
}

// inDomain is for a run that is negative where the operation is NaN. The slope there is infinite.
func inDomain(p *Builder, run Value) Value { return p.Apply(ReLU, run) }

// scaled returns the gradient g times k.
func scaled(p *Builder, g Value, k float32) Value {
	if math.Abs(float64(k)) <= math.MaxFloat32 {
		return p.With(Scale, k, g)
	}
	return p.Apply(MulGrad, g, p.With(Const, k))
}

func onePlusSquare(p *Builder, x Value) Value { return p.With(Shift, 1, p.Apply(Mul, x, x)) }

// oneMinusSquare is (1-x)(1+x), which keeps its precision near ±1.
func oneMinusSquare(p *Builder, x Value) Value {
	return p.Apply(Mul, p.With(Shift, 1, p.Apply(Neg, x)), p.With(Shift, 1, x))
}

// where selects rather than multiplies, so that its zeros are exact even if x is
// not finite.
func where(p *Builder, cond, x Value) Value { return p.Apply(Select, cond, x, p.With(Const, 0)) }

// route gives the gradient to the first operand where it wins or is NaN, and elsewhere
// to the second.
func route(p *Builder, s Site, wins Value) Operands {
	first := p.Apply(Max, wins, p.Apply(Min, s.A, wins)) // wins, or NaN
	return Operands{where(p, first, s.G), p.Apply(Select, first, p.With(Const, 0), s.G)}
}

func positive(p *Builder, x Value) Value { return p.Apply(Greater, x, p.With(Const, 0)) }

func absGrad(p *Builder, s Site) Operands {
	return Operands{where(p, s.A, p.Apply(Select, positive(p, s.A), s.G, p.Apply(Neg, s.G)))}
}

func eluGrad(p *Builder, s Site) Operands {
	left := p.Apply(MulGrad, s.G, p.With(Scale, s.K, p.Apply(Exp, s.A)))
	return Operands{p.Apply(Select, positive(p, s.A), s.G, left)}
}

// powGrad gives zeros where its formulas would multiply zero by an infinity.
func powGrad(p *Builder, s Site) Operands {
	huge := p.Apply(Greater, p.Apply(Abs, s.B), p.With(Const, 1<<24-1)) // b - 1 would round
	lower := p.Apply(Select, huge, p.Apply(DivGrad, s.Y, s.A), p.Apply(Pow, s.A, p.With(Shift, -1, s.B)))
	byBase := p.Apply(MulGrad, lower, s.B)
	byExponent := p.Apply(MulGrad, s.Y, p.Apply(Log, s.A))
	return Operands{where(p, s.B, p.Apply(MulGrad, s.G, byBase)), where(p, s.A, p.Apply(MulGrad, s.G, byExponent))}
}

// gateGrad gives nothing to a gate that is saturated, whose own slope of zero would
// make NaN of an infinite gradient.
func gateGrad(p *Builder, s Site) Operands {
	unsaturated := p.Apply(TanhGrad, s.A, s.A) // a·(1 - a²)
	return Operands{where(p, unsaturated, p.Apply(MulGrad, s.G, s.B)), p.Apply(MulGrad, s.G, s.A)}
}

func throughGrad(p *Builder, s Site) Operands {
	switch s.K {
	case 0:
		return Operands{}
	case 1:
		return Operands{None, s.G}
	default:
		return Operands{None, scaled(p, s.G, s.K)}
	}
}
