package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

func (r *runner) runNormalize() {
	const passes = 6
	r.spreadRows(passes*r.passCycles(r.volume(3)), (*worker).normalize)
}

func (w *worker) normalize(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		a := w.axis(row)
		if w.suitsSheet(a) {
			w.addToSheet(row, a, p)
			continue
		}
		fibers, spare := p.across(a.inner*a.outer, 1), w.spareFibers(a, 3)
		for f := fibers.lo; f < fibers.hi; f++ {
			start := a.start(f)
			var in [2]plan.Addr
			for i := range w.in {
				in[i] = a.fiber(w.input(i, row).Plus(start), spare.Plus((i+1)*a.length))
			}
			if out := w.output(row).Plus(start); a.inner == 1 {
				w.normalizeFiber(out, in[0], in[1], a.length)
			} else {
				w.normalizeFiber(spare, in[0], in[1], a.length)
				copyStrided(out, a.inner, spare, 1, a.length)
			}
		}
	}
	w.flushSheet()
}

// normalizeFiber computes one dense fiber, working in its output.
func (t *task) normalizeFiber(out, x, g plan.Addr, n int) {
	switch t.step.Func {
	case plan.Softmax:
		t.apply(elem.Shift, out, x, 0, n, -t.max(x, n))
		t.apply(elem.Exp, out, out, 0, n, 0)
		t.apply(elem.Scale, out, out, 0, n, float32(1/t.sum(out, n)))
	case plan.LogSoftmax:
		largest := t.max(x, n)
		t.apply(elem.Shift, out, x, 0, n, -largest)
		t.apply(elem.Exp, out, out, 0, n, 0)
		logSum := float32(math.Log(t.sum(out, n)))
		// Two shifts, because a large maximum would swallow the logarithm.
		t.apply(elem.Shift, out, x, 0, n, -largest)
		t.apply(elem.Shift, out, out, 0, n, -logSum)
	case plan.SoftmaxGrad:
		total := t.dot(g, x, n)
		if math.IsNaN(total) {
			t.apply(elem.MulGrad, out, g, x, n, 0)
			total = t.sum(out, n)
		}
		t.apply(elem.Shift, out, g, 0, n, -float32(total))
		t.apply(elem.MulGrad, out, out, x, n, 0)
	case plan.Center:
		t.apply(elem.Shift, out, x, 0, n, -*hostmem.At(x))
		t.apply(elem.Shift, out, out, 0, n, -float32(t.sum(out, n)/float64(n)))
	case plan.CumSum:
		cumSum(out, x, n, 1)
	case plan.CumSumBack:
		cumSum(out.Plus(n-1), x.Plus(n-1), n, -1)
	default:
		total := float32(t.sum(g, n))
		if total == 0 {
			move(out, g, n)
			return
		}
		t.apply(elem.Exp, out, x, 0, n, 0)
		t.apply(elem.Scale, out, out, 0, n, total)
		t.apply(elem.Sub, out, g, out, n, 0)
	}
}

// apply runs an operation of one or two operands over any number of floats.
func (t *task) apply(op elem.Op, dst, a, b plan.Addr, n int, k float32) {
	for i := 0; i < n; i += callFloats {
		t.set.Maps[op](dst.Plus(i), a.Plus(i), b.Plus(i), 0, dst.Plus(i), min(callFloats, n-i), k)
	}
}

func (t *task) max(x plan.Addr, n int) float32 {
	largest := float32(math.Inf(-1))
	for i := 0; i < n; i += callFloats {
		largest = max(largest, t.set.Max(x.Plus(i), min(callFloats, n-i)))
	}
	return largest
}
