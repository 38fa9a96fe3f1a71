package plantest

import (
	"cmp"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// picks visits in order the places of the inner by m by outer tensor of an Index or
// a Scatter, each with its place in the inner by n by outer one, or else -1.
func (o *oracle) picks(s *plan.Step, visit func(picked, source int)) {
	inner, n, m, indices := o.dim(s, 0), o.dim(s, 1), o.dim(s, 2), o.in(s, 1)
	for picked := range inner * m * o.dim(s, 3) {
		i, j, slab := picked%inner, picked/inner%m, picked/inner/m
		t := math.Floor(float64(indices[i*o.dim(s, 4)+j*o.dim(s, 5)+slab*o.dim(s, 6)]))
		if t >= 0 && t < float64(n) {
			visit(picked, i+inner*(int(t)+n*slab))
		} else {
			visit(picked, -1)
		}
	}
}

func (o *oracle) index(s *plan.Step) {
	in, out := o.in(s, 0), o.out(s, 0)
	o.picks(s, func(picked, source int) {
		if source < 0 {
			o.store(out, picked, exactly(0))
		} else {
			o.store(out, picked, exactly(float64(in[source])))
		}
	})
}

// scatter allows no error, since the order of the terms is given.
func (o *oracle) scatter(s *plan.Step) {
	in, out, sums := o.in(s, 0), o.out(s, 0), make([]float32, o.dim(s, 0)*o.dim(s, 1)*o.dim(s, 3))
	o.picks(s, func(picked, source int) {
		if source >= 0 {
			sums[source] += in[picked]
		}
	})
	for i, total := range sums {
		o.store(out, i, exactly(float64(total)))
	}
}

func (o *oracle) topK(s *plan.Step) {
	inner, m := o.dim(s, 0), o.dim(s, 2)
	for nth := range inner * o.dim(s, 3) {
		x, _ := o.line(s, 0, nth)
		order := make([]int, len(x))
		for i := range order {
			order[i] = i
		}
		// Compare puts NaN before all numbers.
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(-x[a], -x[b]) })
		for j, index := range order[:m] {
			o.store(o.out(s, 0), nth%inner+inner*(j+m*(nth/inner)), exactly(float64(index)))
		}
	}
}
