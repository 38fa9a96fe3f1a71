package checkpoint

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
	"github.com/shoal-ml/shoal/optim"
)

// model is all that one call saves or loads.
type model struct {
	*config
	rt     device.Runtime
	params []param
	held   []resume.Optimizer // until hold returns
	names  map[*weights.Param]string

	existing int // how many parameters the store had when they were named
}

// param is a parameter with its name in the file.
type param struct {
	*weights.Param
	name string
}

// hold names the parameters, which may call the user's code. Then it locks the optimizers
// and the weights, in the order that a step does, and runs a function on the model. The
// lock is Store.Lock or Store.RLock.
func hold(params *graph.Params, c *config, lock func(*weights.Store) func(), use func(*model) error) error {
	if c.Err != nil {
		return c.Err
	}
	collection := door.Collection(params)
	store := collection.Store
	m := &model{config: c, rt: store.Runtime, names: map[*weights.Param]string{}, held: make([]resume.Optimizer, len(c.optimizers))}
	m.name(collection)
	for _, i := range lockOrder(c.optimizers) {
		held, err := door.Hold(c.optimizers[i])
		if err != nil {
			return err
		}
		defer held.Release()
		if held.Params().Store != store {
			return args.Errorf("the optimizer belongs to another collection")
		}
		m.held[i] = held
	}
	defer lock(store)()
	if err := cmp.Or(errors.Join(store.Failure, store.Err()), collection.CheckFilled()); err != nil {
		return err
	}
	for _, o := range m.held {
		for _, p := range m.updatedBy(o) {
			if m.names[p] == "" {
				return args.Errorf("the optimizer updates %q, which is not among the parameters", p.Name)
			}
		}
	}
	return use(m)
}

// lockOrder sorts optimizers by address, so that calls that name them in different orders
// cannot wait for each other.
func lockOrder(optimizers []*optim.Optimizer) (order []int) {
	for i := range optimizers {
		order = append(order, i)
	}
	address := func(i int) uintptr { return reflect.ValueOf(optimizers[i]).Pointer() }
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(address(i), address(j)) })
	return order
}

// name lists the parameters that the renaming keeps.
func (m *model) name(collection *weights.Collection) {
	unlock := collection.Store.RLock()
	params := collection.Params // it is only ever appended to
	m.existing = len(collection.Store.Root.Params)
	unlock()
	for _, p := range params {
		if name := m.rename(strings.TrimPrefix(p.Name, collection.Prefix)); name != "" {
			m.params = append(m.params, param{p, m.prefix + name})
			m.names[p] = m.prefix + name
		}
	}
}

// updatedBy returns an optimizer's parameters, less any that were added after the naming.
func (m *model) updatedBy(o resume.Optimizer) []*weights.Param {
	params := o.Params().Params
	if late := slices.IndexFunc(params, func(p *weights.Param) bool { return p.Index >= m.existing }); late >= 0 {
		return params[:late]
	}
	return params
}

// extents returns a parameter's shape as package graph has it.
func extents(p *weights.Param) []int {
	dims := make([]int, p.Shape.Rank())
	for axis := range dims {
		dims[axis] = p.Shape.Dim(axis)
	}
	return dims
}

// rowsFirst moves the axis that numbers a table's rows from the end to the front,
// where NumPy and PyTorch expect it.
func rowsFirst(dims []int, table bool) []int {
	if !table {
		return dims
	}
	last := len(dims) - 1
	return slices.Concat(dims[last:], dims[:last])
}

// fileShape returns a parameter's shape as a file has it.
func fileShape(p *weights.Param) []int { return rowsFirst(extents(p), p.Table) }
