package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// A Take, a Put and an Excerpt each relate a matrix to a stack of some of its bands.

// eachBand visits the bands of a run, given the attributes of a Take and where the stack lies.
func eachBand(attrs []uint64, of ref, stack plan.Addr, visit func(band)) {
	height, rows, count := int32(attrs[0]), int32(attrs[1]), int32(attrs[2])
	for i, first := range attrs[3:][:count] {
		visit(band{frame{of.offset, of.size, height}, int32(first), rows, stack.Plus(i * int(rows)), rows * count})
	}
}

// stackBands copies the bands of a matrix of some size to a stack.
func (l *lowerer) stackBands(attrs []uint64, from plan.Addr, size int32, stack plan.Addr) {
	eachBand(attrs, ref{size: size}, stack, func(b band) { l.copyBand(from, b) })
}

func (l *lowerer) copyBand(matrix plan.Addr, b band) {
	l.gather.RowAs(b.from, int(b.rows*(b.size/b.height)), b.layout(b.rows, b.pitch))
	l.gather.SourceAs(matrix.Plus(int(b.first)), b.layout(b.rows, b.height))
}

// bandOfSlice returns the elements of a band of a view, or a missing ref if they have no layout.
func (d *dag) bandOfSlice(x ref, b band) ref {
	if b.size == b.height {
		return d.runOfSlice(x, b.first, b.rows)
	}
	return d.rowsOf(x, b.first, b.rows, b.height)
}

// takesInPlace reports whether a Take can read a view.
func (d *dag) takesInPlace(attrs []uint64, x ref) bool {
	ok, views := true, len(d.views)
	eachBand(attrs, x, 0, func(b band) { ok = ok && !d.bandOfSlice(x, b).missing() })
	d.views = d.views[:views]
	return ok
}

func (l *lowerer) take(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		x := l.operand(u, 0)
		if x.view == 0 {
			l.stackBands(l.attrsOf(u), l.addrOf(x), x.size, l.resultOf(u).addr)
			continue
		}
		eachBand(l.attrsOf(u), x, l.resultOf(u).addr, func(b band) {
			from := l.bandOfSlice(x, b)
			l.gather.RowAs(b.from, int(from.size), b.layout(b.rows, b.pitch))
			l.gather.SourceAs(l.addrOf(from), l.layoutOf(from))
		})
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) takeGrad(batch []int32) {
	l.settle(batch, 0, 1)
	for _, u := range batch {
		l.giveBands(l.attrsOf(u), l.operand(u, 0), l.gradientOf(l.units[u].result))
	}
}

func (l *lowerer) giveBands(attrs []uint64, to ref, stack plan.Addr) {
	eachBand(attrs, to, stack, func(b band) {
		if to.view == 0 {
			l.giveBand(to.value, b)
		} else {
			l.giveAs(l.bandOfSlice(to, b), b.from, b.layout(b.rows, b.pitch))
		}
	})
}

func (l *lowerer) put(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		v := l.resultOf(u)
		l.bands = l.bands[:0]
		eachBand(l.attrsOf(u), ref{size: v.size}, l.addrOf(l.operand(u, 0)), func(b band) { l.bands = append(l.bands, b) })
		l.overlay.sum(&l.gather, v.addr, l.bands, false)
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) putGrad(batch []int32) {
	l.settle(batch, 0, 1)
	stacks := l.newShares(batch, 0)
	for i, u := range batch {
		l.stackBands(l.attrsOf(u), l.gradientOf(l.units[u].result), l.resultOf(u).size, l.plan.Addr(stacks, i))
	}
	l.gather.AddTo(l.plan)
}

// eachExcerpted visits the bands of an Excerpt's parameter, given where the result or its gradient lies.
func (l *lowerer) eachExcerpted(u int32, result plan.Addr, visit func(band)) {
	attrs, next := l.attrsOf(u), result
	p, isTurned := l.tape.Params[attrs[0]], l.nodeOf(u).Fn == tape.Turned
	eachBand(attrs[1:], ref{size: int32(p.Rows * p.Width)}, result, func(b band) {
		if isTurned {
			b.from, b.pitch, next = next, 1, next.Plus(int(b.size/b.height))
		}
		visit(b)
	})
}

func (l *lowerer) excerpt(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		from := l.tape.Params[l.attrsOf(u)[0]].Weight.Addr
		l.eachExcerpted(u, l.resultOf(u).addr, func(b band) { l.copyBand(from, b) })
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) excerptGrad(batch []int32) {
	l.settle(batch, 0, 1)
	for _, u := range batch {
		slot, grad := int(l.attrsOf(u)[0]), l.gradientOf(l.units[u].result)
		if l.cfg.NodeGradients {
			whole := l.refs[l.tape.Params[slot].Node].value
			l.eachExcerpted(u, grad, func(b band) { l.giveBand(whole, b) })
			continue
		}
		l.currentParam(slot, u)
		o := &l.owed[slot]
		l.eachExcerpted(u, grad, func(b band) { o.bands = append(o.bands, b) })
	}
}
