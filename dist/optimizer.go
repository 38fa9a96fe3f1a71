package dist

import (
	"errors"
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/optim"
)

// Optimizer is an optimizer whose Step first sums the gradients of all ranks.
type Optimizer struct {
	*optim.Optimizer
	replica replica
}

// Wrap checks that all ranks have the same model, and optimizers of the same rule and
// options. It then gives them rank 0's weights, learning rate and optimizer state.
//
// The model is the whole tree of collections that the optimizer's is part of. Parameters
// that are added to it later draw the same values on all ranks.
func (g *Group) Wrap(opt *optim.Optimizer) (*Optimizer, error) {
	if opt == nil {
		return nil, blame.Caller(fmt.Errorf("%w: the optimizer is nil", graph.ErrArgument))
	}
	held, err := g.hold(callWrap, opt)
	if err != nil {
		return nil, err
	}
	defer held.Release()
	params := held.Params()
	o := &Optimizer{opt, replica{group: g, model: params.Store.Root, params: params, settings: describeSettings(held)}}
	r := &o.replica
	err = r.together(callWrap, func() error {
		if err := r.connect(); err != nil {
			return err
		}
		if err := r.broadcast(); err != nil {
			return err
		}
		defer r.noteEqual(held)
		return r.broadcastState(held)
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

// hold locks an optimizer for a collective call.
func (g *Group) hold(c call, opt *optim.Optimizer) (resume.Optimizer, error) {
	held, err := door.Hold(opt)
	if err != nil {
		return nil, g.refuse(c, err)
	}
	return held, nil
}

func describeSettings(opt resume.Optimizer) []string {
	lines := []string{"the optimizer " + opt.Rule(), fmt.Sprintf("an optimizer of %q", opt.Params().Prefix)}
	for _, s := range opt.Settings() {
		lines = append(lines, fmt.Sprintf("the option %s = %s", s.Name, s.Value))
	}
	return lines
}

// Step replaces each rank's gradients by their sum over all ranks, and then takes the
// wrapped optimizer's step. Clipping and the check for values that are not finite
// therefore see the sum. A rank that has had no examples calls Step all the same.
//
// If the ranks' weights, rates or optimizer states have come to differ, as by a load on
// one of them, Step updates nothing and gives ErrMismatch.
//
// No Backward or change of the model or the optimizer may run meanwhile. With NCCL, Step
// waits for the other ranks to call it, and for a GPU only as the wrapped one does.
func (o *Optimizer) Step() error {
	r := &o.replica
	if r.group == nil {
		return blame.Caller(fmt.Errorf("%w: the optimizer was not made by Wrap", graph.ErrArgument))
	}
	if r.group.comm == nil {
		if err := r.together(callStep, nil); err != nil {
			return err
		}
		return o.Optimizer.Step()
	}
	if err := o.sumGradients(); err != nil {
		return err
	}
	err := o.Optimizer.Step()
	if err != nil && !errors.Is(err, optim.ErrNotFinite) {
		r.group.fail(err)
	}
	defer r.model.Store.Lock()()
	r.agreed.note(r.params.Params)
	return err
}

func (o *Optimizer) sumGradients() error {
	r := &o.replica
	held, err := r.group.hold(callStep, o.Optimizer)
	if err != nil {
		return err
	}
	defer held.Release()
	return r.together(callStep, func() error { return r.sumGradients(held) })
}
