package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
)

func (o *oracle) rotate(s *plan.Step) {
	size, heads, in, out := o.dim(s, 0), o.dim(s, 1), o.in(s, 0), o.out(s, 0)
	for j := range o.dim(s, 2) {
		for i := range size / 2 {
			sin, cos := math.Sincos(float64(o.dim(s, 3)+j) * math.Pow(o.floatDim(s, 4), -2*float64(i)/float64(size)))
			if s.TransA {
				sin = -sin
			}
			for head := range heads {
				first := i + size*(head+heads*j)
				second := first + size/2
				a, b := float64(in[first]), float64(in[second])
				slack := termTolerance * (math.Abs(a) + math.Abs(b))
				o.store(out, first, estimate{a*cos - b*sin, slack})
				o.store(out, second, estimate{b*cos + a*sin, slack})
			}
		}
	}
}
