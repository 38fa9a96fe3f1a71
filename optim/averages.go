package optim

import (
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// UseAverages puts the averages of the weights in their place, to evaluate or save
// the model, or puts the very same weights back. It does not wait for the device,
// and asking for what is already so does nothing. While the averages are in use,
// Step fails, and so do SetValues and a load, which putting the weights back would
// undo. Close makes the averages the weights for good.
//
// The optimizer needs [ExponentialAverage] or [CumulativeAverage]. A parameter keeps
// its weights if it is frozen, or if no step has seen it since it was made, or loaded
// without this optimizer.
func (o *Optimizer) UseAverages(on bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch err := o.check(); {
	case err != nil:
		return err
	case !o.update.averaging:
		return blame.Caller(fmt.Errorf("%w: the optimizer keeps no averages", graph.ErrArgument))
	case on == o.averagesInUse:
		return nil
	}
	store := o.params.Store
	defer store.LockToChange()()
	if err := store.Err(); err != nil {
		return blame.Caller(err)
	}
	if err := o.update.swap(o.params.Params, on); err != nil {
		return blame.Caller(err)
	}
	o.averagesInUse = on
	return nil
}

// swap exchanges weights and averages.
func (u *updater) swap(params []*weights.Param, in bool) error {
	moves := func(i int) bool {
		s := u.params[i]
		return s.swapped || in && s.hasAverage(params[i]) && !params[i].Frozen
	}
	u.rows.reset(3)
	for i, s := range u.params {
		if !moves(i) {
			continue
		}
		if in {
			if err := params[i].CheckReplaceable(); err != nil {
				return err
			}
		}
		if err := params[i].BeforeChange(); err != nil {
			return err
		}
		u.listWithAverage(params[i], s)
	}
	u.plan.Reset()
	operands, sizes := u.rows.list(&u.plan)
	if sizes.Len == 0 {
		return nil
	}
	u.plan.Add(plan.Step{Kind: plan.Map, Program: swapProgram, InPlace: true, Rows: int(sizes.Len)},
		operands[:2], operands[:2], []plan.Seq{sizes})
	if _, err := u.rt.Run(&u.plan); err != nil {
		return err
	}
	for i := range u.params {
		if moves(i) {
			u.params[i].swapped, params[i].Averaged = in, in
			params[i].Changed()
		}
	}
	return nil
}

var swapProgram = func() *elem.Program {
	var b elem.Builder
	b.Store(0, 0, b.Load(1, 0))
	b.Store(1, 0, b.Load(0, 0))
	return b.Program()
}()
