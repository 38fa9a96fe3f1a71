package batcher

import "github.com/shoal-ml/shoal/internal/plan"

func (l *lowerer) rotate(batch []int32) {
	l.turn(batch, l.operandAddrs(batch, 0), l.newResults(batch, 0), false)
}

func (l *lowerer) rotateGrad(batch []int32) {
	grads := l.gradientAddrs(batch)
	l.turn(batch, grads, l.newShares(batch, 0), true)
}

// turn adds a Rotate, with a row for each element of each unit's minibatch.
func (l *lowerer) turn(batch []int32, in, out plan.Seq, back bool) {
	for i, u := range batch {
		a := l.attrsOf(u)
		for at, size := 0, int(a[0]*a[1]*a[2]); at < int(l.resultOf(u).size); at += size {
			l.rows.add(uint64(l.plan.Addr(in, i).Plus(at)), uint64(l.plan.Addr(out, i).Plus(at)), a[0], a[1], a[2], a[3], a[4])
		}
	}
	l.rows.addTo(l.plan, plan.Step{Kind: plan.Rotate, TransA: back}, 1, 1)
}
