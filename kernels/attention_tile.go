package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/rng"
)

// A run of keys has at most runKeys of them, and runFloats scores, which stay in the L1 cache.
const runKeys, runFloats = 256, 4096

// queryTile is one head of some neighbouring queries, and the memory in which they meet their keys.
type queryTile struct {
	lanes
	plan.Attention
	row   int
	tiles int  // in each head of the row
	alone bool // each query is a tile

	head, keyHead int
	span          span    // the queries
	seen          span    // the keys that any of them sees
	keys, values  columns // those of the key head

	// Planes, with a line for each float of a head.
	scaled plan.Addr // the queries times Scale
	sums   plan.Addr // the results, or the gradients of the queries
	// Planes, with a line for each key of a run.
	weights plan.Addr // the scores, and then their exponentials
	draws   plan.Addr // for dropout
	// Single lines.
	top, total, line plan.Addr

	gradientTile
}

// startAttention readies the worker's tile for a row.
func (w *worker) startAttention(row int) *queryTile {
	t := &w.queries
	t.worker, t.Attention, t.row = w, w.plan.Attention(w.step, row), row
	t.tiles = ceilDiv(t.Queries, w.set.PanelRows)
	if t.alone = fewQueries(&t.Attention); t.alone {
		t.tiles = t.Queries
	}
	line := max(w.set.PanelRows, loneHeads)
	head := line * w.set.Padded(max(t.KeySize, t.ValueSize))
	next := w.scratch.reserve(5*head + 4*runFloats + 4*line)
	next = allot(next, head, &t.scaled, &t.sums, &t.grads, &t.queryPanels, &t.gradPanels)
	next = allot(next, runFloats, &t.weights, &t.spare, &t.draws, &t.scoreGrads)
	allot(next, line, &t.top, &t.total, &t.line, &t.rest)
	return t
}

// fewQueries reports whether the queries are better taken one by one than side by side.
func fewQueries(a *plan.Attention) bool {
	const always, most, keysPerQuery = 2, 6, 32
	return a.Queries <= always || a.Queries <= most && min(a.Keys, a.Before+a.After+1) >= keysPerQuery*a.Queries
}

// allot gives each of some places n floats from an address on, and returns their end.
func allot(next plan.Addr, n int, places ...*plan.Addr) plan.Addr {
	for _, place := range places {
		*place, next = next, next.Plus(n)
	}
	return next
}

// selectQueries makes the tile one of those of a head.
func (t *queryTile) selectQueries(head, tile int) {
	t.head, t.span, t.height = head, span{tile, tile + 1}, 1
	if !t.alone {
		t.span = piece(t.Queries, t.set.Lanes, tile, t.tiles)
		t.height = t.set.Padded(t.span.len())
	}
	t.used = t.span.len()
	t.seen = span{max(t.position()-t.Before, 0), min(t.position()+t.used+t.After, t.Keys)}
	t.keyHead = head / (t.Heads / t.KeyHeads)
	t.keys = columns{t.inputAt(plan.InKeys).Plus(t.keyHead * t.KeySize), t.KeySize, t.KeyPitch}
	t.values = columns{t.inputAt(plan.InValues).Plus(t.keyHead * t.ValueSize), t.ValueSize, t.ValuePitch}
	t.announceNextHead(tile)
}

func (t *queryTile) inputAt(i int) plan.Addr { return t.input(i, t.row) }

func (t *queryTile) outputAt(i int) plan.Addr { return t.plan.Addr(t.out[i], t.row) }

// position returns that of the first query among the keys.
func (t *queryTile) position() int { return t.Keys - t.Queries + t.span.lo }

// firstSoftmax returns the first query's index in a Queries by Heads matrix.
func (t *queryTile) firstSoftmax() int { return t.span.lo + t.Queries*t.head }

// ownColumns returns the tile's part of a dense matrix with a column of heads for each query.
func (t *queryTile) ownColumns(matrix plan.Addr, size int) columns {
	return columns{matrix.Plus(t.head * size), size, t.Heads * size}.from(t.span.lo)
}

func (t *queryTile) queryColumns() columns {
	return columns{t.inputAt(plan.InQueries).Plus(t.head * t.KeySize), t.KeySize, t.QueryPitch}.from(t.span.lo)
}

// runs returns the number of runs in which some keys are taken.
func (t *queryTile) runs(keys span) int { return ceilDiv(keys.len(), min(runKeys, runFloats/t.height)) }

func (t *queryTile) run(keys span, i, runs int) span {
	run := piece(keys.len(), 1, i, runs)
	return span{keys.lo + run.lo, keys.lo + run.hi}
}

// seesFew reports whether the keys are one run, and so few that packing their
// columns costs less than transposing the sums.
func (t *queryTile) seesFew() bool {
	const keysPerLane = 3
	return t.seen.len() <= keysPerLane*t.height && t.seen.len()*t.height <= runFloats
}

func (t *queryTile) loadQueries() {
	t.toLanes(t.scaled, t.queryColumns())
	t.apply(elem.Scale, t.scaled, t.scaled, 0, t.KeySize*t.height, t.Scale)
}

// score sets weights to the scores of a run of keys, and to -Inf outside the windows.
func (t *queryTile) score(keys span) {
	biased := t.loadBias(keys)
	t.dots(t.weights, t.scaled, t.keys.from(keys.lo), keys.len(), biased)

	// The query in lane l sees the keys from first+l to last+l.
	first, last := t.position()-t.Before, t.position()+t.After
	for i := keys.lo; i < min(keys.hi, first+t.used-1); i++ {
		t.hide(i-keys.lo, span{i - first + 1, t.used})
	}
	for i := max(keys.lo, last+1); i < keys.hi; i++ {
		t.hide(i-keys.lo, span{0, i - last})
	}
}

// loadBias sets weights to the bias of a run of keys, and reports whether there is one.
func (t *queryTile) loadBias(keys span) bool {
	if t.in[plan.InBias].Len == 0 {
		return false
	}
	bias := t.inputAt(plan.InBias).Plus(keys.lo + t.head*t.BiasByHead)
	t.toLanes(t.weights, columns{bias, keys.len(), t.BiasByQuery}.from(t.span.lo))
	return true
}

// hide masks some lanes of a line of scores.
func (t *queryTile) hide(line int, which span) {
	at := t.weights.Plus(line*t.height + which.lo)
	t.set.Maps[elem.Const](at, 0, 0, 0, at, which.len(), float32(math.Inf(-1)))
}

// draw sets draws to the random numbers of a run of keys.
func (t *queryTile) draw(keys span) {
	draws, height, key := hostmem.Floats(t.draws, keys.len()*t.height), t.height, t.Key
	for lane := range t.used {
		for at, i := lane, keys.lo+t.Keys*(t.firstSoftmax()+lane); at < len(draws); at, i = at+height, i+1 {
			draws[at] = rng.Uniform(key, i)
		}
	}
}

// drop applies the dropout that was drawn to a plane.
func (t *queryTile) drop(plane plan.Addr, keys int) {
	t.apply(elem.Drop, plane, plane, t.draws, keys*t.height, t.Dropout)
}
