package optim

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// updater makes the plan of a step: the norm of the gradient, the control block
// from that, and then element-wise steps that each cover all parameters.
type updater struct {
	rt                     device.Runtime
	rule                   rule
	programs               programs
	denseTables, averaging bool
	state

	rate      [1]float32 // the latest that the user gave
	rateIsNew bool       // the control block has yet to receive it

	plan plan.Plan
	rows rows
}

// run queues an update, and a download of the count of skipped ones. It returns the
// plan's ticket, or 0 if there was nothing to do.
func (u *updater) run(params []*weights.Param, skipped []float32) (int64, error) {
	var ticket int64
	if slices.ContainsFunc(params, hasGradient) {
		if err := u.allocate(params); err != nil {
			return 0, err
		}
		for _, p := range params {
			if u.isUpdated(p) || u.isSwept(p) {
				p.Preserve()
			}
		}
		u.writePlan(params)
		u.plan.Download(u.control.Plus(slotSkipped), skipped)
		receipt, err := u.rt.Run(&u.plan)
		if err != nil {
			return 0, err
		}
		ticket, u.rateIsNew = receipt.Ticket, false
	}
	for _, p := range params {
		if ticket != 0 && (u.isUpdated(p) || u.isSwept(p)) {
			p.Changed()
		}
		p.ZeroGrad()
	}
	return ticket, nil
}

func hasGradient(p *weights.Param) bool { return !p.Frozen && len(p.Touched) > 0 }

// isSparse reports whether the rule skips the rows of p that have no gradient.
func (u *updater) isSparse(p *weights.Param) bool { return p.Table && !u.denseTables }

// isUpdated reports whether the rule applies to any of p in this step.
func (u *updater) isUpdated(p *weights.Param) bool {
	return hasGradient(p) || !p.Frozen && !u.isSparse(p)
}

func (u *updater) isSwept(p *weights.Param) bool { return !p.Frozen && u.programs.sweep != nil }

// eachSpan visits the runs of whole rows of p that the rule applies to, as ranges
// of elements. A run has a gradient throughout, or nowhere.
func (u *updater) eachSpan(p *weights.Param, visit func(from, to int, touched bool)) {
	switch {
	case !u.isUpdated(p):
	case u.isSparse(p):
		for _, row := range p.Touched {
			visit(int(row)*p.Width, int(row+1)*p.Width, true)
		}
	case len(p.Touched) == 0:
		visit(0, p.Shape.Size(), false)
	default:
		first := 0
		for row := 1; row <= p.Rows; row++ {
			if row == p.Rows || p.IsTouched(row) != p.IsTouched(first) {
				visit(first*p.Width, row*p.Width, p.IsTouched(first))
				first = row
			}
		}
	}
}

func (u *updater) writePlan(params []*weights.Param) {
	u.plan.Reset()
	if u.rateIsNew {
		u.plan.Upload(u.control.Plus(slotRate), u.rate[:])
	}
	operands, sizes := u.listUpdate(params)
	u.addControl(operands[len(operands)-1], sizes)
	addInPlace(&u.plan, u.programs.update, operands, sizes, u.control)
	if u.programs.replace != nil {
		u.addSoftmax(params)
	}
	if u.programs.sweep != nil {
		u.addSweep(params)
	}
}

// listUpdate lists the weights, each moment and the gradients.
func (u *updater) listUpdate(params []*weights.Param) (operands []plan.Seq, sizes plan.Seq) {
	r, count := &u.rows, len(u.rule.moments)
	r.reset(count + 2)
	for i, p := range params {
		moments, size := u.params[i].moments, p.Shape.Size()
		u.eachSpan(p, func(from, to int, touched bool) {
			for at := from; at < to; at += chunk {
				r.add(min(chunk, to-at))
				r.put(0, p.Weight.Addr.Plus(at))
				for m := range count {
					r.put(1+m, moments.Plus(m*size+at))
				}
				if touched {
					r.put(1+count, p.Grad.Plus(at))
				} else {
					r.put(1+count, u.zeros)
				}
			}
		})
	}
	return r.list(&u.plan)
}

// addControl adds the steps that lead from the gradients to the control block.
func (u *updater) addControl(grads, sizes plan.Seq) {
	p, rows := &u.plan, int(sizes.Len)
	at := func(addr plan.Addr) plan.Seq { return plan.Spaced(addr, 0, 1) }
	one, ones := plan.Same(1, 1), plan.Same(1, rows)
	partial, total := p.NewBuffer(rows, false), p.NewBuffer(1, false)
	p.Add(plan.Step{Kind: plan.Reduce, Func: plan.SumSquares, Rows: rows},
		[]plan.Seq{grads}, []plan.Seq{plan.Spaced(partial, 1, rows)}, []plan.Seq{ones, sizes, ones})
	p.Add(plan.Step{Kind: plan.Reduce, Func: plan.Sum, Rows: 1},
		[]plan.Seq{at(partial)}, []plan.Seq{at(total)}, []plan.Seq{one, plan.Same(rows, 1), one})
	p.Add(plan.Step{Kind: plan.Map, Program: u.programs.control, InPlace: true, Rows: 1},
		[]plan.Seq{at(u.control), at(total)}, []plan.Seq{at(u.control)}, []plan.Seq{one})
}

// addSoftmax replaces each updated row by its softmax, by way of a buffer so that a
// skipped step can leave the row alone.
func (u *updater) addSoftmax(params []*weights.Param) {
	u.rows.reset(2)
	next := u.plan.NewBuffer(0, false)
	for _, p := range params {
		u.eachSpan(p, func(from, to int, _ bool) {
			for at := from; at < to; at += p.Width {
				u.rows.add(p.Width)
				u.rows.put(0, p.Weight.Addr.Plus(at))
				u.rows.put(1, next)
				next = next.Plus(p.Width)
			}
		})
	}
	u.plan.EndBuffer(next)
	operands, sizes := u.rows.list(&u.plan)
	ones := plan.Same(1, int(sizes.Len))
	u.plan.Add(plan.Step{Kind: plan.Normalize, Func: plan.Softmax, Rows: int(sizes.Len)},
		operands[:1], operands[1:], []plan.Seq{ones, sizes, ones})
	addInPlace(&u.plan, u.programs.replace, operands, sizes, u.control)
}

// addSweep decays and averages whole parameters.
func (u *updater) addSweep(params []*weights.Param) {
	u.rows.reset(len(u.programs.sweep.Stores))
	for i, p := range params {
		if u.isSwept(p) {
			u.listWithAverage(p, u.params[i])
		}
	}
	operands, sizes := u.rows.list(&u.plan)
	addInPlace(&u.plan, u.programs.sweep, operands, sizes, u.control)
}

// listWithAverage lists all of a parameter, and of its average if it has one.
func (u *updater) listWithAverage(p *weights.Param, s paramState) {
	for at, size := 0, p.Shape.Size(); at < size; at += chunk {
		u.rows.add(min(chunk, size-at))
		u.rows.put(0, p.Weight.Addr.Plus(at))
		if u.averaging {
			u.rows.put(1, s.average.Plus(at))
		}
	}
}
