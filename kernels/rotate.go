package kernels

import (
	"github.com/shoal-ml/shoal/internal/hostmem"
)

func (r *runner) runRotate() {
	const passes = 6
	r.spreadRows(passes*r.passCycles(r.volume(3)), (*worker).rotate)
}

func (w *worker) rotate(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		size, columns, first := w.extent(0, row), p.across(w.extent(2, row), 1), w.extent(3, row)
		n, table := size*w.extent(1, row), w.rotary.table(size, w.floatExtent(4, row))
		for j := columns.lo; j < columns.hi; j++ {
			x, y := hostmem.Floats(w.input(0, row).Plus(j*n), n), hostmem.Floats(w.output(row).Plus(j*n), n)
			turns := table.at(first + j)
			for head := 0; head < n; head += size {
				a, b := head, head+size/2
				if w.step.TransA {
					a, b = b, a // a turn from b to a is one back from a to b
				}
				turnPairs(y[a:], y[b:], x[a:], x[b:], turns)
			}
		}
	}
}

// turn is the cosine and the sine of an angle.
type turn struct{ cos, sin float32 }

// turnPairs is plain Go, since half a head is too short to repay calls of vector kernels.
func turnPairs(toA, toB, a, b []float32, turns []turn) {
	toA, toB, a, b = toA[:len(turns)], toB[:len(turns)], a[:len(turns)], b[:len(turns)]
	for i, t := range turns {
		toA[i], toB[i] = a[i]*t.cos-b[i]*t.sin, b[i]*t.cos+a[i]*t.sin
	}
}
