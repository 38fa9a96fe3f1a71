package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// markWanted empties all gradients, and finds the values that want one. It is exact within
// a group too, so that fusing cannot make a backward pass need a weight that has changed.
func (l *lowerer) markWanted() {
	if l.cfg.NodeGradients {
		l.grads = flat.Filled(l.grads, len(l.values), gradient{wanted: true})
		return
	}
	l.grads = flat.Resized(l.grads, len(l.values))
	for i := range l.units {
		if u := &l.units[i]; l.signatures[u.sig].pattern != nil {
			l.markGroup(u)
		} else {
			l.grads[u.result] = gradient{wanted: l.nodeWants(u)}
		}
	}
}

func (l *lowerer) markGroup(u *unit) {
	sig := &l.signatures[u.sig]
	var wanting uint64
	for k := range sig.feeds {
		f := &sig.feeds[k]
		wants := l.feedWants(u, f)
		if wants {
			wanting |= 1 << k
		}
		if f.kind == fromProduct {
			l.grads[int(u.result)+f.value] = gradient{wanted: wants}
		}
	}
	for k, feeds := range sig.pattern.behind {
		l.grads[int(u.result)+k] = gradient{wanted: feeds&wanting != 0}
	}
}

// nodeWants reports whether a unit that is no group wants a gradient.
func (l *lowerer) nodeWants(u *unit) bool {
	switch sig := &l.signatures[u.sig]; sig.op {
	case tape.Param, tape.Lookup, tape.Excerpt:
		return !l.tape.Params[l.tape.SlotOf(&l.tape.Nodes[u.node])].Frozen
	case tape.Product:
		return l.feedWants(u, &sig.feeds[0])
	default:
		for _, r := range l.operandsOf(u) {
			if l.grads[r.value].wanted {
				return true
			}
		}
		return false
	}
}

func (l *lowerer) feedWants(u *unit, f *feed) bool {
	return f.hasParam() && !l.tape.Params[f.slot].Frozen ||
		f.hasOperand() && l.grads[l.operands[int(u.first)+f.operand].value].wanted
}

// firstToWant returns the earliest unit of a batch whose feed wants a gradient, or -1.
func (l *lowerer) firstToWant(batch []int32, f *feed) int32 {
	for _, u := range batch {
		if l.feedWants(&l.units[u], f) {
			return u
		}
	}
	return -1
}

// anyWants reports whether operand k of any unit wants a gradient.
func (l *lowerer) anyWants(batch []int32, k int) bool {
	for _, u := range batch {
		if l.grads[l.operand(u, k).value].wanted {
			return true
		}
	}
	return false
}
