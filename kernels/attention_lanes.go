package kernels

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// columns is evenly spaced vectors of size floats.
type columns struct {
	first       plan.Addr
	size, pitch int
}

func (c columns) at(i int) plan.Addr { return c.first.Plus(i * c.pitch) }

func (c columns) from(i int) columns { return columns{c.at(i), c.size, c.pitch} }

// lanes is arithmetic on planes in which each query has a lane of every line. A plane is thus
// a panel of a product, whose other factor, the keys or the values, is read where it lies; and a
// softmax never looks across a vector. What happens in a lane does not depend on the others.
//
// A lone query would waste most of a vector, so its planes have a height of 1 and are dense.
type lanes struct {
	*worker
	height int        // the floats in a line: 1, or whole vectors up to a panel
	used   int        // the lanes that hold a query
	spare  plan.Addr  // runFloats for any method to use
	soon   prefetches // for the products to fetch meanwhile
}

// toLanes puts a column into each lane of a plane.
func (l *lanes) toLanes(plane plan.Addr, c columns) {
	if l.height == 1 {
		move(plane, c.first, c.size)
		return
	}
	l.transposeToPanel(plane, c, l.used)
}

// transposeToPanel makes n columns the rows of a panel.
func (t *task) transposeToPanel(panel plan.Addr, c columns, n int) {
	height := t.set.Padded(n)
	if n < height { // what was left there could be denormal, and slow
		clear(hostmem.Floats(panel, height*c.size))
	}
	t.transpose(panel, height, c.first, c.pitch, n, c.size)
}

// fromLanes is the inverse of toLanes.
func (l *lanes) fromLanes(c columns, plane plan.Addr) {
	if l.height == 1 {
		move(c.first, plane, c.size)
		return
	}
	l.transpose(c.first, c.pitch, plane, l.height, c.size, l.used)
}

func (l *lanes) onLines(op elem.Op, dst, a, b plan.Addr, lines int) {
	l.set.Maps[op](dst, a, b, 0, dst, lines*l.height, 0)
}

// eachLine combines every line of a plane, in place, with one other line. It does so
// with a band of copies of that, since a call for each line would cost more than its work.
func (l *lanes) eachLine(op elem.Op, plane plan.Addr, lines int, line plan.Addr) {
	const bandFloats = 512
	band := min(lines, bandFloats/l.height)
	if l.height == 1 {
		l.apply(elem.Const, l.spare, 0, 0, band, *hostmem.At(line))
	} else {
		l.set.Pack(l.spare, l.height, spaced(&l.sources, line, 0, band), 0, l.height)
	}
	for i := 0; i < lines; i += band {
		at := plane.Plus(i * l.height)
		l.set.Maps[op](at, at, l.spare, 0, at, min(band, lines-i)*l.height, 0)
	}
}

// fold returns a line, in spare, with the sum or the maximum of a plane's lines.
func (l *lanes) fold(op elem.Op, plane plan.Addr, lines int) plan.Addr {
	switch {
	case l.height == 1 && op == elem.Max:
		*hostmem.At(l.spare) = l.set.Max(plane, lines)
	case l.height == 1:
		*hostmem.At(l.spare) = l.set.Sum(plane, lines)
	case op == elem.Max:
		l.largestLine(l.spare, plane, lines, l.height)
	default:
		l.set.AddRows(l.spare, spaced(&l.sources, plane, l.height, lines), l.height, 0)
	}
	return l.spare
}

// dots sets, or adds to, line i of dst the dot product of each lane of a plane with column i of n.
func (l *lanes) dots(dst, plane plan.Addr, c columns, n int, add bool) {
	if l.height > 1 {
		l.multiplyPanel(columns{dst, l.height, l.height}, plane, c, 1, n, add)
		return
	}
	if !add {
		clear(hostmem.Floats(dst, n))
	}
	l.set.Dots(dst, plane, c.first, c.pitch, c.size, n, 0)
}

// weigh sets, or adds to, each lane of dst the sum of n columns, weighted by that lane of a plane.
func (l *lanes) weigh(dst, plane plan.Addr, c columns, n int, add bool) {
	if l.height > 1 {
		l.multiplyPanel(columns{dst, l.height, l.height}, plane, columns{c.first, n, 1}, c.pitch, c.size, add)
		return
	}
	if !add {
		clear(hostmem.Floats(dst, c.size))
	}
	l.set.Weigh(dst, plane, c.first, c.pitch, c.size, n, 0)
}

// weighToColumns is weigh with a column of dst for each lane. It has to pack the n columns.
func (l *lanes) weighToColumns(dst columns, plane plan.Addr, c columns, n int, add bool) {
	panel, sources := l.panel.reserve(l.set.PanelRows*runKeys), spaced(&l.sources, c.first, c.pitch, n)
	for row := 0; row < c.size; row += l.set.PanelRows {
		rows := l.panelAt(row, c.size).len()
		l.set.Pack(panel, l.set.Padded(rows), sources, row, rows)
		l.multiplyPanel(columns{dst.first.Plus(row), rows, dst.pitch}, panel, columns{plane, n, 1}, l.height, l.used, add)
	}
}

// packColumns lays a column for each lane out as the panels that addOuter takes.
func (l *lanes) packColumns(panels plan.Addr, c columns) {
	sources := spaced(&l.sources, c.first, c.pitch, l.used)
	for row := 0; row < c.size; row += l.set.PanelRows {
		rows := l.panelAt(row, c.size).len()
		l.set.Pack(panels.Plus(row*l.used), l.set.Padded(rows), sources, row, rows)
	}
}

// clearColumn zeroes one of the columns that packColumns packed.
func (l *lanes) clearColumn(panels plan.Addr, size, lane int) {
	for row := 0; row < size; row += l.set.PanelRows {
		height := l.set.Padded(l.panelAt(row, size).len())
		clear(hostmem.Floats(panels.Plus(row*l.used+lane*height), height))
	}
}

// addOuter adds to column i of n the packed columns, weighted by line i of a plane.
func (l *lanes) addOuter(dst columns, panels, plane plan.Addr, n int) {
	for row := 0; row < dst.size; row += l.set.PanelRows {
		rows := columns{dst.first.Plus(row), l.panelAt(row, dst.size).len(), dst.pitch}
		l.multiplyPanel(rows, panels.Plus(row*l.used), columns{plane, l.used, l.height}, 1, n, true)
	}
}

// multiplyPanel sets, or adds to, n columns of c the product of a panel with those
// of b, whose elements are step apart.
func (l *lanes) multiplyPanel(c columns, panel plan.Addr, b columns, step, n int, add bool) {
	tiles := ceilDiv(n, simd.TileCols)
	spaced(&l.columns, b.first, b.pitch, n)
	l.block = simd.Block{A: panel, BStep: step, CStep: c.pitch, Rows: c.size, Depth: b.size, Accumulate: add, Ahead: panel}
	l.soon.handTo(&l.block, tiles)
	l.multiplySelected(c.first, tiles)
}

// spaced fills a table with n addresses that lie step floats apart.
func spaced(table *[]plan.Addr, first plan.Addr, step, n int) []plan.Addr {
	addrs := resize(table, n)
	for i := range addrs {
		addrs[i], first = first, first.Plus(step)
	}
	return addrs
}
