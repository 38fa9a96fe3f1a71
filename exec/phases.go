package exec

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// lifetime is the span of phases in which a buffer holds something.
type lifetime struct{ written, lastRead int32 }

const (
	beforeSteps = -1            // the phase of uploads
	afterSteps  = math.MaxInt32 // the phase of downloads
)

// assignPhases numbers the steps' phases and finds the buffers' lifetimes. If
// phased is set, it moves each step to the earliest phase that its inputs allow;
// otherwise each step is a phase.
//
// Only local buffers are tracked. A step that writes real memory, such as a
// parameter's gradient, has a phase to itself that no other step crosses. But on any
// device, unless the plan is serial, consecutive Outers into different matrices share one.
func (l *layout) assignPhases(p *plan.Plan, phased bool) {
	l.lives = flat.Filled(l.lives, len(p.Buffers), lifetime{beforeSteps, beforeSteps})
	l.outers = l.outers[:0]
	var floor, phases int32
	for i := range p.Steps {
		s := &p.Steps[i]
		out := firstOutput(p, s)
		l.buffers = p.AppendBuffers(l.buffers[:0], p.In(s))
		switch {
		case !p.Serial && l.joinsOuters(s, out):
			s.Phase = phases - 1
		case !phased || !out.IsLocal():
			s.Phase, floor = phases, phases+1
		default:
			s.Phase = floor
			for _, b := range l.buffers {
				s.Phase = max(s.Phase, l.lives[b].written+1)
			}
		}
		phases = max(phases, s.Phase+1)
		for _, b := range l.buffers {
			l.lives[b].lastRead = max(l.lives[b].lastRead, s.Phase)
		}
		l.buffers = p.AppendBuffers(l.buffers[:0], p.Out(s))
		for _, b := range l.buffers {
			l.lives[b] = lifetime{s.Phase, s.Phase}
		}
	}
	for _, d := range p.Downloads {
		if d.Addr.IsLocal() {
			l.lives[d.Addr.Buffer()].lastRead = afterSteps
		}
	}
	l.phases = int(phases)
	if phased {
		l.sortByPhase(p)
	}
}

// firstOutput returns the first address that a step writes, passing over empty sequences.
func firstOutput(p *plan.Plan, s *plan.Step) plan.Addr {
	for _, out := range p.Out(s) {
		if out.Len > 0 {
			return p.Addr(out, 0)
		}
	}
	return 0
}

// joinsOuters is called for every step in turn, and reports whether it can share the
// phase of the one before. An Outer into real memory writes the whole gradient of a
// weight, which no Outer reads.
func (l *layout) joinsOuters(s *plan.Step, out plan.Addr) bool {
	const most = 64 // keeps the search short
	isOuter := s.Kind == plan.Outer && !out.IsLocal()
	if !isOuter || len(l.outers) == most || slices.Contains(l.outers, out) {
		l.outers = l.outers[:0]
	}
	if isOuter {
		l.outers = append(l.outers, out)
	}
	return len(l.outers) > 1
}

func (l *layout) sortByPhase(p *plan.Plan) {
	l.byPhase.Sort(len(p.Steps), l.phases, func(i int) int32 { return p.Steps[i].Phase })
	l.steps = l.steps[:0]
	for _, i := range l.byPhase.Items {
		l.steps = append(l.steps, p.Steps[i])
	}
	copy(p.Steps, l.steps)
	clear(l.steps)
}
