package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// axis is a row of Reduce or Normalize: inner·outer fibers of the given length,
// whose elements are inner floats apart.
type axis struct{ inner, length, outer int }

func (t *task) axis(row int) axis { return axis{t.extent(0, row), t.extent(1, row), t.extent(2, row)} }

// start returns the offset of a fiber's first element.
func (a axis) start(fiber int) int {
	if a.inner == 1 {
		return fiber * a.length
	}
	return fiber/a.inner*a.inner*a.length + fiber%a.inner
}

// fiber returns the address of a dense copy of a fiber: spare, unless the fiber
// is dense already.
func (a axis) fiber(first, spare plan.Addr) plan.Addr {
	if a.inner == 1 {
		return first
	}
	copyStrided(spare, 1, first, a.inner, a.length)
	return spare
}

// spareFibers returns room for n fibers, end to end, if they are not dense.
func (w *worker) spareFibers(a axis, n int) plan.Addr {
	if a.inner == 1 {
		return 0
	}
	return w.scratch.reserve(n * a.length)
}

func (r *runner) runReduce() {
	passes := 1
	if r.step.Func == plan.LogSumExp {
		passes = 5
	}
	r.spreadRows(passes*r.passCycles(r.volume(3)), (*worker).reduce)
}

func (w *worker) reduce(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		a, in, out := w.axis(row), w.input(0, row), w.output(row)
		if w.step.Func == plan.Sum && a.inner > 1 {
			w.sumSlabs(out, in, a, p)
			continue
		}
		if w.suitsSheet(a) {
			w.addToSheet(row, a, p)
			continue
		}
		fibers, spare := p.across(a.inner*a.outer, 1), w.spareFibers(a, 1)
		for f := fibers.lo; f < fibers.hi; f++ {
			*hostmem.At(out.Plus(f)) = w.reduceFiber(a.fiber(in.Plus(a.start(f)), spare), a.length)
		}
	}
	w.flushSheet()
}

// sumSlabs sums neighbouring fibers together, as the lanes of vectors.
func (w *worker) sumSlabs(out, in plan.Addr, a axis, p part) {
	slabs, elements := span{0, a.outer}, span{0, a.inner}
	if a.outer >= p.slices {
		slabs = p.across(a.outer, 1)
	} else {
		elements = p.across(a.inner, lineFloats)
	}
	for s := slabs.lo; s < slabs.hi; s++ {
		from := plan.Spaced(in.Plus(s*a.inner*a.length), a.inner, a.length)
		w.sumRows(out.Plus(s*a.inner), from, span{0, a.length}, elements)
	}
}

func (w *worker) reduceFiber(x plan.Addr, n int) float32 {
	switch w.step.Func {
	case plan.Sum:
		return float32(w.sum(x, n))
	case plan.SumSquares:
		return float32(w.dot(x, x, n))
	case plan.Norm:
		return w.norm(x, n)
	case plan.LogSumExp:
		return w.logSumExp(x, n)
	default:
		at := w.argMax(x, n)
		if w.step.Func == plan.ArgMax || *hostmem.At(x.Plus(at)) >= -math.MaxFloat32 {
			return float32(at)
		}
		return float32(math.NaN())
	}
}

// norm squares in float64 if float32 has overflowed, or may have underflowed.
func (t *task) norm(x plan.Addr, n int) float32 {
	const leastSafe = 0x1p-70 // far above 2³¹ denormal squares
	total := t.dot(x, x, n)
	if total < leastSafe || math.IsInf(total, 1) {
		total = 0
		for _, v := range hostmem.Floats(x, n) {
			total += float64(v) * float64(v)
		}
	}
	return float32(math.Sqrt(total))
}

// sum adds up short runs in float32, and their totals in float64.
func (t *task) sum(x plan.Addr, n int) (total float64) {
	for i := 0; i < n; i += callFloats {
		total += float64(t.set.Sum(x.Plus(i), min(callFloats, n-i)))
	}
	return total
}

// dot is as accurate as sum.
func (t *task) dot(x, y plan.Addr, n int) (total float64) {
	for i := 0; i < n; i += callFloats {
		total += float64(t.set.Dot(x.Plus(i), y.Plus(i), min(callFloats, n-i)))
	}
	return total
}

// argMax returns the index of the first NaN, or else of the first largest number. It looks
// closely only at the pieces that have either, which a NaN shows by making the squares NaN.
func (t *task) argMax(x plan.Addr, n int) (at int) {
	const pieceFloats = 256
	all := hostmem.Floats(x, n)
	best := all[0]
	for lo := 0; lo < n; lo += pieceFloats {
		first, size := x.Plus(lo), min(pieceFloats, n-lo)
		if lo > 0 && t.set.Max(first, size) <= best && !math.IsNaN(float64(t.set.Dot(first, first, size))) {
			continue
		}
		for i, v := range all[lo : lo+size] {
			if math.IsNaN(float64(v)) {
				return lo + i
			}
			if v > best {
				at, best = lo+i, v
			}
		}
	}
	return at
}
