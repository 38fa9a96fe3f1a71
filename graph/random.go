package graph

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// uniform draws a tensor from [0, 1), in multiples of 2⁻²⁴.
func (g *Graph) uniform(s shape.Shape) Expr {
	attr := uint32(len(g.tape.Attrs))
	g.tape.Attrs = append(g.tape.Attrs, g.nextKey())
	return g.addShaped(tape.Uniform, 0, attr, s, noArg, noArg)
}

// exponential draws from the exponential distribution of mean 1, and never gives 0.
func (g *Graph) exponential(s shape.Shape) Expr {
	u := g.uniform(s)
	return Max(u, u.filled(0x1p-25)).Log().Neg()
}

// RandomUniform draws each element from the range low to high. Like the other
// random operations, it draws anew at every call; see Seed.
func (g *Graph) RandomUniform(s Shape, low, high float32) Expr {
	if !g.isFinite("lower end", low) || !g.inRange("upper end", high, low, math.MaxFloat32) || !g.isFinite("width", high-low) {
		return g.invalid()
	}
	return g.uniform(s.s).Scale(high - low).Shift(low)
}

// RandomNormal draws each element from a normal distribution.
func (g *Graph) RandomNormal(s Shape, mean, std float32) Expr {
	if !g.isFinite("mean", mean) || !g.inRange("deviation", std, 0, math.MaxFloat32) {
		return g.invalid()
	}
	radius, angle := g.exponential(s.s).Scale(2).Sqrt(), g.uniform(s.s).Scale(2*math.Pi) // Box and Muller, 1958
	return radius.Mul(angle.Cos()).Scale(std).Shift(mean)
}

// RandomBernoulli makes each element scale with probability p, and else 0.
func (g *Graph) RandomBernoulli(s Shape, p, scale float32) Expr {
	if !g.inRange("probability", p, 0, 1) {
		return g.invalid()
	}
	u := g.uniform(s.s)
	return u.filled(scale).gated(u.below(p))
}

// RandomGumbel draws each element from a Gumbel distribution.
func (g *Graph) RandomGumbel(s Shape, location, scale float32) Expr {
	if !g.isFinite("location", location) || !g.inRange("scale", scale, 0, math.MaxFloat32) {
		return g.invalid()
	}
	return g.exponential(s.s).Log().Scale(-scale).Shift(location)
}

// Noise adds normal noise of mean 0. It returns x while the graph's dropout is off.
func (x Expr) Noise(std float32) Expr {
	if !valid(x) || !x.g.inRange("deviation", std, 0, math.MaxFloat32) {
		return failed(x)
	}
	if !x.g.dropout {
		return x
	}
	return x.Add(x.g.RandomNormal(x.Shape(), 0, std))
}

// Dropout sets each element to zero with probability p, and divides the others by
// 1 − p. Every call draws a new mask. It returns x while the graph's dropout is off.
//
// The mask is the same all along any axes that are named: x.Dropout(p, 1) drops
// whole rows of a matrix.
func (x Expr) Dropout(p float32, sharedAxes ...int) Expr {
	if len(sharedAxes) == 0 {
		return x.drop(p, x.Shape().s)
	}
	mask, ok := x.collapsed(sharedAxes)
	if !ok {
		return failed(x)
	}
	return x.drop(p, mask)
}

// DropoutBatch is Dropout of whole elements of the minibatch.
func (x Expr) DropoutBatch(p float32) Expr { return x.drop(p, shape.Of().Batched(x.Shape().Batch())) }

// DropoutBlock is Dropout of all of x at once.
func (x Expr) DropoutBlock(p float32) Expr { return x.drop(p, shape.Of()) }

func (x Expr) drop(p float32, mask shape.Shape) Expr {
	if !valid(x) || !x.g.inRange("probability", p, 0, 1) {
		return failed(x)
	}
	if p == 0 || !x.g.dropout {
		return x
	}
	return x.binary(elem.Drop, p, x.g.uniform(mask))
}
