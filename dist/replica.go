package dist

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/mpi"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// replica is one rank's copy of a collection. The lock of the weights guards its fields.
type replica struct {
	group  *Group
	params *weights.Collection
	rule   string // of its optimizer, if it has one
	link   *link  // nil if gradients go through the host

	outline outline
	frozen  []bool // of each parameter, when the outline was made

	rows   rowSet
	cargo  cargo
	plan   plan.Plan
	gather plan.Gatherer
}

func (r *replica) runtime() device.Runtime { return r.params.Store.Runtime }

// together is Group.together for a call about the collection, which it locks.
func (r *replica) together(c call, work func() error) error {
	store, lock := r.params.Store, &r.runtime().Locks().Weights
	lock.Lock()
	defer lock.Unlock()
	if err := cmp.Or(store.Failure, blame.Caller(store.Err())); err != nil {
		return err
	}
	isCurrent := slices.EqualFunc(r.params.Params, r.frozen, func(p *weights.Param, frozen bool) bool { return p.Frozen == frozen })
	if r.outline.text == "" || !isCurrent {
		r.describe()
	}
	return r.group.together(c, r.outline, work)
}

// describe lists all that must be the same for ranks to make the same update.
func (r *replica) describe() {
	lines := []string{"a device that computes with " + r.runtime().Info().Arithmetic, "the optimizer " + r.rule}
	r.frozen = r.frozen[:0]
	for _, p := range r.params.Params {
		kind := "parameter"
		if p.Table {
			kind = "table"
		}
		if p.Frozen {
			kind = "frozen " + kind
		}
		lines = append(lines, fmt.Sprintf("the %s %q %v", kind, p.Name, p.Shape))
		r.frozen = append(r.frozen, p.Frozen)
	}
	r.outline = newOutline(lines...)
}

// broadcast copies the values of rank 0.
func (r *replica) broadcast() error {
	isSource := r.group.Rank() == 0
	r.cargo.reset()
	for _, p := range r.params.Params {
		r.cargo.add(p.Weight.Addr, p.Shape.Size(), isSource)
		if !isSource {
			p.BeforeChange()
			p.Changed()
		}
	}
	return r.cargo.eachLoad(func(l load) error { return r.throughHost(mpi.Broadcast, l) })
}

// sumGradients sums every row that has a gradient on any rank. A dense parameter is one row.
func (r *replica) sumGradients() error {
	params := r.params.Params
	if isIdle := r.rows.mark(params) == 0; isIdle {
		// The other ranks have waited for their losses, which is how an optimizer learns
		// of a skipped update. This one must report it in the same step.
		if err := r.runtime().Wait(); err != nil {
			return err
		}
	}
	if err := r.rows.unite(r.group.comm); err != nil {
		return err
	}
	r.cargo.reset()
	for p, row := range r.rows.all(params) {
		if err := p.NeedGrad(); err != nil {
			return err
		}
		r.cargo.add(p.Grad.Plus(row*p.Width), p.Width, p.IsTouched(row))
	}
	// Rows are touched anew so that all ranks list them in one order, in which the
	// optimizer will add up the gradient's norm.
	for _, p := range params {
		p.ZeroGrad()
	}
	for p, row := range r.rows.all(params) {
		p.Touch(row)
	}
	return r.cargo.eachLoad(func(l load) error {
		if r.link != nil {
			return r.throughLink(l)
		}
		return r.throughHost(mpi.Sum32, l)
	})
}
