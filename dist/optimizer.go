package dist

import (
	"errors"
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/optim"
)

// Optimizer is an optimizer whose Step first sums the gradients of all ranks.
type Optimizer struct {
	*optim.Optimizer
	replica replica
}

// Wrap checks that all ranks have the same model, and gives the optimizer's parameters
// the values that they have on rank 0. Every rank must make its optimizer in the same
// way, and go on to give it the same learning rates.
func (g *Group) Wrap(opt *optim.Optimizer) (*Optimizer, error) {
	if opt == nil {
		return nil, blame.Caller(fmt.Errorf("%w: the optimizer is nil", graph.ErrArgument))
	}
	held, err := optim.Hold(opt)
	if err != nil {
		return nil, blame.Caller(err)
	}
	o := &Optimizer{opt, replica{group: g, params: held.Params(), rule: held.Rule()}}
	held.Release()
	r := &o.replica
	err = r.together(callWrap, func() error {
		if err := r.connect(); err != nil {
			return err
		}
		return r.broadcast()
	})
	if err != nil {
		return nil, err
	}
	return o, nil
}

// Step replaces each rank's gradients by their sum over all ranks, and then takes the
// wrapped optimizer's step. Clipping and the check for values that are not finite
// therefore see the sum. A rank that has had no examples calls Step all the same.
//
// No Backward on the same parameters may run meanwhile. With NCCL, Step waits for the
// other ranks to call it, but not for a GPU that has been given work.
func (o *Optimizer) Step() error {
	r := &o.replica
	if r.group == nil {
		return blame.Caller(fmt.Errorf("%w: the optimizer was not made by Wrap", graph.ErrArgument))
	}
	if err := r.together(callStep, r.sumGradients); err != nil {
		return err
	}
	err := o.Optimizer.Step()
	if err != nil && !errors.Is(err, optim.ErrNotFinite) {
		r.group.fail(err)
	}
	return err
}
