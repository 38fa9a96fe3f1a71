package plantest

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// floatDim returns an extent that has the bits of a float.
func (o *oracle) floatDim(s *plan.Step, i int) float64 {
	return float64(math.Float32frombits(uint32(o.dim(s, i))))
}

// column returns column j of an input, or a column of the given value if the input is empty.
func (o *oracle) column(s *plan.Step, input, j int, absent float64) []float64 {
	n := o.dim(s, 0)
	column := slices.Repeat([]float64{absent}, n)
	if o.plan.In(s)[input].Len > 0 {
		for i, v := range o.in(s, input)[j*n:][:n] {
			column[i] = float64(v)
		}
	}
	return column
}

// scores returns the z of column j, and the divisor that made them. It allows an error
// in proportion to their spread, and so none if they are all zero.
func (o *oracle) scores(s *plan.Step, j int) (z []estimate, divisor float64) {
	x := o.column(s, 0, j, 0)
	n := float64(len(x))
	var mean, variance float64
	if s.Func == plan.Centered {
		mean = reduceLine(plan.Sum, x).value / n // exact if all x are equal
	}
	for _, v := range x {
		variance += (v - mean) * (v - mean) / n
	}
	if !finite(variance) {
		variance = math.NaN()
	}
	divisor, z = math.Sqrt(variance+o.floatDim(s, 2)), make([]estimate, len(x))
	for i, v := range x {
		z[i] = estimate{(v - mean) / divisor, elemTolerance * (math.Abs(v-mean) + math.Sqrt(variance)) / divisor}
	}
	return z, divisor
}

// times allows for underflow, of an inexact estimate and of its product.
func (e estimate) times(k float64) estimate {
	const underflow = 2 * math.SmallestNonzeroFloat32
	if e.slack == 0 || k == 0 {
		return exactly(e.value * k)
	}
	return estimate{e.value * k, (e.slack+underflow)*math.Abs(k) + underflow}
}

func (o *oracle) standardize(s *plan.Step) {
	gain, bias := o.column(s, 1, 0, 1), o.column(s, 2, 0, 0)
	for j := range o.dim(s, 1) {
		z, _ := o.scores(s, j)
		for i := range z {
			y := z[i].times(gain[i])
			if y.slack > 0 {
				y.slack += termTolerance * math.Abs(bias[i])
			}
			y.value += bias[i]
			o.store(o.out(s, 0), i+j*len(z), y)
		}
	}
}

func (o *oracle) standardizeGrad(s *plan.Step) {
	gain := o.column(s, 1, 0, 1)
	for j := range o.dim(s, 1) {
		g := o.column(s, 2, j, 0)
		z, divisor := o.scores(s, j)
		if !slices.ContainsFunc(g, func(v float64) bool { return v != 0 }) {
			clear(z)
			divisor = 1
		}
		dx := scoreGrad(s.Func, z, g, gain)
		for i := range z {
			for k, want := range [...]estimate{dx(i).times(1 / divisor), z[i].times(g[i])} {
				if o.plan.Out(s)[k].Len > 0 {
					o.store(o.out(s, k), i+j*len(z), want)
				}
			}
		}
	}
}

// scoreGrad gives h - mean h - z·mean hz for h = g⊙gain, with the second term only if centered.
func scoreGrad(f plan.Func, z []estimate, g, gain []float64) func(i int) estimate {
	n := float64(len(z))
	var mean, along sum
	for i := range z {
		if f == plan.Centered {
			mean = mean.plus(g[i] * gain[i] / n)
		}
		along = along.plus(g[i] * gain[i] * z[i].value / n)
	}
	return func(i int) estimate {
		h := g[i] * gain[i]
		size := math.Abs(h) + mean.size + math.Abs(z[i].value)*along.size
		return estimate{h - mean.value - z[i].value*along.value, tolerance * size}
	}
}
