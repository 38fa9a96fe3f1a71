package kernels

import "github.com/shoal-ml/shoal/kernels/internal/simd"

func (r *runner) runMatMul() {
	const callsPerRow = 8
	r.spreadRows(r.step.Rows*callsPerRow*rowCycles+r.volume(3)/r.set.Lanes, (*worker).matMul)
}

func (w *worker) matMul(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		depth := w.extent(2, row)
		a := pitched(w.input(0, row), w.extent(3, row), w.extent(0, row), depth, !w.step.TransA)
		b := pitched(w.input(1, row), w.extent(4, row), w.extent(1, row), depth, w.step.TransB)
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
