package kernels

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// mapShortRows runs one tile of the first few rows, and returns the next row.
func (w *worker) mapShortRows(rows span) int {
	rows, n := w.shortTile(rows)
	loads, stores := w.program.loads, w.program.stores
	for slot := range loads {
		l := &loads[slot]
		if !l.Scalar && !w.isStrided(l) && w.endToEnd(w.in[l.Operand]) {
			w.slots[slot] = w.element(w.in, l, rows.lo)
		} else {
			w.slots[slot] = w.home(slot)
			w.collect(w.home(slot), l, rows, n)
		}
	}
	for s := range stores {
		if slot := len(loads) + s; w.endToEnd(w.out[stores[s].Operand]) {
			w.slots[slot] = w.element(w.out, &stores[s], rows.lo)
		} else {
			w.slots[slot] = w.home(slot)
		}
	}
	w.runTile(n, 0)
	for s := range stores {
		if !w.endToEnd(w.out[stores[s].Operand]) {
			w.scatter(w.home(len(loads)+s), &stores[s], rows)
		}
	}
	return rows.hi
}

// shortTile returns as many of the first rows as are short and fit in a tile, and
// the number of their elements.
func (t *task) shortTile(rows span) (span, int) {
	if t.dim[0].Constant() {
		width := t.extent(0, 0)
		count := min(rows.len(), t.program.tile/width)
		return span{rows.lo, rows.lo + count}, count * width
	}
	n := 0
	for row := rows.lo; row < rows.hi; row++ {
		width := t.extent(0, row)
		if width >= t.program.longRow || n+width > t.program.tile {
			return span{rows.lo, row}, n
		}
		n += width
	}
	return rows, n
}

// endToEnd reports whether each row of an operand begins where the last ended.
func (t *task) endToEnd(s plan.Seq) bool {
	return !s.Listed && t.dim[0].Constant() && s.Stride == floatBytes*int64(t.extent(0, 0))
}

// collect copies what a load reads in some rows, of n elements in all, into a tile.
func (t *task) collect(tile plan.Addr, l *elem.Access, rows span, n int) {
	p, operand, widths, isStrided := t.plan, t.in[l.Operand], t.dim[0], t.isStrided(l)
	if l.Scalar && operand.Constant() {
		t.fill(tile, n, t.scalar(l, 0))
		return
	}
	for row := rows.lo; row < rows.hi; row++ {
		width := p.Int(widths, row)
		switch {
		case isStrided:
			t.readInto(t.cursor(l, row, 0), width, tile)
		case !l.Scalar:
			move(tile, p.Addr(operand, row).Plus(l.Offset), width)
		case width == 1:
			*hostmem.At(tile) = t.scalar(l, row)
		default:
			t.fill(tile, width, t.scalar(l, row))
		}
		tile = tile.Plus(width)
	}
}

// scatter copies a tile to where a store writes in some rows.
func (t *task) scatter(tile plan.Addr, store *elem.Access, rows span) {
	p, operand, widths := t.plan, t.out[store.Operand], t.dim[0]
	for row := rows.lo; row < rows.hi; row++ {
		width := p.Int(widths, row)
		move(p.Addr(operand, row).Plus(store.Offset), tile, width)
		tile = tile.Plus(width)
	}
}
