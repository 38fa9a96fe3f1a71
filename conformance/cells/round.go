package cells

import (
	"errors"

	"github.com/shoal-ml/shoal/graph"
)

// runRound returns the results that are still to be read.
func (r *runner) runRound(rd *round) (unread []result) {
	r.freeze(rd.frozen)
	rec := r.record(rd, rd.examples)
	if r.script.inference { // which need not keep its values past an update
		r.read("the value of", r.loss(rec.terms))
		r.read("the value of", rec.results...)
	} else {
		r.differentiate(rd, rec)
		unread = rec.results
	}
	if rd.keepsBias {
		r.keepBias(rec)
	}
	r.update(rd)
	r.carried = rec.last
	return unread
}

// keepBias makes the next round start from the expression of a parameter, which an update
// will have left behind.
func (r *runner) keepBias(rec *recording) {
	for i, m := range r.models {
		if last := &rec.last[i]; *last != (state{}) {
			last.c = value{r.param(m.biases[1]), 1}
			r.floats(last.c.Values())
		}
	}
}

// abandon records an example that is never read.
func (r *runner) abandon(rd *round) { r.record(rd, withoutReads(rd.examples[:1])) }

// repeat records an example once more, and reads it.
func (r *runner) repeat(what string, rd *round) {
	r.read(what, r.record(rd, rd.examples[:1]).results...)
}

func (r *runner) loss(terms []graph.Expr) result {
	return result{graph.Sum(terms...), place{round: r.round, register: theLoss}}
}

// differentiate runs the ending of a round.
func (r *runner) differentiate(rd *round, rec *recording) {
	ms, loss, part := r.models, r.loss(rec.terms), rec.terms[0]
	if rd.ending != backward || len(rec.readLater) > 0 {
		r.read("the value of", append(rec.readLater, loss)...)
	}
	switch rd.ending {
	case readOnly:
		return
	case otherLoss:
		loss.Expr = part
	case twoLosses:
		must(r.t, r.g.Backward(part))
		r.noteExprGradients(rd, rec.results)
	case moreWork:
		r.repeat("a repeated value of", rd)
	case revertBetween:
		r.detour(func() { r.abandon(rd) })
	case freezeBetween:
		r.freeze(rd.selected)
	}
	if rd.ending == changedBetween {
		r.change(func() { r.setValues(rd.selected) })
		r.backwardOrRefuse(loss.Expr)
	} else {
		must(r.t, r.g.Backward(loss.Expr))
	}
	r.noteGradients(ms)
	r.noteExprGradients(rd, rec.results)
}

// backwardOrRefuse differentiates a loss whose weights have changed. That may fail, but must
// otherwise give the gradient at the former weights.
func (r *runner) backwardOrRefuse(loss graph.Expr) {
	refused := r.isReference() && r.tested.refusals[len(r.out.refusals)]
	if !refused {
		err := r.g.Backward(loss)
		if refused = errors.Is(err, graph.ErrWeightsChanged); !refused {
			must(r.t, err)
		}
	}
	r.out.refusals = append(r.out.refusals, refused)
}

// noteExprGradients takes a sample, since each is a wait for the device.
func (r *runner) noteExprGradients(rd *round, results []result) {
	if !rd.exprGradients || r.changes > 0 { // after a change, there are none
		return
	}
	const stride = 5
	for i := r.resets % stride; i < len(results); i += stride {
		r.out.add("the gradient of", results[i].place, r.floats(results[i].Gradient()))
	}
	r.reach(exprGradients)
}

func (r *runner) update(rd *round) {
	apply := func() {
		switch rd.update {
		case sgdStep:
			r.change(r.stepSGD)
		case setValues:
			r.change(func() { r.setValues(rd.selected) })
		}
		for _, m := range r.models {
			m.params.ZeroGradients()
		}
	}
	switch rd.around {
	case allComputed:
		apply()
	case somePending:
		r.abandon(rd)
		apply()
		r.repeat("an updated value of", rd)
	case inDetour:
		r.detour(func() {
			apply()
			r.repeat("an updated value of", rd)
		})
	}
}

// withoutReads returns examples whose recording computes nothing.
func withoutReads(examples []example) (quiet []example) {
	for _, e := range examples {
		var instances []instance
		for _, in := range e.instances {
			c := *in.cell
			c.readAtOnce, in.cell, in.detour = 0, &c, nil
			instances = append(instances, in)
		}
		e.instances = instances
		quiet = append(quiet, e)
	}
	return quiet
}
