package optim

import (
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Hold locks an optimizer and returns its inside. It is a door for package
// checkpoint: its signature names an internal type, and it may change in any release.
func Hold(o *Optimizer) (resume.Optimizer, error) {
	o.mu.Lock()
	err := o.check()
	switch {
	case err != nil:
	case o.averagesInUse:
		err = fmt.Errorf("%w: the averages are in use; call UseAverages(false) first, or leave the optimizer out", graph.ErrArgument)
	default:
		return held{o}, nil
	}
	o.mu.Unlock()
	return nil, err
}

type held struct{ o *Optimizer }

const averageRole = "average"

func (h held) Release()                    { h.o.mu.Unlock() }
func (h held) Rule() string                { return h.o.update.rule.name }
func (h held) Settings() []resume.Setting  { return h.o.settings }
func (h held) Params() *weights.Collection { return h.o.params }

func (h held) Roles() []string {
	roles := slices.Clone(h.o.update.rule.moments)
	if h.o.update.averaging {
		roles = append(roles, averageRole)
	}
	return roles
}

// eachVariable visits the slots that later steps depend on. The count of skipped
// updates is not among them: it only serves to report each one once.
func (h held) eachVariable(visit func(at int, name string)) {
	for at, s := range h.o.update.programs.slots {
		if s.name != "" && at != slotSkipped {
			visit(at, s.name)
		}
	}
}

func (h held) Variables() (map[string]float32, error) {
	u := &h.o.update
	block := u.programs.startingBlock()
	if u.control != 0 {
		if err := device.Read(u.rt, u.control, block); err != nil {
			return nil, err
		}
	}
	if u.rateIsNew {
		block[slotRate] = u.rate[0]
	}
	variables := map[string]float32{}
	h.eachVariable(func(at int, name string) { variables[name] = block[at] })
	return variables, nil
}

func (h held) Tensor(position int, role string) plan.Addr {
	return h.locate(&h.o.update.state, position, role)
}

func (h held) locate(s *state, position int, role string) plan.Addr {
	switch {
	case position >= len(s.params):
		return 0
	case role == averageRole:
		return s.params[position].average
	case s.params[position].moments == 0:
		return 0
	}
	size := h.o.params.Params[position].Shape.Size()
	return s.params[position].moments.Plus(size * slices.Index(h.o.update.rule.moments, role))
}

func (h held) Stage(variables map[string]float32, wanted func(position int, role string) bool) (resume.Staged, error) {
	o := h.o
	// A download of the old count of skipped updates may be in flight.
	if err := o.rt.Wait(); err != nil {
		return nil, err
	}
	block := o.update.programs.startingBlock()
	h.eachVariable(func(at int, name string) { block[at] = variables[name] })
	s := &staged{held: h, rate: block[slotRate], state: state{memory: device.NewHoldings(o, o.rt)}}
	if err := s.allocate(block, wanted); err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}

type staged struct {
	held  held
	rate  float32
	state state
}

func (s *staged) allocate(block []float32, wanted func(position int, role string) bool) (err error) {
	o, memory := s.held.o, s.state.memory
	moments := o.update.rule.moments
	s.state.params = make([]paramState, len(o.params.Params))
	for i, p := range o.params.Params {
		if slices.ContainsFunc(moments, func(role string) bool { return wanted(i, role) }) {
			for _, role := range moments {
				if !wanted(i, role) {
					return fmt.Errorf("%w: the state of parameter %q lacks the moment %s", graph.ErrArgument, p.Name, role)
				}
			}
			if s.state.params[i].moments, err = memory.Alloc(len(moments) * p.Shape.Size()); err != nil {
				return err
			}
		}
		if o.update.averaging && wanted(i, averageRole) {
			if s.state.params[i].average, err = memory.Alloc(p.Shape.Size()); err != nil {
				return err
			}
		}
	}
	s.state.control, err = s.state.newControlBlock(o.rt, block)
	return err
}

func (s *staged) Tensor(position int, role string) plan.Addr {
	return s.held.locate(&s.state, position, role)
}

// Commit swaps the states, so that Discard has the old one to free.
func (s *staged) Commit() {
	o := s.held.o
	o.update.state, s.state = s.state, o.update.state
	o.update.rate[0], o.update.rateIsNew = s.rate, true
	o.skips = skips{}
}

func (s *staged) Discard() { s.state.memory.Release() }
