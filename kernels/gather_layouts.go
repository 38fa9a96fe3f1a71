package kernels

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

func (t *task) source(n, element int) cursor {
	return newCursor(t.plan.Addr(t.in[0], n), t.plan.SourceLayout(t.step, n), element)
}

// gatherLayouts is gather for a step with layouts.
func (w *worker) gatherLayouts(p part) {
	first, from := w.gatherCut(p.slice, p.slices)
	last, to := w.gatherCut(p.slice+1, p.slices)
	for row := first; row <= last && row < w.step.Rows; row++ {
		elements := span{0, w.extent(0, row)}
		if row == first {
			elements.lo = from
		}
		if row == last {
			elements.hi = to
		}
		if elements.len() > 0 && !w.far.has[row] {
			w.gatherLayoutPiece(row, elements)
		}
	}
}

func (w *worker) gatherLayoutPiece(row int, elements span) {
	const tile = 4 * callFloats
	sources := span{w.extent(1, row), w.extent(1, row+1)}
	scratch := w.scratch.reserve(3 * tile)
	sum, partial, term := scratch, scratch.Plus(tile), scratch.Plus(2*tile)
	for i := elements.lo; i < elements.hi; i += tile {
		n, out := min(tile, elements.hi-i), newCursor(w.output(row), w.plan.OutputLayout(w.step, row), i)
		switch {
		case sources.len() == 0:
			clear(hostmem.Floats(sum, n))
		case sources.len() == 1 && w.plan.OutputLayout(w.step, row) == plan.Dense:
			w.readInto(w.source(sources.lo, i), n, out.first.Plus(out.at))
			continue
		case sources.len() == 1:
			out.write(w.read(w.source(sources.lo, i), n, sum), n)
			continue
		}
		for s := sources.lo; s < sources.hi; s += runSources {
			to := sum
			if s > sources.lo {
				to = partial
			}
			w.readInto(w.source(s, i), n, to)
			for k := s + 1; k < min(s+runSources, sources.hi); k++ {
				w.apply(elem.Add, to, to, w.read(w.source(k, i), n, term), n, 0)
			}
			if to != sum {
				w.apply(elem.Add, sum, sum, to, n, 0)
			}
		}
		out.write(sum, n)
	}
}
