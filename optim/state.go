package optim

import (
	"cmp"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
)

// state is all that an optimizer keeps on the device. Each part is made by the
// first step that needs it, and until then its address is 0.
type state struct {
	memory  *device.Holdings
	control plan.Addr    // the shared block
	zeros   plan.Addr    // a chunk that stands in for missing gradients
	params  []paramState // by position in the collection
}

type paramState struct {
	control plan.Addr
	moments plan.Addr // the rule's, end to end, each laid out like the weights
	average plan.Addr
	loads   uint64 // the parameter's, when the average began
	swapped bool   // the weights and their average have changed places
}

// hasAverage reports whether there is an average, and no load has made it stale.
func (s *paramState) hasAverage(p *weights.Param) bool { return s.average != 0 && s.loads == p.Loads }

// release frees the state, and leaves the parameters with the values that they have.
func (s *state) release(params []*weights.Param) {
	for i, own := range s.params {
		if own.moments != 0 || own.average != 0 {
			params[i].WarnSavers()
		}
		if own.swapped {
			params[i].Averaged = false
		}
	}
	s.memory.Release()
}

// allocate makes the state that this step is the first to need.
func (u *updater) allocate(params []*weights.Param) (err error) {
	if u.zeros == 0 {
		if u.zeros, err = u.zeroed(chunk); err != nil {
			return err
		}
	}
	if u.control == 0 {
		if u.control, err = u.newControlBlock(u.rt, u.programs.shared.start(resume.Shared)); err != nil {
			return err
		}
	}
	u.params = flat.Extended(u.params, len(params), paramState{})
	for i, p := range params {
		if p.Frozen {
			continue
		}
		s, size := &u.params[i], p.Shape.Size()
		if s.control == 0 && len(u.programs.own.slots) > 0 {
			if s.control, err = u.newControlBlock(u.rt, u.programs.own.start(i)); err != nil {
				return err
			}
		}
		if s.moments == 0 && len(u.rule.moments) > 0 && u.isUpdated(p) {
			if s.moments, err = u.zeroed(len(u.rule.moments) * size); err != nil {
				return err
			}
		}
		if u.averaging && !s.hasAverage(p) {
			if err := u.beginAverage(p, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// beginAverage makes an average of no steps, which equals the weights.
func (u *updater) beginAverage(p *weights.Param, s *paramState) (err error) {
	average, size := s.average, p.Shape.Size()
	if average == 0 {
		if average, err = u.memory.Alloc(size); err != nil {
			return err
		}
	}
	if err := cmp.Or(p.Draw(), u.fill(average, size, p.Weight.Addr), u.fill(s.control.Plus(u.programs.slotAveraged), 1, 0)); err != nil {
		return err
	}
	s.average, s.loads = average, p.Loads
	return nil
}

func (s *state) newControlBlock(rt device.Runtime, start []float32) (plan.Addr, error) {
	addr, err := s.memory.Alloc(len(start))
	if err != nil {
		return 0, err
	}
	if err := device.Write(rt, addr, start); err != nil {
		return 0, err
	}
	return addr, nil
}

func (u *updater) zeroed(floats int) (plan.Addr, error) {
	addr, err := u.memory.Alloc(floats)
	if err != nil {
		return 0, err
	}
	if err := u.fill(addr, floats, 0); err != nil {
		return 0, err
	}
	return addr, nil
}

// fill copies some floats, or writes zeros if from is 0.
func (u *updater) fill(addr plan.Addr, floats int, from plan.Addr) error {
	var gather plan.Gatherer
	for at := 0; at < floats; at += chunk {
		gather.Row(addr.Plus(at), min(chunk, floats-at))
		if from != 0 {
			gather.Source(from.Plus(at))
		}
	}
	u.plan.Reset()
	gather.AddTo(&u.plan)
	_, err := u.rt.Run(&u.plan)
	return err
}
