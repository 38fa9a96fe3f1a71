package plantest

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// The error allowed in a result.
const (
	tolerance     = 5e-5 // times 1 + |result|
	termTolerance = 1e-6 // a sum also gets this, times the sum of its terms' sizes
	elemTolerance = 2e-6 // times 1 + |result|, for one element-wise operation
)

// estimate is a correct result, and how far from it a backend may be.
type estimate struct{ value, slack float64 }

func exactly(v float64) estimate { return estimate{value: v} }

func roughly(v float64) estimate { return estimate{v, tolerance * (1 + math.Abs(v))} }

// unknown is a result that rounding could turn into anything.
var unknown = estimate{slack: math.Inf(1)}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (e estimate) admits(got float32) bool {
	switch v := float64(got); {
	case e == unknown:
		return true
	case math.IsNaN(e.value):
		return math.IsNaN(v) && !sameBits(got, poison)
	case math.IsInf(e.value, 0):
		return v == e.value
	default:
		return math.Abs(v-e.value) <= e.slack
	}
}

// sum adds terms and keeps track of their sizes.
type sum struct{ value, size float64 }

func (s sum) plus(term float64) sum { return sum{s.value + term, s.size + math.Abs(term)} }

func (s sum) estimate() estimate {
	e := roughly(s.value)
	e.slack += termTolerance * s.size
	return e
}

// oracle replays a plan. Wherever the backend's result is admissible the oracle
// adopts it, so each step is judged on the inputs that it really had, and
// errors do not build up along a chain.
type oracle struct {
	plan     *plan.Plan
	base     plan.Addr
	mem, got []float32

	step, row int
	faults    map[int]fault // by index in mem; a later write to the place clears one
}

type fault struct {
	step, row, element int
	want               estimate
}

// judge reports whether a plan can turn the memory before into the memory after. It
// overwrites the first.
func judge(p *plan.Plan, base plan.Addr, before, after []float32) error {
	o := &oracle{plan: p, base: base, mem: before, got: after, faults: map[int]fault{}}
	for _, up := range p.Uploads {
		copy(o.from(up.Addr), up.Host)
	}
	for o.step = range p.Steps {
		o.replay(&p.Steps[o.step])
	}
	if len(o.faults) > 0 {
		return o.firstFault()
	}
	if i := firstDifference(o.mem, after); i >= 0 {
		return fmt.Errorf("%v is no step's output, but changed from %g to %g", base.Plus(i), o.mem[i], after[i])
	}
	for i, down := range p.Downloads {
		if !slices.EqualFunc(down.Host, o.from(down.Addr)[:len(down.Host)], sameBits) {
			return fmt.Errorf("download %d, of %d floats, differs from the device's memory", i, len(down.Host))
		}
	}
	return nil
}

// from returns the memory from an address on.
func (o *oracle) from(addr plan.Addr) []float32 { return o.mem[(addr-o.base)/4:] }

// store judges element i of an output.
func (o *oracle) store(out plan.Addr, i int, want estimate) {
	at := int(out-o.base)/4 + i
	if want.admits(o.got[at]) {
		o.mem[at] = o.got[at]
		if len(o.faults) > 0 {
			delete(o.faults, at)
		}
		return
	}
	o.mem[at] = float32(want.value)
	o.faults[at] = fault{o.step, o.row, i, want}
}

func (o *oracle) firstFault() error {
	at := slices.MinFunc(slices.Sorted(maps.Keys(o.faults)), func(a, b int) int {
		return o.faults[a].step - o.faults[b].step
	})
	f, got := o.faults[at], fmt.Sprint(o.got[at])
	if sameBits(o.got[at], poison) {
		got = "the poison"
	}
	return fmt.Errorf("%d wrong results; step %d, row %d, element %d is %s, want %.9g ± %.2g\n%s",
		len(o.faults), f.step, f.row, f.element, got, f.want.value, f.want.slack,
		o.plan.Describe(&o.plan.Steps[f.step]))
}
