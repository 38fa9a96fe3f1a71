package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/weights"
)

// weightGradients collects what a backward pass owes the parameters. It is added
// to their gradients at the end of the plan, and they learn of it in Commit, so
// a pass that fails changes nothing.
type weightGradients struct {
	owed     []owed        // by slot
	rowKeys  flat.Interner // of a slot and a row
	rowGrads []gradient
	eager    bool // each batch of products adds to its weight's gradient by itself
}

// owed is what a backward pass owes one parameter, and the operands of its products.
type owed struct {
	// The columns that the weight multiplied, and the gradients of the results.
	inputs, grads []uint64
	// operands have had no gradient yet. Their columns are the last ones.
	operands []ref
	terms    []uint64 // whole gradients, from groups that share the parameter
	copies   []int32  // for copiesOf
	written  bool     // the plan has stored into the whole gradient
}

func (l *lowerer) forgetWeights() {
	l.owed = flat.Resized(l.owed, len(l.tape.Params))
	for i, o := range l.owed {
		l.owed[i] = owed{inputs: o.inputs[:0], grads: o.grads[:0], operands: o.operands[:0], terms: o.terms[:0], copies: o.copies[:0]}
	}
	// Other passes may touch the gradients while the user's code runs.
	l.eager = !l.runs(planning.DeferWeights) && !l.callsUser()
	l.rowKeys.Reset()
	l.rowGrads = l.rowGrads[:0]
}

// currentParam returns the parameter that a unit read, and fails the pass if it has changed.
func (l *lowerer) currentParam(slot int, u int32) *weights.Param {
	l.fail(l.checkVersion(slot, u))
	return l.tape.Params[slot].Param
}

func (l *lowerer) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// giveToRow adds the floats at an address to the gradient of a parameter's row.
func (l *lowerer) giveToRow(slot, row int, from plan.Addr) {
	l.push(l.rowGradient(slot, row), share{addr: from})
}

func (l *lowerer) rowGradient(slot, row int) *gradient {
	id, added := l.rowKeys.Intern(uint64(slot)<<32 | uint64(row))
	if added {
		l.rowGrads = append(l.rowGrads, gradient{})
	}
	return &l.rowGrads[id]
}

// giveToParam adds rows of floats to the gradient of a dense parameter.
func (l *lowerer) giveToParam(slot int, rows plan.Seq) {
	l.rowGradient(slot, 0)
	l.owed[slot].terms = l.plan.AppendWords(l.owed[slot].terms, rows)
}

// weightProduct adds the gradient of a weight over the uses collected so far.
func (l *lowerer) weightProduct(slot int) {
	p, uses := l.tape.Params[slot], &l.owed[slot]
	inputs, grads := uses.inputs, uses.grads
	uses.inputs, uses.grads = inputs[:0], grads[:0]
	step := plan.Step{Kind: plan.Outer, Rows: len(grads)}
	var to plan.Addr
	switch {
	case len(grads) == 0:
		return
	case l.cfg.NodeGradients:
		to = l.plan.NewBuffer(p.Shape.Size(), true)
		l.give(l.refs[p.Node], to)
	case p.Frozen || !l.needGrad(p.Param):
		return
	default:
		to, step.Accumulate = p.Grad, uses.written || len(p.Touched) > 0
		if step.Accumulate && !uses.written {
			l.clearUntouched(p.Param)
		}
		uses.written = true
	}
	l.plan.Add(step, []plan.Seq{l.plan.List(grads), l.plan.List(inputs)},
		[]plan.Seq{plan.Spaced(to, 0, 1)}, []plan.Seq{plan.Same(p.Weight.Rows, 1), plan.Same(p.Weight.Cols, 1)})
}

func (l *lowerer) needGrad(p *weights.Param) bool {
	if l.err == nil {
		l.err = p.NeedGrad()
	}
	return l.err == nil
}

func (l *lowerer) clearUntouched(p *weights.Param) {
	for row := range p.Rows {
		if !p.IsTouched(row) {
			l.gather.Row(p.Grad.Plus(row*p.Width), p.Width)
		}
	}
	l.gather.AddTo(l.plan)
}

// finishWeights ends a backward plan.
func (l *lowerer) finishWeights() {
	for slot := range l.owed {
		l.weightProduct(slot)
	}
	if l.cfg.NodeGradients {
		l.active = l.active[:0]
		for u := range l.units {
			l.active = append(l.active, int32(u))
		}
		l.settle(l.active, 0, 1)
		return
	}
	for id, grad := range l.rowGrads {
		slot, row := l.rowOf(id)
		p := l.tape.Params[slot].Param
		if !l.needGrad(p) {
			break
		}
		to := p.Grad.Plus(row * p.Width)
		l.gather.Row(to, p.Width)
		if l.owed[slot].written || p.IsTouched(row) {
			l.gather.Source(to)
		}
		l.addSources(grad)
		l.gather.Sources(l.owed[slot].terms)
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) rowOf(id int) (slot, row int) {
	key := l.rowKeys.Key(int32(id))[0]
	return int(key >> 32), int(uint32(key))
}

// commitWeights tells the parameters which rows the plan has written.
func (l *lowerer) commitWeights() {
	for slot, uses := range l.owed {
		if p := l.tape.Params[slot]; uses.written {
			for row := range p.Rows {
				p.Touch(row)
			}
		}
	}
	for id := range l.rowGrads {
		slot, row := l.rowOf(id)
		l.tape.Params[slot].Touch(row)
	}
}
