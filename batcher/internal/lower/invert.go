package lower

import "github.com/shoal-ml/shoal/internal/plan"

// The positions of the attributes of tape.Invert.
const attrOrder, attrMatrices = 0, 1

func (l *Lowerer) invert(b batch) {
	l.placeResults(b, 0)
	for _, u := range l.units(b) {
		attrs, from, to := l.attrsOf(u), l.addrOf(l.operand(u, 0)), l.resultAddr(u)
		for n, i := int(attrs[attrOrder]), 0; i < int(attrs[attrMatrices]); i++ {
			l.table.Add(uint64(from.Plus(i*n*n)), uint64(to.Plus(i*(2*n*n+1))), uint64(n))
		}
	}
	l.table.AddTo(l.plan, plan.Step{Kind: plan.Invert}, 1, 1)
}
