package gradient

import (
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Weights collects the shares of the parameters' gradients. They are added to those at the end of
// the plan, and the parameters learn of it in Commit, so a pass that fails changes nothing. The
// zero value is ready for Begin.
type Weights struct {
	slots  []tape.Slot
	params []param    // by slot
	rows   []paramRow // those that have a share
	// The shares of those rows: the place of each one's row, and its address.
	places  []int32
	addrs   []plan.Addr
	byPlace flat.Buckets

	gather  plan.Gatherer
	overlay steps.Overlay
}

type paramRow struct{ slot, row int32 }

type param struct {
	Uses
	bands   []steps.Band
	places  []int32 // by row: perhaps its place in rows
	written bool    // the plan has stored into the whole gradient
}

// Uses is the columns that a weight has multiplied, and the gradients of the results.
type Uses struct{ Inputs, Grads plan.Lister }

// Begin starts a pass over the parameters of some slots.
func (w *Weights) Begin(slots []tape.Slot) {
	w.slots, w.params = slots, flat.Resized(w.params, len(slots))
	for i := range w.params {
		p := &w.params[i]
		p.Inputs.Reset()
		p.Grads.Reset()
		p.bands, p.written = p.bands[:0], false
	}
	w.rows, w.places, w.addrs = w.rows[:0], w.places[:0], w.addrs[:0]
}

// Uses returns those of a weight, for the caller to add to.
func (w *Weights) Uses(slot int32) *Uses { return &w.params[slot].Uses }

// GiveBand adds to the gradient of some rows of a parameter.
func (w *Weights) GiveBand(slot int32, b steps.Band) {
	w.params[slot].bands = append(w.params[slot].bands, b)
}

// GiveRow adds the floats at an address to the gradient of a row of a table, or of a dense parameter.
func (w *Weights) GiveRow(slot, row int32, from plan.Addr) {
	p, want := &w.params[slot], paramRow{slot, row}
	if int(row) >= len(p.places) {
		p.places = flat.Zeroed(p.places, w.slots[slot].Rows)
	}
	place := &p.places[row]
	if int(*place) >= len(w.rows) || w.rows[*place] != want { // as one that an earlier pass has left does
		*place, w.rows = int32(len(w.rows)), append(w.rows, want)
	}
	w.places, w.addrs = append(w.places, *place), append(w.addrs, from)
}

// Add adds some columns of a height, and their gradients.
func (u *Uses) Add(p *plan.Plan, inputs []uint64, height int, grads plan.Seq) {
	u.Inputs.AddWords(inputs, height)
	u.Grads.AddSeq(p, grads)
}

// AddTo stores or adds, at an address, the gradient of a weight over these uses, and forgets them.
func (u *Uses) AddTo(p *plan.Plan, w *plan.Weight, to plan.Addr, accumulate bool) {
	p.Add(plan.Step{Kind: plan.Outer, Rows: u.Grads.Len(), Accumulate: accumulate}, []plan.Seq{u.Grads.Take(p), u.Inputs.Take(p)},
		[]plan.Seq{plan.Spaced(to, 0, 1)}, []plan.Seq{plan.Same(w.Rows, 1), plan.Same(w.Cols, 1)})
}

// AddUses adds to a weight's gradient the product of its uses so far.
func (w *Weights) AddUses(p *plan.Plan, slot int32) error {
	own, param := &w.params[slot], w.slots[slot].Param
	if own.Grads.Len() == 0 {
		return nil
	}
	if err := param.NeedGrad(); err != nil {
		return err
	}
	accumulate := own.written || len(param.Touched) > 0
	if accumulate && !own.written {
		w.clearUntouched(p, param)
	}
	own.written = true
	own.AddTo(p, &param.Weight, param.Grad, accumulate)
	return nil
}

// addBands adds them to a parameter's gradient, in place.
func (w *Weights) addBands(p *plan.Plan, slot int32) error {
	own, param := &w.params[slot], w.slots[slot].Param
	if len(own.bands) == 0 {
		return nil
	}
	if err := param.NeedGrad(); err != nil {
		return err
	}
	if !own.written {
		w.clearUntouched(p, param)
	}
	own.written = true
	for bands := range flat.SortedRuns(own.bands, steps.CompareFrames) {
		w.overlay.Sum(&w.gather, param.Grad, bands, true)
		w.gather.AddTo(p)
	}
	return nil
}

func (w *Weights) clearUntouched(p *plan.Plan, param *weights.Param) {
	for row := range param.Rows {
		if !param.IsTouched(row) {
			w.gather.Row(param.Grad.Plus(row*param.Width), param.Width)
		}
	}
	w.gather.AddTo(p)
}

// Finish ends a backward plan.
func (w *Weights) Finish(p *plan.Plan) error {
	for slot := range int32(len(w.params)) {
		if err := w.AddUses(p, slot); err != nil {
			return err
		}
		if err := w.addBands(p, slot); err != nil {
			return err
		}
	}
	defer w.gather.AddTo(p)
	w.byPlace.SortKeys(w.places, len(w.rows))
	for place, r := range w.rows {
		param := w.slots[r.slot].Param
		if err := param.NeedGrad(); err != nil {
			return err
		}
		to := param.Grad.Plus(int(r.row) * param.Width)
		w.gather.Row(to, param.Width)
		if w.params[r.slot].written || param.IsTouched(int(r.row)) {
			w.gather.Source(to)
		}
		for _, i := range w.byPlace.Bucket(place) {
			w.gather.Source(w.addrs[i])
		}
	}
	return nil
}

// Commit tells the parameters which rows the plan has written.
func (w *Weights) Commit() {
	for slot := range w.params {
		for row := 0; w.params[slot].written && row < w.slots[slot].Rows; row++ {
			w.slots[slot].Touch(row)
		}
	}
	for _, r := range w.rows {
		w.slots[r.slot].Touch(int(r.row))
	}
}
