package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/weights"
)

// weightGradients collects what a backward pass owes the parameters. It is added
// to their gradients at the end of the plan, and they learn of it in Commit, so
// a pass that fails changes nothing.
type weightGradients struct {
	owed     []owed     // by slot
	owedRows []paramRow // those that are owed a gradient
	// The shares of those rows: the place of each one's row, and its address.
	places  []int32
	addrs   []plan.Addr
	byPlace flat.Buckets
	eager   bool // each batch of products adds to its weight's gradient by itself
}

type paramRow struct{ slot, row int32 }

// owed is what a backward pass owes one parameter, and the operands of its products.
type owed struct {
	// The columns that the weight multiplied, and the gradients of the results.
	inputs, grads plan.Lister
	pending       []product // those that multiplyBack has yet to see, by their gradients
	bands         []band    // from excerpts
	terms         []uint64  // whole gradients, from groups that share the parameter
	copies        []int32   // for copiesOf
	rows          []int32   // by row: perhaps its place in owedRows
	written       bool      // the plan has stored into the whole gradient
}

func (l *lowerer) forgetWeights() {
	l.owed = flat.Resized(l.owed, len(l.tape.Params))
	for i, o := range l.owed {
		o.inputs.Reset()
		o.grads.Reset()
		l.owed[i] = owed{inputs: o.inputs, grads: o.grads, pending: o.pending[:0], bands: o.bands[:0], terms: o.terms[:0], copies: o.copies[:0], rows: o.rows}
	}
	// Other passes may touch the gradients while the user's code runs.
	l.eager = !l.runs(planning.DeferWeights) && !l.callsUser()
	l.owedRows, l.places, l.addrs = l.owedRows[:0], l.places[:0], l.addrs[:0]
}

// currentParam returns the parameter that a unit read, and fails the pass if it has changed.
func (l *lowerer) currentParam(slot int, u int32) *weights.Param {
	l.fail(l.checkVersion(slot, u))
	return l.tape.Params[slot].Param
}

func (l *lowerer) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// giveToRow adds the floats at an address to the gradient of a parameter's row.
func (l *lowerer) giveToRow(slot, row int, from plan.Addr) {
	l.places, l.addrs = append(l.places, l.placeOfRow(slot, row)), append(l.addrs, from)
}

// placeOfRow finds or adds one in owedRows. A place that an earlier pass has left fails the test.
func (l *lowerer) placeOfRow(slot, row int) int32 {
	o, want := &l.owed[slot], paramRow{int32(slot), int32(row)}
	if row >= len(o.rows) {
		o.rows = flat.Zeroed(o.rows, l.tape.Params[slot].Rows)
	}
	place := &o.rows[row]
	if int(*place) >= len(l.owedRows) || l.owedRows[*place] != want {
		*place, l.owedRows = int32(len(l.owedRows)), append(l.owedRows, want)
	}
	return *place
}

// giveToParam adds rows of floats to the gradient of a dense parameter.
func (l *lowerer) giveToParam(slot int, rows plan.Seq) {
	l.placeOfRow(slot, 0)
	l.owed[slot].terms = l.plan.AppendWords(l.owed[slot].terms, rows)
}

// weightProduct adds the gradient of a weight over the uses collected so far.
func (l *lowerer) weightProduct(slot int) {
	p, uses := l.tape.Params[slot], &l.owed[slot]
	defer uses.inputs.Reset()
	defer uses.grads.Reset()
	step := plan.Step{Kind: plan.Outer, Rows: uses.grads.Len()}
	var to plan.Addr
	switch {
	case step.Rows == 0:
		return
	case l.cfg.NodeGradients:
		to = l.plan.NewBuffer(p.Shape.Size(), true)
		l.give(l.refs[p.Node], to)
	case p.Frozen || !l.needGrad(p.Param):
		return
	default:
		to, step.Accumulate = p.Grad, uses.written || len(p.Touched) > 0
		if step.Accumulate && !uses.written {
			l.clearUntouched(p.Param)
		}
		uses.written = true
	}
	l.plan.Add(step, []plan.Seq{uses.grads.Take(l.plan), uses.inputs.Take(l.plan)},
		[]plan.Seq{plan.Spaced(to, 0, 1)}, []plan.Seq{plan.Same(p.Weight.Rows, 1), plan.Same(p.Weight.Cols, 1)})
}

// addExcerpts adds the gradients of a parameter's excerpts to its own, in place.
func (l *lowerer) addExcerpts(slot int) {
	p, o := l.tape.Params[slot].Param, &l.owed[slot]
	if len(o.bands) == 0 || !l.needGrad(p) {
		return
	}
	if !o.written {
		l.clearUntouched(p)
	}
	o.written = true
	for bands := range sortedRuns(o.bands, compareFrames) {
		l.overlay.sum(&l.gather, p.Grad, bands, true)
		l.gather.AddTo(l.plan)
	}
}

func (l *lowerer) needGrad(p *weights.Param) bool {
	if l.err == nil {
		l.err = p.NeedGrad()
	}
	return l.err == nil
}

func (l *lowerer) clearUntouched(p *weights.Param) {
	for row := range p.Rows {
		if !p.IsTouched(row) {
			l.gather.Row(p.Grad.Plus(row*p.Width), p.Width)
		}
	}
	l.gather.AddTo(l.plan)
}

// finishWeights ends a backward plan.
func (l *lowerer) finishWeights() {
	for slot := range l.owed {
		l.weightProduct(slot)
		l.addExcerpts(slot)
	}
	if l.cfg.NodeGradients {
		l.active = l.active[:0]
		for u := range l.units {
			l.active = append(l.active, int32(u))
		}
		l.settle(l.active, 0, 1)
		return
	}
	l.byPlace.SortKeys(l.places, len(l.owedRows))
	for place, owed := range l.owedRows {
		slot, row := owed.slot, int(owed.row)
		p := l.tape.Params[slot].Param
		if !l.needGrad(p) {
			break
		}
		to := p.Grad.Plus(row * p.Width)
		l.gather.Row(to, p.Width)
		if l.owed[slot].written || p.IsTouched(row) {
			l.gather.Source(to)
		}
		for _, i := range l.byPlace.Bucket(place) {
			l.gather.Source(l.addrs[i])
		}
		l.gather.Sources(l.owed[slot].terms)
	}
	l.gather.AddTo(l.plan)
}

// commitWeights tells the parameters which rows the plan has written.
func (l *lowerer) commitWeights() {
	for slot, uses := range l.owed {
		if p := l.tape.Params[slot]; uses.written {
			for row := range p.Rows {
				p.Touch(row)
			}
		}
	}
	for _, owed := range l.owedRows {
		l.tape.Params[owed.slot].Touch(int(owed.row))
	}
}
