package kernels

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// gradientTile is what a queryTile needs for AttendGrad alone. There, top and rest add up to the
// logarithms of the denominators, and total is the dot product of each result with its gradient.
type gradientTile struct {
	grads                   plan.Addr // a plane of the results' gradients
	scoreGrads              plan.Addr // a plane with a line for each key of a run
	rest                    plan.Addr // a line
	queryPanels, gradPanels plan.Addr // the queries and the results' gradients, by packColumns
	unread                  []int     // the lanes whose gradient is all zeros
}

// sides says which gradients a pass computes.
type sides struct {
	queries bool // and scores
	keys    bool // and values
}

// runAttendGrad divides a row by key heads, since all their queries add to the same gradients. If
// that would leave many threads idle, it finds the scores twice instead: once for shares of the
// queries, and once for shares of the keys. Either way each sum has the same terms in the same order.
func (r *runner) runAttendGrad() {
	const forward, once, twice = 2, 5, 7 // the numbers of products
	cycles := r.attentionCycles() * once / forward
	threads := min(r.parts(cycles), len(r.workers))
	if keyHeads := r.step.Rows * r.plan.Attention(r.step, 0).KeyHeads; keyHeads*twice < threads*once {
		r.spreadRows(cycles, (*worker).attendGradBySides)
	} else {
		r.spread(r.attentionGrid(cycles), (*worker).attendGrad)
	}
}

func (w *worker) attendGrad(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		t := w.startAttention(row)
		for heads := p.across(t.KeyHeads, 1); heads.len() > 0; heads.lo++ {
			t.backKeyHead(heads.lo, span{0, t.Keys}, sides{queries: true, keys: true})
		}
	}
}

func (w *worker) attendGradBySides(p part) {
	for row := p.rows.lo; row < p.rows.hi; row++ {
		t := w.startAttention(row)
		for units := p.across(t.Heads*t.tiles, 1); units.len() > 0; units.lo++ {
			t.selectQueries(units.lo/t.tiles, units.lo%t.tiles)
			t.back(t.seen, sides{queries: true})
		}
		share := p.across(t.KeyHeads*t.Keys, 1)
		for head := range t.KeyHeads {
			if keys := (span{share.lo - head*t.Keys, share.hi - head*t.Keys}).within(span{0, t.Keys}); keys.len() > 0 {
				t.backKeyHead(head, keys, sides{keys: true})
			}
		}
	}
}

// within returns the overlap of two spans. If there is none, its length is not positive.
func (s span) within(other span) span { return span{max(s.lo, other.lo), min(s.hi, other.hi)} }

// backKeyHead has all queries of a key head meet some of its keys.
func (t *queryTile) backKeyHead(keyHead int, keys span, wanted sides) {
	keyGrads, valueGrads := t.keyGradColumns(keyHead)
	for i := keys.lo; i < keys.hi; i++ {
		clear(hostmem.Floats(keyGrads.at(i), keyGrads.size))
		clear(hostmem.Floats(valueGrads.at(i), valueGrads.size))
	}
	group := t.Heads / t.KeyHeads
	for head := keyHead * group; head < (keyHead+1)*group; head++ {
		for tile := range t.tiles {
			t.selectQueries(head, tile)
			if seen := t.seen.within(keys); seen.len() > 0 {
				t.back(seen, wanted)
			}
		}
	}
}

func (t *queryTile) keyGradColumns(keyHead int) (keys, values columns) {
	return columns{t.outputAt(plan.OutKeyGrad).Plus(keyHead * t.KeySize), t.KeySize, t.KeyHeads * t.KeySize},
		columns{t.outputAt(plan.OutValueGrad).Plus(keyHead * t.ValueSize), t.ValueSize, t.KeyHeads * t.ValueSize}
}

// back has the tile meet some keys. For the queries' side, they are all that it sees.
func (t *queryTile) back(seen span, wanted sides) {
	t.loadQueries()
	t.loadGradients()
	if wanted.keys {
		t.packFactors()
	}
	keyGrads, valueGrads := t.keyGradColumns(t.keyHead)
	runs := t.runs(seen)
	for i := range runs {
		keys := t.run(seen, i, runs)
		t.backSoftmax(keys)
		if wanted.queries {
			t.storeScoreGrads(keys)
		}
		t.apply(elem.Scale, t.scoreGrads, t.scoreGrads, 0, keys.len()*t.height, t.Scale)
		if wanted.keys {
			t.addOuter(keyGrads.from(keys.lo), t.queryPanels, t.scoreGrads, keys.len())
			t.addOuter(valueGrads.from(keys.lo), t.gradPanels, t.weights, keys.len())
		}
		if wanted.queries {
			t.addQueryGrads(keys)
		}
	}
}

// addQueryGrads takes a run of keys into the queries' gradients, and stores those after the last.
func (t *queryTile) addQueryGrads(keys span) {
	to := t.ownColumns(t.outputAt(plan.OutQueryGrad), t.KeySize)
	if t.seesFew() {
		t.weighToColumns(to, t.scoreGrads, t.keys.from(keys.lo), keys.len(), false)
	} else {
		t.weigh(t.sums, t.scoreGrads, t.keys.from(keys.lo), keys.len(), keys.lo > t.seen.lo)
		if keys.hi < t.seen.hi {
			return
		}
		t.fromLanes(to, t.sums)
	}
	for _, lane := range t.unread {
		clear(hostmem.Floats(to.at(lane), to.size))
	}
}

func (t *queryTile) gradColumns() columns {
	return t.ownColumns(t.inputAt(plan.InResultGrad), t.ValueSize)
}

// loadGradients sets grads, top, rest, total and unread.
func (t *queryTile) loadGradients() {
	grads, results := t.gradColumns(), t.ownColumns(t.inputAt(plan.InResult), t.ValueSize)
	t.toLanes(t.grads, grads)
	totals, tops := hostmem.Floats(t.total, t.height), t.inputAt(plan.InLogSums).Plus(t.firstSoftmax())
	clear(totals)
	clear(hostmem.Floats(t.top, t.height))
	clear(hostmem.Floats(t.rest, t.height))
	move(t.top, tops, t.used)
	move(t.rest, tops.Plus(t.Queries*t.Heads), t.used)
	t.unread = t.unread[:0]
	for lane := range t.used {
		totals[lane] = t.set.Dot(grads.at(lane), results.at(lane), t.ValueSize)
		if !slices.ContainsFunc(hostmem.Floats(grads.at(lane), t.ValueSize), func(g float32) bool { return g != 0 }) {
			t.unread = append(t.unread, lane)
		}
	}
}

// packFactors sets queryPanels and gradPanels.
func (t *queryTile) packFactors() {
	t.packColumns(t.gradPanels, t.gradColumns())
	t.packColumns(t.queryPanels, t.queryColumns())
	for _, lane := range t.unread {
		t.clearColumn(t.queryPanels, t.KeySize, lane)
	}
}

// backSoftmax sets weights to those of a run of keys, after dropout, and scoreGrads to its scores' gradients.
func (t *queryTile) backSoftmax(keys span) {
	n := keys.len()
	t.score(keys)
	t.eachLine(elem.Sub, t.weights, n, t.top)
	t.eachLine(elem.Sub, t.weights, n, t.rest)
	t.onLines(elem.Exp, t.weights, t.weights, 0, n)
	weights := hostmem.Floats(t.weights, n*t.height)
	for _, lane := range t.unread {
		for at := lane; at < len(weights); at += t.height {
			weights[at] = 0
		}
	}
	t.dots(t.scoreGrads, t.grads, t.values.from(keys.lo), n, false)
	if t.Dropout > 0 {
		t.draw(keys)
		t.drop(t.scoreGrads, n)
	}
	t.eachLine(elem.Sub, t.scoreGrads, n, t.total)
	t.onLines(elem.MulGrad, t.scoreGrads, t.weights, t.scoreGrads, n)
	if t.Dropout > 0 {
		t.drop(t.weights, n)
	}
}

// storeScoreGrads stores those of a run of keys, if they are wanted. The first run
// also zeroes those of the keys that are not seen.
func (t *queryTile) storeScoreGrads(keys span) {
	if t.out[plan.OutScoreGrad].Len == 0 {
		return
	}
	first := t.outputAt(plan.OutScoreGrad).Plus(t.Keys * t.firstSoftmax())
	if keys.lo == t.seen.lo && t.seen.len() < t.Keys {
		clear(hostmem.Floats(first, t.Keys*t.used))
	}
	t.fromLanes(columns{first.Plus(keys.lo), keys.len(), t.Keys}, t.scoreGrads)
}
