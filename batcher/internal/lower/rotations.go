package lower

import "github.com/shoal-ml/shoal/internal/plan"

func (l *Lowerer) rotate(b batch) { l.turn(b, l.operandAddrs(b, 0), l.newResults(b, 0), false) }

func (l *Lowerer) rotateGrad(b batch) {
	grads := l.gradientAddrs(b)
	l.turn(b, grads, l.newShares(b, 0), true)
}

// turn adds a Rotate, with a row for each element of each unit's minibatch.
func (l *Lowerer) turn(b batch, in, out plan.Seq, back bool) {
	for i, u := range l.units(b) {
		a := l.attrsOf(u)
		for at, size := 0, int(a[0]*a[1]*a[2]); at < int(l.resultSize(u)); at += size {
			l.table.Add(uint64(l.plan.Addr(in, i).Plus(at)), uint64(l.plan.Addr(out, i).Plus(at)), a[0], a[1], a[2], a[3], a[4])
		}
	}
	l.table.AddTo(l.plan, plan.Step{Kind: plan.Rotate, TransA: back}, 1, 1)
}
