package batcher

import "github.com/shoal-ml/shoal/internal/plan"

// The ops in this file only move and add. Each operand is given a part of the result's
// gradient, where it lies.

func (l *lowerer) concat(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		to := l.resultOf(u).addr
		l.eachConcatenated(u, func(r ref, offset int, within plan.Layout) {
			l.gather.RowAs(to.Plus(offset), int(r.size), within)
			l.gather.SourceAs(l.addrOf(r), l.layoutOf(r))
		})
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) concatGrad(batch []int32) {
	l.settle(batch, 0, 1)
	for _, u := range batch {
		grad := l.gradientOf(l.units[u].result)
		l.eachConcatenated(u, func(r ref, offset int, within plan.Layout) { l.giveAs(r, grad.Plus(offset), within) })
	}
}

// eachConcatenated visits the operands of a unit, with where they lie in the result.
func (l *lowerer) eachConcatenated(u int32, visit func(r ref, offset int, within plan.Layout)) {
	runs, offset := int(l.nodeOf(u).Attr), 0
	for _, r := range l.operandsOf(&l.units[u]) {
		length, within := int(r.size), plan.Dense
		if runs > 1 {
			length /= runs
			within = plan.Runs(length, int(l.resultOf(u).size)/runs)
		}
		visit(r, offset, within)
		offset += length
	}
}

func (l *lowerer) sum(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		v := l.resultOf(u)
		l.gather.Row(v.addr, int(v.size))
		for _, r := range l.operandsOf(&l.units[u]) {
			l.gather.SourceAs(l.addrOf(r), l.layoutOf(r))
		}
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) sumGrad(batch []int32) {
	l.settle(batch, 0, 1)
	for _, u := range batch {
		grad := l.gradientOf(l.units[u].result)
		for _, r := range l.operandsOf(&l.units[u]) {
			l.give(r, grad)
		}
	}
}
