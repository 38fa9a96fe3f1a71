package kernels

import "github.com/shoal-ml/shoal/kernels/internal/simd"

const (
	// blockCols is the most columns that meet a weight's panels at once.
	blockCols = 16 * simd.TileCols
	// smallWeight is the most floats of which every thread can keep all in its cache.
	smallWeight = 1 << 16
)

func (r *runner) runProduct() {
	backwards := r.packWeight()
	a, cols, threads := &r.weight, r.step.Rows, len(r.workers)
	panels, blocks := ceilDiv(a.size, r.set.PanelRows), ceilDiv(cols, blockCols)
	if blocks >= 2*threads {
		// A thread takes whole columns, as it does in the steps before and after. Narrower
		// blocks even out the threads' shares, and cost nothing if the weight stays in the cache.
		if a.size*a.depth <= smallWeight {
			blocks *= 2
		}
		r.spread(grid{rows: panels, bands: 1, slices: ceilDiv(blocks, threads) * threads}, (*worker).product)
		return
	}
	// A thread takes a band of the weight's panels, which then stays in its cache from
	// one step of a recurrence to the next. In case they do not all fit, each step
	// starts with the panels that the one before ended with.
	parts := r.parts(r.multiplyCycles(a.size, cols, a.depth))
	bands := min(panels, max(parts/blocks, min(parts, threads)))
	slices := max(blocks, min(parts/bands, ceilDiv(cols, simd.TileCols)))
	g := grid{rows: panels, bands: bands, slices: slices, share: ceilDiv(bands*slices, threads)}
	g.reverse = backwards && blocks == 1 && bands*slices%threads == 0
	r.spread(g, (*worker).product)
}

func (w *worker) product(p part) {
	a := &w.weight
	b := operand{vectors: w.in[0], size: w.step.Rows, depth: a.depth, cached: p.again}
	if p.slice+1 < p.slices && !b.cached { // the thread's likely next part
		w.later = w.appendLines(w.later, &b, piece(b.size, simd.TileCols, p.slice+1, p.slices), a.stretch(0))
	}
	w.multiply(w.output(0), a, &b, w.panelRows(p.rows, a.size), p.across(b.size, simd.TileCols), false)
}

// panelRows returns the rows of some panels of a matrix.
func (t *task) panelRows(panels span, rows int) span {
	return span{panels.lo * t.set.PanelRows, min(panels.hi*t.set.PanelRows, rows)}
}
