package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// backward is what the planner knows of backward passes.
type backward struct {
	inBackward bool // the latest plan is one
	// hasWholeSchedule says that the latest schedule has all instances, and has served no pass yet.
	hasWholeSchedule bool
	anticipation     anticipation
}

// anticipation is a backward plan made ahead of the call that asks for it. It lacks
// only the last steps, which depend on the gradients that parameters hold by then.
type anticipation struct {
	ready   bool
	loss    int32
	plan    plan.Plan
	frozen  []bool // by slot
	changes uint64 // of the tape's stores
}

func (p *planner) Backward(out *plan.Plan, loss int32) error {
	p.inBackward = true
	var err error
	if !p.takeAnticipated(out, loss) {
		err = p.lowerBackward(out, loss)
	}
	p.hasWholeSchedule = false
	if err != nil {
		return err
	}
	start := p.journal.mark(out)
	err = p.lowerer.FinishBackward(out)
	p.journal.notePass("lower", start)
	return err
}

func (p *planner) lowerBackward(out *plan.Plan, loss int32) error {
	// However many flushes computed the values, their gradients batch as one.
	start := p.journal.mark(out)
	if !p.hasWholeSchedule {
		in, _, _ := p.cells.Find(loss)
		p.scheduler.Behind(int32(in.Instance()))
		if err := p.verify(); err != nil {
			return err
		}
	}
	p.journal.notePass("schedule", start)
	start = p.journal.mark(out)
	p.lowerer.BeginBackward(out, &p.scheduler.Schedule, loss)
	for i := p.scheduler.Len() - 1; i >= 0; i-- {
		b, start := p.scheduler.Batch(i), p.journal.mark(out)
		if err := p.lowerer.Backward(b); err != nil {
			return err
		}
		p.note(b, out, start)
	}
	p.journal.notePass("lower", start)
	return nil
}

func (p *planner) Anticipate(loss int32) {
	if p.cells.CallsUser() || !p.cfg.Runs(planning.Anticipate|planning.DeferWeights) {
		return
	}
	a, t := &p.anticipation, p.tape
	a.plan.Reset()
	a.loss, a.frozen, a.changes = loss, a.frozen[:0], t.StoreChanges()
	for _, param := range t.Params {
		a.frozen = append(a.frozen, param.Frozen)
	}
	a.ready = p.lowerBackward(&a.plan, loss) == nil
}

// takeAnticipated makes an empty plan the anticipated one, if that is still right.
func (p *planner) takeAnticipated(out *plan.Plan, loss int32) bool {
	a, t := &p.anticipation, p.tape
	ready := a.ready && a.loss == loss && len(a.frozen) == len(t.Params) && a.changes == t.StoreChanges()
	a.ready = false
	if !ready {
		return false
	}
	for slot, param := range t.Params {
		if param.Frozen != a.frozen[slot] {
			return false
		}
	}
	*out, a.plan = a.plan, *out
	return true
}
