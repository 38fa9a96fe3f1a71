package kernels

import (
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// All three matrix products are cut up in the same way. The left operand is
// packed into panels of a few vectors' height. A stretch of one panel stays close
// to the core while it meets a block of the right operand's columns, which stays
// in the L2 cache while it meets every panel.
const (
	// weightDepth is the most terms in a stretch of a panel that was packed
	// beforehand, which streams from the L2 cache.
	weightDepth = 512
	// freshDepth is the same for one that is packed just before use, when the block is
	// a copy too. Each stretch costs a pass over the result.
	freshDepth = 256
)

// operand is a factor of a product, as the addresses of its dense vectors.
type operand struct {
	vectors plan.Seq
	// perTerm says that there is a vector for each term of the sums: a column of a
	// left operand or a row of a right one. Otherwise each vector runs through the
	// terms, and those of a left operand are evenly spaced.
	perTerm bool
	// size is the rows of a left operand or the columns of a right one.
	size, depth int
	// panels is the packed copy of a left operand, or 0 if there is none.
	panels plan.Addr
	// cached says that the thread has just read a right operand, which is then not prefetched.
	cached bool
}

// pitched returns a matrix whose columns lie a pitch apart as an operand.
func pitched(a plan.Addr, pitch, size, depth int, perTerm bool) operand {
	if perTerm {
		return operand{vectors: plan.Spaced(a, pitch, depth), perTerm: true, size: size, depth: depth}
	}
	return operand{vectors: plan.Spaced(a, pitch, size), size: size, depth: depth}
}

// dense is pitched for columns that lie end to end.
func dense(a plan.Addr, size, depth int, perTerm bool) operand {
	if perTerm {
		return pitched(a, size, size, depth, true)
	}
	return pitched(a, depth, size, depth, false)
}

// stretches returns the number of pieces in which sums are taken. It decides how
// they round, so it does not depend on how the product is divided among threads.
func (o *operand) stretches() int {
	if o.panels != 0 {
		return ceilDiv(o.depth, weightDepth)
	}
	return ceilDiv(o.depth, freshDepth)
}

func (o *operand) stretch(i int) span { return piece(o.depth, lineFloats, i, o.stretches()) }

// panelAt returns the rows of the panel that starts at a row.
func (t *task) panelAt(row, end int) span { return span{row, min(row+t.set.PanelRows, end)} }

// multiplyCycles estimates a product. A narrow one waits for the left operand.
func (t *task) multiplyCycles(rows, cols, depth int) int {
	const minCols = 4
	return t.set.Padded(rows) / t.set.Lanes * depth * max(cols, minCols) / 2
}

// packPanel copies some terms of a panel of a left operand to dst.
func (w *worker) packPanel(dst plan.Addr, a *operand, rows, terms span) {
	height := w.set.Padded(rows.len())
	if a.perTerm {
		w.set.Pack(dst, height, w.list(&w.sources, a.vectors, terms, 0), rows.lo, rows.len())
		return
	}
	if height > rows.len() {
		clear(hostmem.Floats(dst, height*terms.len()))
	}
	src := w.plan.Addr(a.vectors, rows.lo).Plus(terms.lo)
	w.transpose(dst, height, src, int(a.vectors.Stride)/floatBytes, rows.len(), terms.len())
}

// transpose copies float k of row i, at src+i·srcStep, to dst+k·dstStep+i.
func (t *task) transpose(dst plan.Addr, dstStep int, src plan.Addr, srcStep, rows, n int) {
	const side = simd.TransposeRows
	if rows < side || n < side {
		to := hostmem.Floats(dst, (n-1)*dstStep+rows)
		for i := range rows {
			for k, x := range hostmem.Floats(src.Plus(i*srcStep), n) {
				to[k*dstStep+i] = x
			}
		}
		return
	}
	// Odd edges are covered by squares that overlap their neighbours.
	for next := 0; next < rows; next += side {
		i := min(next, rows-side)
		to, from := dst.Plus(i), src.Plus(i*srcStep)
		t.set.Transpose(to, dstStep, from, srcStep, n-n%side)
		if n%side != 0 {
			t.set.Transpose(to.Plus((n-side)*dstStep), dstStep, from.Plus(n-side), srcStep, side)
		}
	}
}

// selectColumns makes some terms of some columns of a right operand the ones that
// multiplyPanel uses. They are read in place if they are dense.
func (w *worker) selectColumns(b *operand, cols, terms span) {
	w.block.Depth = terms.len()
	if !b.perTerm {
		w.list(&w.columns, b.vectors, cols, terms.lo)
		w.block.BStep = 1
		return
	}
	// Strips of this width hold whole tiles, and their step is no power of two,
	// which would crowd a column into a few sets of the cache.
	width := w.set.PanelRows * 3 / 4
	stripFloats := width*terms.len() + lineFloats
	strip := w.scratch.reserve(ceilDiv(cols.len(), width) * stripFloats)
	rows, columns := w.list(&w.sources, b.vectors, terms, cols.lo), resize(&w.columns, cols.len())
	for j := 0; j < len(columns); j += width {
		n := min(width, len(columns)-j)
		w.set.Pack(strip, width, rows, j, n)
		for i := range n {
			columns[j+i] = strip.Plus(i)
		}
		strip = strip.Plus(stripFloats)
	}
	w.block.BStep = width
}

// multiply computes some rows and columns of the dense matrix c = a·b. The last stretch
// fetches what the caller has queued for later.
func (w *worker) multiply(c plan.Addr, a, b *operand, rows, cols span, accumulate bool) {
	if rows.len() == 0 || cols.len() == 0 {
		return
	}
	w.block = simd.Block{CStep: a.size}
	tiles, panels := ceilDiv(cols.len(), simd.TileCols), ceilDiv(rows.len(), w.set.PanelRows)
	for i := range a.stretches() {
		terms, later := a.stretch(i), w.later
		w.block.Accumulate = accumulate || i > 0
		w.selectColumns(b, cols, terms)
		if i+1 < a.stretches() && !b.cached {
			w.nextStretch = w.appendLines(w.nextStretch[:0], b, cols, a.stretch(i+1))
			later = w.nextStretch
		}
		if a.panels != 0 {
			w.block.SetSoon(later, panels*tiles*terms.len())
		}
		for n := range panels {
			panel := w.panelAt(rows.lo+n*w.set.PanelRows, rows.hi)
			if a.panels != 0 {
				w.selectPacked(a, panel, terms, tiles)
			} else {
				w.selectFresh(a, panel, terms)
				share := piece(len(later), 1, n, panels)
				w.soon = append(w.appendNextPanel(w.soon[:0], a, rows, panel, i, tiles), later[share.lo:share.hi]...)
				w.block.SetSoon(w.soon, tiles*terms.len())
			}
			w.multiplySelected(c.Plus(cols.lo*a.size+panel.lo), tiles)
		}
	}
	w.later = w.later[:0]
}

// selectPacked selects a stretch of a packed panel, and has the tiles fetch the
// one that follows it, as evenly as they can.
func (w *worker) selectPacked(a *operand, panel, terms span, tiles int) {
	b, height := &w.block, w.set.Padded(panel.len())
	b.A, b.Rows = w.packedAt(a, panel, terms), panel.len()
	b.Ahead = b.A.Plus(height * terms.len())
	b.AheadBytes = floatBytes * height * simd.TermsPerFetch / max(tiles, simd.TermsPerFetch)
}

// packedAt returns the address of a stretch of a panel. All panels' first
// stretches lie end to end, then their second ones, in the order of use.
func (t *task) packedAt(a *operand, panel, terms span) plan.Addr {
	return a.panels.Plus(terms.lo*t.set.Padded(a.size) + panel.lo*terms.len())
}

// selectFresh packs and selects a stretch of a panel.
func (w *worker) selectFresh(a *operand, panel, terms span) {
	b := &w.block
	b.A, b.Rows = w.panel.reserve(w.set.PanelRows*freshDepth), panel.len()
	b.Ahead = b.A
	w.packPanel(b.A, a, panel, terms)
}

// multiplySelected multiplies the selected panel and columns into the matrix at c.
// Tiles differ in width by at most one, since a very narrow one is slow.
func (w *worker) multiplySelected(c plan.Addr, tiles int) {
	b := &w.block
	cols, wider := len(w.columns)/tiles, len(w.columns)%tiles
	if wider > 0 {
		b.B, b.C, b.Tiles, b.Cols = &w.columns[0], c, wider, cols+1
		w.set.Multiply(b)
	}
	done := wider * (cols + 1)
	b.B, b.C, b.Tiles, b.Cols = &w.columns[done], c.Plus(done*b.CStep), tiles-wider, cols
	w.set.Multiply(b)
}
