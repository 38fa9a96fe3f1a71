package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// runAttend divides a row by heads and by tiles of queries.
func (r *runner) runAttend() {
	r.spread(r.attentionGrid(r.attentionCycles()), (*worker).attend)
}

// attentionCycles estimates the work of an Attend.
func (t *task) attentionCycles() int {
	const (
		headCycles    = 15 * rowCycles
		softmaxCycles = 10 // for a vector of scores
	)
	rows := t.step.Rows
	samples, total := min(rows, costSamples), 0
	for i := range samples {
		a := t.plan.Attention(t.step, i*rows/samples)
		vectors := ceilDiv(a.Queries, t.set.Lanes) * min(a.Keys, a.Before+a.After+t.set.PanelRows)
		total += a.Heads * (headCycles + vectors*(softmaxCycles+(a.KeySize+a.ValueSize)/2))
	}
	return total * rows / samples
}

// attentionGrid cuts even a single row into several parts a thread, since windows make them unequal.
func (r *runner) attentionGrid(cycles int) grid {
	rows, parts := r.step.Rows, r.parts(cycles)
	return grid{rows: rows, bands: min(rows, parts), slices: ceilDiv(parts, rows)}
}

func (w *worker) attend(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		t := w.startAttention(row)
		if t.alone {
			t.attendAlone(p.across(t.Heads, 1))
			continue
		}
		for units := p.across(t.Heads*t.tiles, 1); units.len() > 0; units.lo++ {
			t.selectQueries(units.lo/t.tiles, units.lo%t.tiles)
			t.attend()
		}
	}
}

// attend takes the keys a run at a time, and keeps for each query the largest score so far, top,
// and the sums of the weights and of the weighted values, both relative to it (Dao et al., 2022).
func (t *queryTile) attend() {
	t.start()
	if t.seesFew() {
		t.score(t.seen)
		t.exponentiate(t.seen, false)
		t.divideByTotal(t.weights, t.seen.len())
		t.weighToColumns(t.resultColumns(), t.weights, t.values.from(t.seen.lo), t.seen.len(), false)
	} else {
		runs := t.runs(t.seen)
		for i := range runs {
			keys := t.run(t.seen, i, runs)
			t.score(keys)
			t.exponentiate(keys, i > 0)
			t.weigh(t.sums, t.weights, t.values.from(keys.lo), keys.len(), i > 0)
		}
		t.storeSums()
	}
	t.storeLogSums()
}

func (t *queryTile) start() {
	t.loadQueries()
	// A finite start gives masked scores a weight of 0 before any other is met.
	t.apply(elem.Const, t.top, 0, 0, t.height, -math.MaxFloat32)
}

func (t *queryTile) resultColumns() columns {
	return t.ownColumns(t.outputAt(plan.OutResult), t.ValueSize)
}

func (t *queryTile) storeSums() {
	t.divideByTotal(t.sums, t.ValueSize)
	t.fromLanes(t.resultColumns(), t.sums)
}

func (t *queryTile) storeLogSums() {
	t.onLines(elem.Log, t.total, t.total, 0, 1)
	tops := t.outputAt(plan.OutLogSums).Plus(t.firstSoftmax())
	move(tops, t.top, t.used)
	move(tops.Plus(t.Queries*t.Heads), t.total, t.used)
}

// exponentiate turns the scores of a run of keys into weights, after dropout, and takes them into top and total.
func (t *queryTile) exponentiate(keys span, earlier bool) {
	n := keys.len()
	t.raiseTop(n, earlier)
	t.eachLine(elem.Sub, t.weights, n, t.top)
	t.onLines(elem.Exp, t.weights, t.weights, 0, n)
	if total := t.fold(elem.Add, t.weights, n); earlier {
		t.onLines(elem.Add, t.total, t.total, total, 1)
	} else {
		move(t.total, total, t.height)
	}
	if t.Dropout > 0 {
		t.draw(keys)
		t.drop(t.weights, n)
	}
}

// raiseTop takes a run's scores into top, and restates the sums of earlier runs, if any.
func (t *queryTile) raiseTop(keys int, earlier bool) {
	largest := t.fold(elem.Max, t.weights, keys)
	if !earlier {
		t.onLines(elem.Max, t.top, t.top, largest, 1)
		return
	}
	factor := t.line
	move(factor, t.top, t.height)
	t.onLines(elem.Max, t.top, t.top, largest, 1)
	t.onLines(elem.Sub, factor, factor, t.top, 1)
	t.onLines(elem.Exp, factor, factor, 0, 1)
	t.onLines(elem.Mul, t.total, t.total, factor, 1)
	t.eachLine(elem.Mul, t.sums, t.ValueSize, factor)
}

func (t *queryTile) divideByTotal(plane plan.Addr, lines int) {
	t.apply(elem.Const, t.line, 0, 0, t.height, 1)
	t.onLines(elem.Div, t.line, t.line, t.total, 1)
	t.eachLine(elem.Mul, plane, lines, t.line)
}
