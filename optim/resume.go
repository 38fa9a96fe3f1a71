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

func hold(o *Optimizer) (resume.Optimizer, error) {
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

func (h held) Outline() (rate float32, state any) {
	o, loads := h.o, uint64(0)
	for _, p := range o.params.Params {
		loads += p.Loads // a load of the weights alone ends their average
	}
	state = [2]any{o.update.memory, loads}
	if o.scheduled && !o.update.rateIsNew {
		return -1, state
	}
	return o.update.rate[0], state
}

func (h held) Roles() []string {
	roles := slices.Clone(h.o.update.rule.moments)
	if h.o.update.averaging {
		roles = append(roles, averageRole)
	}
	return roles
}

// variables yields the slots that later steps depend on. The count of skipped updates
// is not among them: it only serves to report each one once.
func (l layout) variables(yield func(at int, name string) bool) {
	for at, s := range l.slots {
		if s.name != "" && s.name != skippedName && !yield(at, s.name) {
			return
		}
	}
}

func (l layout) names() (names []string) {
	for _, name := range l.variables {
		names = append(names, name)
	}
	return names
}

// restore returns the block of a position, and whether any variable was given for it.
func (l layout) restore(position int, variables map[resume.Place]float32) (block []float32, isGiven bool) {
	block = l.start(position)
	for at, name := range l.variables {
		if value, ok := variables[resume.Place{Position: position, Name: name}]; ok {
			block[at], isGiven = value, true
		}
	}
	return block, isGiven
}

func (h held) VariableNames() (shared, own []string) {
	return h.o.update.programs.shared.names(), h.o.update.programs.own.names()
}

func (h held) Variables() (map[resume.Place]float32, error) {
	u := &h.o.update
	var p plan.Plan
	fetch := func(l layout, addr plan.Addr) []float32 {
		block := l.start(resume.Shared) // a parameter's is always downloaded
		if addr != 0 {
			p.Download(addr, block)
		}
		return block
	}
	shared, own := fetch(u.programs.shared, u.control), map[int][]float32{}
	for i, s := range u.params {
		if s.control != 0 {
			own[i] = fetch(u.programs.own, s.control)
		}
	}
	if _, err := u.rt.Run(&p); err != nil {
		return nil, err
	}
	if err := u.rt.Wait(); err != nil {
		return nil, err
	}
	if u.rateIsNew {
		shared[slotRate] = u.rate[0]
	}
	variables := map[resume.Place]float32{}
	for at, name := range u.programs.shared.variables {
		variables[resume.Place{Position: resume.Shared, Name: name}] = shared[at]
	}
	for i, block := range own {
		if u.averaging && !u.params[i].hasAverage(h.o.params.Params[i]) {
			block[u.programs.slotAveraged] = 0
		}
		for at, name := range u.programs.own.variables {
			variables[resume.Place{Position: i, Name: name}] = block[at]
		}
	}
	return variables, nil
}

func (h held) Tensor(at resume.Place) plan.Addr {
	if at.Position >= len(h.o.update.params) {
		return 0
	}
	s := &h.o.update.params[at.Position]
	if at.Name == averageRole && !s.hasAverage(h.o.params.Params[at.Position]) {
		return 0
	}
	return h.locate(s, at)
}

func (h held) locate(s *paramState, at resume.Place) plan.Addr {
	switch {
	case at.Name == averageRole:
		return s.average
	case s.moments == 0:
		return 0
	}
	size := h.o.params.Params[at.Position].Shape.Size()
	return s.moments.Plus(size * slices.Index(h.o.update.rule.moments, at.Name))
}

func (h held) Stage(variables map[resume.Place]float32, wanted func(resume.Place) bool) (resume.Staged, error) {
	o := h.o
	// A download of the old count of skipped updates may be in flight.
	if err := o.rt.Wait(); err != nil {
		return nil, err
	}
	s := &staged{held: h, state: state{memory: device.NewHoldings(o, o.rt)}}
	if err := s.allocate(variables, wanted); err != nil {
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

func (s *staged) allocate(variables map[resume.Place]float32, wanted func(resume.Place) bool) (err error) {
	o, memory := s.held.o, s.state.memory
	moments := o.update.rule.moments
	s.state.params = make([]paramState, len(o.params.Params))
	for i, p := range o.params.Params {
		own, has := &s.state.params[i], func(role string) bool { return wanted(resume.Place{Position: i, Name: role}) }
		if slices.ContainsFunc(moments, has) {
			for _, role := range moments {
				if !has(role) {
					return fmt.Errorf("%w: the state of parameter %q lacks the moment %s", graph.ErrArgument, p.Name, role)
				}
			}
			if own.moments, err = memory.Alloc(len(moments) * p.Shape.Size()); err != nil {
				return err
			}
		}
		if o.update.averaging && has(averageRole) {
			if own.average, err = memory.Alloc(p.Shape.Size()); err != nil {
				return err
			}
		}
		if block, isGiven := o.update.programs.own.restore(i, variables); isGiven {
			if own.control, err = s.state.newControlBlock(o.rt, block); err != nil {
				return err
			}
		}
	}
	block, _ := o.update.programs.shared.restore(resume.Shared, variables)
	s.rate = block[slotRate]
	s.state.control, err = s.state.newControlBlock(o.rt, block)
	return err
}

func (s *staged) Tensor(at resume.Place) plan.Addr {
	return s.held.locate(&s.state.params[at.Position], at)
}

// Commit swaps the states, so that Discard has the old one to free.
func (s *staged) Commit() {
	o := s.held.o
	for i, p := range o.params.Params {
		s.state.params[i].loads = p.Loads
	}
	o.update.state, s.state = s.state, o.update.state
	o.update.rate[0], o.update.rateIsNew = s.rate, true
	o.skips = skips{}
}

func (s *staged) Discard() { s.state.memory.Release() }
