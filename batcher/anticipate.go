package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// anticipation is a backward plan made ahead of the call that asks for it. It lacks
// only the last steps, which depend on the gradients that parameters hold by then.
type anticipation struct {
	ready  bool
	loss   int32
	plan   plan.Plan
	frozen []bool // by slot
}

func (p *planner) Anticipate(loss int32) {
	if p.callsUser() || !p.runs(planning.Anticipate|planning.DeferWeights) {
		return
	}
	a := &p.anticipation
	a.plan.Reset()
	a.loss, a.frozen = loss, a.frozen[:0]
	for _, param := range p.tape.Params {
		a.frozen = append(a.frozen, param.Frozen)
	}
	a.ready = p.lowerBackward(&a.plan, loss) == nil
}

// takeAnticipated makes an empty plan the anticipated one, if that is still right.
func (p *planner) takeAnticipated(out *plan.Plan, loss int32) bool {
	a := &p.anticipation
	ready := a.ready && a.loss == loss && len(a.frozen) == len(p.tape.Params)
	if a.ready = false; !ready {
		return false
	}
	for slot, param := range p.tape.Params {
		if param.Frozen != a.frozen[slot] || p.changedSince(slot, 0) {
			return false
		}
	}
	*out, a.plan = a.plan, *out
	p.begin(out)
	return true
}
