package batcher

import (
	"cmp"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// deferred is the shares that wait in another form until their value's turn, since each would
// be as large as a matrix of which it concerns little. Those of one matrix then become one share.
type deferred struct {
	deferrals []deferral

	// Of the values that are being settled.
	outers                        []outer
	slices                        []band
	widened, overlaid             plan.Gatherer
	scattered                     table
	widenings, overlays, scatters arena
	isResolved                    bool
}

// deferral is a band, or else an outer.
type deferral struct {
	band
	outer   outer
	earlier int32
}

// outer is the product x·yᵀ, to be added to a run or a slice. If inner is set, it is instead x
// scattered to the indices y, as by a plan.Scatter that has a slab for each of their columns.
type outer struct {
	to    ref
	x, y  matrix
	inner int32
}

func (l *lowerer) postpone(v int32, d deferral) {
	grad := &l.grads[v]
	d.earlier, l.deferrals = grad.deferred, append(l.deferrals, deferral{})
	l.deferrals[len(l.deferrals)-1], grad.deferred = d, int32(len(l.deferrals))
}

// giveBand adds to the gradient of some rows of a matrix within a value.
func (l *lowerer) giveBand(v int32, b band) {
	switch size := b.rows * (b.size / b.height); {
	case !l.grads[v].wanted:
	case b.size == b.height:
		l.give(ref{value: v, offset: b.offset + b.first, size: size}, b.from)
	default:
		if l.postpone(v, deferral{band: b}); size >= largeShare {
			l.weigh(v, size)
		}
	}
}

// giveProduct adds x·yᵀ to the gradient of a matrix that canDefer.
func (l *lowerer) giveProduct(to ref, x, y matrix) {
	if to.view != 0 && l.viewOf(to).op == tape.Swap {
		to, x, y = l.runOf(to), y, x
	}
	l.postpone(to.value, deferral{outer: outer{to: to, x: x, y: y}})
}

// canDefer reports whether a matrix with some rows is a run, a slice, or the plain transpose of a run.
func (d *dag) canDefer(r ref, rows int) bool {
	if r.view == 0 {
		return true
	}
	v := d.viewOf(r)
	return v.op == tape.Slice || v.op == tape.Swap && v.layout != plan.Dense && int(v.extent[1]) == rows
}

// resolveDeferred turns the deferred shares of a value into plain ones, which finishDeferred computes.
func (l *lowerer) resolveDeferred(v int32) {
	l.isResolved, l.outers, l.slices = true, l.outers[:0], l.slices[:0]
	l.takeDeferred(v)
	slices.SortStableFunc(l.outers, l.compareOuters)
	for rest := l.outers; len(rest) > 0; {
		to, n := l.leadingOuters(rest)
		if rest[0].inner > 0 {
			l.give(to, l.sumScatters(rest[:n]))
		} else {
			l.give(to, l.sumOuters(to, rest[:n]))
		}
		rest = rest[n:]
	}
	l.takeDeferred(v) // a slice's product has become a band
	slices.SortStableFunc(l.slices, compareFrames)
	for rest := l.slices; len(rest) > 0; {
		f, n := leadingBands(rest)
		for i := range n {
			l.widen(&rest[i], f)
		}
		addr := l.grow(&l.overlays, int(f.size))
		l.overlay.sum(&l.overlaid, addr, rest[:n], false)
		l.give(ref{value: v, offset: f.offset, size: f.size}, addr)
		rest = rest[n:]
	}
}

func (l *lowerer) takeDeferred(v int32) {
	outers, bands := len(l.outers), len(l.slices)
	for grad := &l.grads[v]; grad.deferred != 0; grad.deferred = l.deferrals[grad.deferred-1].earlier {
		if d := &l.deferrals[grad.deferred-1]; d.rows > 0 {
			l.slices = append(l.slices, d.band)
		} else {
			l.outers = append(l.outers, d.outer)
		}
	}
	slices.Reverse(l.outers[outers:]) // so that neighbours in a batch are in order
	slices.Reverse(l.slices[bands:])
}

func (l *lowerer) compareOuters(a, b outer) int {
	order := cmp.Or(l.compareRefs(a.to, b.to), cmp.Compare(a.inner, b.inner))
	if a.inner > 0 {
		return cmp.Or(order, cmp.Compare(a.x.cols, b.x.cols))
	}
	return cmp.Or(order, cmp.Compare(a.x.rows, b.x.rows))
}

// compareRefs orders runs and views, and gives 0 if they have the same elements.
func (d *dag) compareRefs(a, b ref) int {
	order := cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size))
	if order != 0 || a.view == b.view {
		return order
	}
	if a.view == 0 || b.view == 0 {
		return cmp.Compare(a.view, b.view)
	}
	v, w := d.viewOf(a), d.viewOf(b)
	return cmp.Or(cmp.Compare(v.start, w.start), slices.Compare(v.extent[:], w.extent[:]), slices.Compare(v.stride[:], w.stride[:]))
}

// sumOuters returns where the sum of some products will be: it is one product of their
// factors side by side.
func (l *lowerer) sumOuters(to ref, terms []outer) plan.Addr {
	x := l.sideBySide(len(terms), func(i int) matrix { return terms[i].x })
	if !slices.ContainsFunc(terms, func(o outer) bool { return o.to.size != to.size }) {
		y := l.sideBySide(len(terms), func(i int) matrix { return terms[i].y })
		return l.multiply(x, y.transpose(), false)
	}
	height := to.size / x.rows
	y := denseMatrix(l.grow(&l.packing, int(height)*int(x.cols)), height, x.cols)
	for at := y.addr; len(terms) > 0; terms = terms[1:] {
		own, first := terms[0].y, (terms[0].to.offset-to.offset)/x.rows
		padded(&l.packed, at, frame{size: height * own.cols, height: height}, first, own.rows, own.addr, own.layout())
		at = at.Plus(int(height * own.cols))
	}
	return l.multiply(x, y.transpose(), false)
}

// sumScatters is sumOuters for one Scatter of all terms, stacked.
func (l *lowerer) sumScatters(terms []outer) plan.Addr {
	x := l.stacked(len(terms), func(i int) matrix { return terms[i].x })
	y := l.stacked(len(terms), func(i int) matrix { return terms[i].y })
	size, inner := terms[0].to.size, terms[0].inner
	addr := l.grow(&l.scatters, int(size))
	l.scattered.add(uint64(x.addr), uint64(y.addr), uint64(addr),
		uint64(inner), uint64(size/(inner*x.cols)), uint64(x.rows/inner), uint64(x.cols), 1, uint64(inner), uint64(x.rows))
	return addr
}

func (l *lowerer) finishDeferred() {
	if l.isResolved {
		l.finishProducts()
		l.widened.AddTo(l.plan)
		l.overlaid.AddTo(l.plan)
		l.scattered.addTo(l.plan, plan.Step{Kind: plan.Scatter}, 2, 1)
		l.widenings, l.overlays, l.scatters, l.isResolved = 0, 0, 0, false
	}
}
