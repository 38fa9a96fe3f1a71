package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// given is the shares of the current task that need a step before they are in the order of
// their value's elements.
type given struct {
	copied                    plan.Gatherer
	summed, turned            table
	summedTo                  ref // by the last row
	copies, totals, unswapped arena
}

// giveAs is give for floats that have a layout.
func (l *lowerer) giveAs(to ref, from plan.Addr, layout plan.Layout) {
	if layout != plan.Dense && l.grads[to.value].wanted {
		addr := l.grow(&l.copies, int(to.size))
		l.copied.Row(addr, int(to.size))
		l.copied.SourceAs(from, layout)
		from = addr
	}
	l.give(to, from)
}

// giveThrough is give for a view.
func (l *lowerer) giveThrough(to ref, from plan.Addr) {
	v, run := l.viewOf(to), l.runOf(to)
	switch e := v.extent; {
	case v.op == tape.Slice:
		l.giveBand(run.value, band{frame{run.offset, run.size, v.stride[1]}, v.start, e[0], from, e[0]})
	case v.op == tape.Repeat:
		l.giveSum(run, from, e[0], e[1], e[2])
	case v.layout != plan.Dense:
		l.giveAs(run, from, plan.Across(int(e[2]), int(e[1])))
	default:
		addr, back := l.grow(&l.unswapped, int(run.size)), swapOf(e[0], e[1], e[2], e[3])
		addStrided(&l.turned, from, addr, &back)
		l.give(run, addr)
	}
}

// giveSum gives a run the sum of an inner by n by outer tensor along its middle axis. Matrices
// that lie end to end, as those to which one bias was added do, are summed as one.
func (l *lowerer) giveSum(to ref, from plan.Addr, inner, n, outer int32) {
	const atFrom, atInner, atN, atOuter = 0, 2, 3, 4
	switch last := l.summed.latest(); {
	case !l.grads[to.value].wanted:
	case last != nil && to == l.summedTo && outer == 1 && last[atOuter] == 1 && from == plan.Addr(last[atFrom]).Plus(int(last[atInner]*last[atN])):
		last[atN] += uint64(n)
	case n == 1:
		l.give(to, from)
	default:
		addr := l.grow(&l.totals, int(to.size))
		l.summed.add(uint64(from), uint64(addr), uint64(inner), uint64(n), uint64(outer))
		l.give(to, addr)
		l.summedTo = to
	}
}

func (l *lowerer) finishGiven() {
	if l.copies|l.totals|l.unswapped == 0 {
		return
	}
	l.copied.AddTo(l.plan)
	l.summed.addTo(l.plan, plan.Step{Kind: plan.Reduce, Func: plan.Sum}, 1, 1)
	l.turned.addTo(l.plan, plan.Step{Kind: plan.Strided}, 1, 1)
	l.copies, l.totals, l.unswapped = 0, 0, 0
}
