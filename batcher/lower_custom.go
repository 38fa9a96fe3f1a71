package batcher

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// customs is the working memory for a batch of tape.Custom.
type customs struct {
	customNodes []int32
	customAddrs []plan.Addr
}

// callsUser reports whether a backward pass may run the user's code.
func (d *dag) callsUser() bool {
	return slices.ContainsFunc(d.signatures, func(s signature) bool { return s.op == tape.Custom })
}

func (l *lowerer) custom(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		y := l.operands[l.units[u].end-1]
		l.gather.Copy(l.resultOf(u).addr, l.addrOf(y), int(y.size))
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) customGrad(batch []int32) {
	l.settle(batch, 0, 1)
	nodes, addrs := l.customNodes[:0], l.customAddrs[:0]
	for _, u := range batch {
		nodes = append(nodes, l.units[u].node)
		for _, r := range l.operandsOf(&l.units[u]) {
			addrs = append(addrs, l.addrOf(r))
		}
		addrs = append(addrs, l.gradientOf(l.units[u].result))
	}
	l.customNodes, l.customAddrs = nodes, addrs
	if l.fail(l.cfg.Adjoints(l.plan, nodes, addrs)); l.err != nil {
		return
	}
	for _, u := range batch {
		operands := l.operandsOf(&l.units[u])
		for k, r := range operands[:len(operands)-1] {
			if addrs[k] == 0 {
				continue
			}
			if l.cfg.NodeGradients { // it is read after the plan, which the user's values do not outlive
				kept := l.plan.NewBuffer(int(r.size), true)
				l.gather.Copy(kept, addrs[k], int(r.size))
				addrs[k] = kept
			}
			l.give(r, addrs[k])
		}
		addrs = addrs[len(operands)+1:]
	}
	l.gather.AddTo(l.plan)
}
