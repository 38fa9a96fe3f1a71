package checkpoint

import (
	"errors"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
	"github.com/shoal-ml/shoal/optim"
)

// model is all that one call saves or loads, while it is locked.
type model struct {
	*config
	rt     device.Runtime
	params []param
	held   []resume.Optimizer
	names  map[*weights.Param]string
}

// param is a parameter with its name in the file.
type param struct {
	*weights.Param
	name string
}

// hold locks the optimizers and then the weights, in the order that a step does,
// and runs a function on the model. The lock is Store.Lock or Store.RLock.
func hold(params *graph.Params, c *config, lock func(*weights.Store) func(), use func(*model) error) error {
	if c.Err != nil {
		return c.Err
	}
	collection := graph.Collection(params)
	m := &model{config: c, rt: collection.Store.Runtime, names: map[*weights.Param]string{}}
	for _, o := range c.optimizers {
		held, err := optim.Hold(o)
		if err != nil {
			return err
		}
		defer held.Release()
		if held.Params().Store != collection.Store {
			return args.Errorf("the optimizer belongs to another collection")
		}
		m.held = append(m.held, held)
	}
	defer lock(collection.Store)()
	if err := errors.Join(collection.Store.Failure, collection.Store.Err()); err != nil {
		return err
	}
	if err := m.name(collection); err != nil {
		return err
	}
	return use(m)
}

// name lists the parameters that the renaming keeps.
func (m *model) name(collection *weights.Collection) error {
	for _, p := range collection.Params {
		if name := m.rename(strings.TrimPrefix(p.Name, collection.Prefix)); name != "" {
			m.params = append(m.params, param{p, m.prefix + name})
			m.names[p] = m.prefix + name
		}
	}
	for _, o := range m.held {
		for _, p := range o.Params().Params {
			if m.names[p] == "" {
				return args.Errorf("the optimizer updates %q, which is not among the parameters", p.Name)
			}
		}
	}
	return nil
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
