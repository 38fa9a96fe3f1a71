package kernels

import (
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

func (r *runner) runMatMul() {
	const callsPerRow = 8
	r.spreadRows(r.step.Rows*callsPerRow*rowCycles+r.volume(3)/r.set.Lanes, (*worker).matMul)
}

func (w *worker) matMul(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		depth := w.extent(2, row)
		a := pitched(w.input(0, row), w.extent(3, row), w.extent(0, row), depth, !w.step.TransA)
		b := pitched(w.input(1, row), w.extent(4, row), w.extent(1, row), depth, w.step.TransB)
		if suitsDots(&a, &b) {
			w.dotRows(w.output(row), &a, &b, p.across(a.size, lineFloats))
			continue
		}
		rows, cols := span{0, a.size}, span{0, b.size}
		if a.size > b.size {
			rows = p.across(a.size, w.set.PanelRows)
		} else {
			cols = p.across(b.size, simd.TileCols)
		}
		for j := cols.lo; j < cols.hi; j += outerCols {
			w.multiply(w.output(row), &a, &b, rows, span{j, min(j+outerCols, cols.hi)}, false)
		}
	}
}

// suitsDots reports whether the left operand would need a transpose that too few columns
// are there to repay, as when a table scores one vector.
func suitsDots(a, b *operand) bool {
	const maxCols, termsPerCol = 8, 32
	return !a.perTerm && !b.perTerm && b.size <= maxCols && a.depth >= termsPerCol*b.size
}

// dotRows computes some rows of c = a·b as dot products, for a few rows of a at a time.
func (w *worker) dotRows(c plan.Addr, a, b *operand, rows span) {
	const blockRows = 8
	pitch := int(a.vectors.Stride) / floatBytes
	for lo := rows.lo; lo < rows.hi; lo += blockRows {
		n := min(blockRows, rows.hi-lo)
		for j := range b.size {
			to := c.Plus(j*a.size + lo)
			clear(hostmem.Floats(to, n))
			for i := range a.stretches() {
				terms := a.stretch(i)
				x, from := w.plan.Addr(b.vectors, j).Plus(terms.lo), w.plan.Addr(a.vectors, lo).Plus(terms.lo)
				w.set.Dots(to, x, from, pitch, terms.len(), n, blockRows*pitch)
			}
		}
	}
}
