package kernels

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// A row of a large matrix has each element on another page. Such rows of a Gather go side by
// side, a few elements at a time, so that the matrix passes through the cache once.
const farFloats, farBand = 1024, 8

// farRow is a row of a Gather, or one of its sources, whose elements are evenly spaced.
type farRow struct {
	first       plan.Addr
	step, count int32 // count is that of a row's sources, which follow it
	size        int32
}

func (t *task) source(n, element int) cursor {
	return newCursor(t.plan.Addr(t.in[0], n), t.plan.SourceLayout(t.step, n), element)
}

// gatherLayouts is gather for a step with layouts.
func (w *worker) gatherLayouts(p part) {
	w.far = w.far[:0]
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
		if elements.len() > 0 && !w.addFar(row, elements) {
			w.gatherLayoutPiece(row, elements)
		}
	}
	w.gatherFar()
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

// addFar puts off a piece of a row, if the row is far. It adds in the same order either way.
func (w *worker) addFar(row int, elements span) bool {
	sources, before := span{w.extent(1, row), w.extent(1, row+1)}, len(w.far)
	isFar, isEven := false, sources.len() <= runSources
	add := func(c cursor) {
		isFar, isEven = isFar || c.step >= farFloats, isEven && elements.len() <= c.run-c.at
		w.far = append(w.far, farRow{c.first.Plus(c.at * c.step), int32(c.step), int32(sources.len()), int32(elements.len())})
	}
	add(newCursor(w.output(row), w.plan.OutputLayout(w.step, row), elements.lo))
	for s := sources.lo; s < sources.hi && isEven; s++ {
		add(w.source(s, elements.lo))
	}
	if !isFar || !isEven {
		w.far = w.far[:before]
	}
	return isFar && isEven
}

func (w *worker) gatherFar() {
	for i := 0; len(w.far) > 0; i += farBand {
		rest := w.far[:0]
		for rows := w.far; len(rows) > 0; {
			out, all := &rows[0], rows[:1+rows[0].count]
			sumFar(out, all[1:], i, min(farBand, int(out.size)-i))
			if rows = rows[len(all):]; i+farBand >= int(out.size) {
				continue
			}
			if rest = rest[:len(rest)+len(all)]; &rest[len(rest)-len(all)] != out {
				copy(rest[len(rest)-len(all):], all)
			}
		}
		w.far = rest
	}
}

func sumFar(out *farRow, sources []farRow, first, n int) {
	var sums [farBand]float32
	for k, s := range sources {
		from := s.first.Plus(first * int(s.step))
		for i := range sums[:n] {
			if x := *hostmem.At(from.Plus(i * int(s.step))); k == 0 {
				sums[i] = x
			} else {
				sums[i] += x
			}
		}
	}
	for i, sum := range sums[:n] {
		*hostmem.At(out.first.Plus((first + i) * int(out.step))) = sum
	}
}
