package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
)

func (b *naive) floatDim(i int) float64 { return float64(math.Float32frombits(uint32(b.dim(i)))) }

// inOr returns element i of an input that may be empty.
func (b *naive) inOr(input, i int, absent float32) float32 {
	if b.p.In(b.step)[input].Len == 0 {
		return absent
	}
	return b.in(input)[i]
}

// standardize does the column at an offset, with Welford's running moments.
func (b *naive) standardize(start int) {
	x := b.in(0)[start:][:b.dim(0)]
	var mean, squares float64
	for i, v := range x {
		d := float64(v) - mean
		if b.step.Func == plan.Centered {
			mean += d / float64(i+1)
		}
		squares += d * (float64(v) - mean)
	}
	scale := 1/math.Sqrt(squares/float64(len(x))+b.floatDim(2)) + 0*squares
	z := make([]float32, len(x))
	for i, v := range x {
		z[i] = float32((float64(v) - mean) * scale)
	}
	if b.step.Kind == plan.StandardizeGrad {
		b.standardizeGrad(start, z, float32(scale))
		return
	}
	for i, v := range z {
		b.out(0)[start+i] = v*b.inOr(1, i, 1) + b.inOr(2, i, 0)
	}
}

func (b *naive) standardizeGrad(start int, z []float32, scale float32) {
	g, n, unread := b.in(2)[start:], float32(len(z)), true
	var mean, along float32
	for i, v := range z {
		h := g[i] * b.inOr(1, i, 1)
		if b.step.Func == plan.Centered {
			mean += h / n
		}
		along, unread = along+h*v/n, unread && g[i] == 0
	}
	for i, v := range z {
		results := [2]float32{(g[i]*b.inOr(1, i, 1) - mean - v*along) * scale, g[i] * v}
		if unread {
			clear(results[:])
		}
		for k, out := range b.p.Out(b.step) {
			if out.Len > 0 {
				b.out(k)[start+i] = results[k]
			}
		}
	}
}

// leaveResidue is the defect of a mean that is not quite that of equal values.
func (b *naive) leaveResidue() {
	if b.step.Kind == plan.Standardize && b.step.Func == plan.Centered && b.out(0)[0] == 0 {
		b.out(0)[0] = 1e-7
	}
}

// rotate multiplies each pair as a complex number, by an angle that round may spoil.
func (b *naive) rotate(round func(angle float64) float64) {
	half := b.dim(0) / 2
	for pair := range half * b.dim(1) * b.dim(2) {
		i, head := pair%half, pair/half
		angle := round(float64(b.dim(3)+head/b.dim(1)) / math.Pow(b.floatDim(4), float64(i)/float64(half)))
		if b.step.TransA {
			angle = -angle
		}
		x, y := b.in(0)[2*half*head+i:], b.out(0)[2*half*head+i:]
		turned := complex(x[0], x[half]) * complex(float32(math.Cos(angle)), float32(math.Sin(angle)))
		y[0], y[half] = real(turned), imag(turned)
	}
}
