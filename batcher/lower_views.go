package batcher

import "github.com/shoal-ml/shoal/internal/plan"

// copyView serves the readers that need a view to be dense.
func (l *lowerer) copyView(batch []int32) {
	var gathered, strided arena
	for _, u := range batch {
		r, v := l.operand(u, 0), l.resultOf(u)
		if r.view != 0 && l.layoutOf(r) == plan.Dense {
			v.addr = l.growKept(&strided, int(v.size))
			addStrided(&l.rows, l.addrOf(r), v.addr, l.viewOf(r))
			continue
		}
		v.addr = l.growKept(&gathered, int(v.size))
		l.gather.Row(v.addr, int(v.size))
		l.gather.SourceAs(l.addrOf(r), l.layoutOf(r))
	}
	l.gather.AddTo(l.plan)
	l.rows.addTo(l.plan, plan.Step{Kind: plan.Strided}, 1, 1)
}

func addStrided(t *table, from, to plan.Addr, v *view) {
	words := [10]uint64{uint64(from), uint64(to)}
	for axis := range v.extent {
		words[2+axis], words[6+axis] = uint64(v.extent[axis]), uint64(v.stride[axis])
	}
	t.add(words[:]...)
}

func (l *lowerer) copyViewGrad(batch []int32) {
	l.settle(batch, 0, 1)
	for _, u := range batch {
		l.give(l.operand(u, 0), l.gradientOf(l.units[u].result))
	}
}
