package batcher

import "github.com/shoal-ml/shoal/internal/plan"

// The positions of the attributes of tape.Invert.
const attrOrder, attrMatrices = 0, 1

func (l *lowerer) invert(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		attrs, from, to := l.attrsOf(u), l.addrOf(l.operand(u, 0)), l.resultOf(u).addr
		for n, i := int(attrs[attrOrder]), 0; i < int(attrs[attrMatrices]); i++ {
			l.rows.add(uint64(from.Plus(i*n*n)), uint64(to.Plus(i*(2*n*n+1))), uint64(n))
		}
	}
	l.rows.addTo(l.plan, plan.Step{Kind: plan.Invert}, 1, 1)
}
