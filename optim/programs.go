package optim

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
)

// programs are the element-wise parts of a step.
type programs struct {
	shared layout // its other inputs are the sum of the gradient's squares, and with Clip the scaled sum
	own    layout // of each parameter; its other inputs are the shared block, and that again or zeros

	// These are of type inPlace.
	update  *elem.Program // changes the weight and the moments, given the gradient
	replace *elem.Program // changes the weight to a new one; nil unless the rule is on a simplex
	sweep   *elem.Program // changes the weight and its average, if any; nil with no decay and no averages

	slotAveraged int // in a parameter's block
}

func newPrograms(r rule, cfg *config) programs {
	shared, own := &control{}, &control{factors: cfg.factors}
	squares, scaledSquares := shared.input(1, 0), shared.input(2, 0)
	finite := squares.isFinite()
	if cfg.clip > 0 && cfg.clip < maxSquarable {
		finite = scaledSquares.isFinite()
	}
	rate := shared.begin(finite)
	own.finite, own.touched = own.input(1, slotFinite), own.input(2, slotFinite)
	var clip []int
	if cfg.clip > 0 {
		first, second := clipping(cfg.clip, squares, scaledSquares)
		clip = []int{shared.publish(first), shared.publish(second)}
	}
	p := programs{update: updateProgram(own, r, shared.publish(cfg.schedule.apply(shared, rate.term)), clip)}
	if r.simplex {
		p.replace = replaceProgram()
	}
	if cfg.decay > 0 || cfg.averaging {
		p.sweep, p.slotAveraged = sweepProgram(own, cfg)
	}
	if cfg.cycle != nil {
		shared.follow(rate, cfg.cycle)
	}
	p.shared, p.own = shared.layout(), own.layout()
	return p
}

// inPlace builds a program whose first inputs are also its outputs.
type inPlace struct {
	b      elem.Builder
	inputs []term // all but the parameter's block and the shared one, which follow them
}

func newInPlace(inputs int) *inPlace {
	p := &inPlace{}
	for i := range inputs {
		p.inputs = append(p.inputs, term{&p.b, p.b.Load(i, 0)})
	}
	return p
}

// own and shared read the control blocks.
func (p *inPlace) own(slot int) term    { return term{&p.b, p.b.Scalar(len(p.inputs), slot)} }
func (p *inPlace) shared(slot int) term { return term{&p.b, p.b.Scalar(len(p.inputs)+1, slot)} }

// finish stores new values over the first inputs, unless the step is skipped.
func (p *inPlace) finish(values ...term) *elem.Program {
	for i, x := range values {
		p.b.Store(i, 0, p.shared(slotFinite).choose(x, p.inputs[i]).v)
	}
	return p.b.Program()
}

// updateProgram takes the shared slots of this step's rate and of the factors that clip.
func updateProgram(own *control, r rule, rate int, clip []int) *elem.Program {
	p := newInPlace(len(r.moments) + 2)
	state, g := slices.Clone(p.inputs[:1+len(r.moments)]), p.inputs[1+len(r.moments)]
	for _, slot := range clip {
		g = g.mul(p.shared(slot))
	}
	factors := []term{p.shared(rate)}
	if r.prepare != nil {
		factors = r.prepare(own, own.input(1, rate))
		for i, factor := range factors {
			factors[i] = p.own(own.publish(factor))
		}
	}
	state[0] = r.update(state[0], g, factors, state[1:])
	return p.finish(state...)
}

func replaceProgram() *elem.Program {
	p := newInPlace(2)
	return p.finish(p.inputs[1])
}

func sweepProgram(own *control, cfg *config) (_ *elem.Program, slotAveraged int) {
	decayed := func(p *inPlace) term {
		w := p.inputs[0]
		if cfg.decay == 0 {
			return w
		}
		if cfg.scalesSweep() {
			return w.sub(w.bounded().mul(p.own(own.publish(own.scaled(ofDecay, own.finite.constant(cfg.decay))))))
		}
		return w.sub(w.bounded().scale(cfg.decay)) // 1 − decay would round a small decay badly
	}
	if !cfg.averaging {
		p := newInPlace(1)
		return p.finish(decayed(p)), 0
	}
	// The latest step counts 1, and all steps together count total.
	total := own.variable("averaged", 0)
	share := own.publish(total.constant(1).div(total.set(total.scale(cfg.memory).shift(1))))
	p := newInPlace(2)
	w, average := decayed(p), p.inputs[1]
	return p.finish(w, average.add(p.own(share).mul(w.sub(average.bounded())))), total.slot
}
