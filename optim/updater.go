package optim

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// updater makes the plan of a step: the norm of the gradient, the control blocks
// from that, and then element-wise steps that each cover all parameters.
type updater struct {
	rt                            device.Runtime
	rule                          rule
	programs                      programs
	clips, denseTables, averaging bool
	scalesSweep                   bool // groups differ in the decay of the sweep
	state

	rate      [1]float32 // the latest that the user gave
	rateIsNew bool       // the control block has yet to receive it

	plan            plan.Plan
	rows, folds     rows
	blocks, touched []uint64
	vacant          map[int]int // by the size of a row, its next place in folds
}

// run queues an update, and a download of the count of skipped ones. It returns the
// plan's ticket, or 0 if there was nothing to do.
func (u *updater) run(params []*weights.Param, skipped []float32) (int64, error) {
	var ticket int64
	if slices.ContainsFunc(params, hasGradient) {
		if err := u.beforeChange(params); err != nil {
			return 0, err
		}
		if err := u.allocate(params); err != nil {
			return 0, err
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
		if ticket != 0 && u.isChanged(p) {
			p.Changed()
		}
		p.ZeroGrad()
	}
	return ticket, nil
}

// beforeChange checks that the step may change its parameters, and warns those who read them.
func (u *updater) beforeChange(params []*weights.Param) error {
	for _, p := range params {
		if p.Undecided != nil {
			return p.Undecided
		}
		if u.isChanged(p) {
			if err := p.CheckReplaceable(); err != nil {
				return err
			}
			if err := p.BeforeChange(); err != nil {
				return err
			}
		}
	}
	return nil
}

func hasGradient(p *weights.Param) bool { return !p.Frozen && len(p.Touched) > 0 }

// isSparse reports whether the rule skips the rows of p that have no gradient.
func (u *updater) isSparse(p *weights.Param) bool { return p.Table && !u.denseTables }

// isUpdated reports whether the rule applies to any of p in this step.
func (u *updater) isUpdated(p *weights.Param) bool {
	return hasGradient(p) || !p.Frozen && !u.isSparse(p)
}

func (u *updater) isSwept(p *weights.Param) bool { return !p.Frozen && u.programs.sweep != nil }

func (u *updater) isChanged(p *weights.Param) bool { return u.isUpdated(p) || u.isSwept(p) }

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
	u.addSharedControl(operands[1+len(u.rule.moments)], sizes)
	if len(u.programs.own.slots) > 0 {
		u.addOwnControls(params)
	}
	addInPlace(&u.plan, u.programs.update, operands, sizes, u.control)
	if u.programs.replace != nil {
		u.addSoftmax(params)
	}
	if u.programs.sweep != nil {
		u.addSweep(params)
	}
}

// listUpdate lists the weights, each moment, the gradients and the blocks.
func (u *updater) listUpdate(params []*weights.Param) (operands []plan.Seq, sizes plan.Seq) {
	r, count := &u.rows, len(u.rule.moments)
	r.reset(count + 3)
	for i, p := range params {
		moments, block, size := u.params[i].moments, u.params[i].control, p.Shape.Size()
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
				if u.rule.prepare != nil {
					r.put(2+count, block)
				}
			}
		})
	}
	return r.list(&u.plan)
}

// addSharedControl adds the steps that lead from the gradients to the shared block.
func (u *updater) addSharedControl(grads, sizes plan.Seq) {
	squares := addTotal(&u.plan, plan.SumSquares, grads, sizes)
	inputs := [...]plan.Seq{only(u.control), only(squares), {}}
	if u.clips {
		inputs[2] = only(u.addScaledSquares(grads, sizes, squares))
	}
	u.plan.Add(plan.Step{Kind: plan.Map, Program: u.programs.shared.program, InPlace: true, Rows: 1},
		inputs[:], inputs[:1], []plan.Seq{plan.Same(1, 1)})
}

// addOwnControls counts the step for each parameter that is not frozen.
func (u *updater) addOwnControls(params []*weights.Param) {
	u.blocks, u.touched = u.blocks[:0], u.touched[:0]
	for i, p := range params {
		if !p.Frozen {
			touched := u.zeros
			if hasGradient(p) {
				touched = u.control
			}
			u.blocks, u.touched = append(u.blocks, uint64(u.params[i].control)), append(u.touched, uint64(touched))
		}
	}
	rows := len(u.blocks)
	inputs := []plan.Seq{u.plan.List(u.blocks), {}, {}}
	if u.programs.own.reads(1) {
		inputs[1] = plan.Spaced(u.control, 0, rows)
	}
	if u.programs.own.reads(2) {
		inputs[2] = u.plan.List(u.touched)
	}
	u.plan.Add(plan.Step{Kind: plan.Map, Program: u.programs.own.program, InPlace: true, Rows: rows},
		inputs, inputs[:1], []plan.Seq{plan.Same(1, rows)})
}

// addSoftmax replaces each updated row by its softmax, by way of a buffer so that a
// skipped step can leave the row alone.
func (u *updater) addSoftmax(params []*weights.Param) {
	u.rows.reset(3)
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
		operands[:1], operands[1:2], []plan.Seq{ones, sizes, ones})
	addInPlace(&u.plan, u.programs.replace, operands, sizes, u.control)
}

// addSweep decays and averages whole parameters.
func (u *updater) addSweep(params []*weights.Param) {
	u.rows.reset(len(u.programs.sweep.Stores) + 1)
	for i, p := range params {
		if u.isSwept(p) {
			u.listWithAverage(p, u.params[i])
		}
	}
	operands, sizes := u.rows.list(&u.plan)
	addInPlace(&u.plan, u.programs.sweep, operands, sizes, u.control)
}

// listWithAverage lists all of a parameter, its average if it has one, and its block if the sweep reads that.
func (u *updater) listWithAverage(p *weights.Param, s paramState) {
	for at, size := 0, p.Shape.Size(); at < size; at += chunk {
		u.rows.add(min(chunk, size-at))
		u.rows.put(0, p.Weight.Addr.Plus(at))
		if u.averaging {
			u.rows.put(1, s.average.Plus(at))
			u.rows.put(2, s.control)
		} else if u.scalesSweep {
			u.rows.put(1, s.control)
		}
	}
}
