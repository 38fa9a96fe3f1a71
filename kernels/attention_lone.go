package kernels

import (
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

const (
	// loneHeads is the most heads that a lone query takes together. Each has a run of scores.
	loneHeads = runFloats / runKeys
	// blockKeys is the number of keys that all those heads take before any goes on.
	blockKeys = 8
)

// loneQuery is some neighbouring heads of one query. It uses each key and value once, as in
// decoding, so it is bound by memory. A head alone would read a little of every column; together
// they read whole columns, in order. What happens to a head does not depend on the others.
type loneQuery struct {
	*queryTile // one of the heads
	heads      span
	first      lonePlanes // those of the first head
	// keyHeads has the key head of each head, counted from that of the first.
	keyHeads [loneHeads]int
}

// lonePlanes are the planes of a queryTile that each head needs for itself.
type lonePlanes struct{ scaled, sums, weights, top, total plan.Addr }

// attendAlone takes each query by itself, for some of the heads.
func (t *queryTile) attendAlone(heads span) {
	q := loneQuery{queryTile: t, first: lonePlanes{t.scaled, t.sums, t.weights, t.top, t.total}}
	groups := ceilDiv(heads.len(), loneHeads)
	for group := range groups {
		share := piece(heads.len(), 1, group, groups)
		q.heads = span{heads.lo + share.lo, heads.lo + share.hi}
		for query := range t.Queries {
			t.selectQueries(q.heads.lo, query)
			q.attend()
		}
	}
}

// eachHead calls do with the tile turned to each head. Its keys and values stay the first head's.
func (q *loneQuery) eachHead(do func()) {
	for i := range q.heads.len() {
		q.head, q.weights = q.heads.lo+i, q.first.weights.Plus(i*runKeys)
		q.scaled, q.sums = q.first.scaled.Plus(i*q.KeySize), q.first.sums.Plus(i*q.ValueSize)
		q.top, q.total = q.first.top.Plus(i), q.first.total.Plus(i)
		do()
	}
}

func (q *loneQuery) attend() {
	q.eachHead(func() {
		q.keyHeads[q.head-q.heads.lo] = q.head/(q.Heads/q.KeyHeads) - q.keyHead
		q.start()
		clear(hostmem.Floats(q.sums, q.ValueSize))
	})
	runs := q.runs(q.seen)
	for i := range runs {
		keys := q.run(q.seen, i, runs)
		q.eachHead(func() {
			if !q.loadBias(keys) {
				clear(hostmem.Floats(q.weights, keys.len()))
			}
		})
		q.inBlocks(q.keys, keys, func(block, weights plan.Addr, head, n, ahead int) {
			q.set.Dots(weights, q.first.scaled.Plus(head*q.KeySize), block, q.KeyPitch, q.KeySize, n, ahead)
		})
		q.eachHead(func() { q.exponentiate(keys, i > 0) })
		q.inBlocks(q.values, keys, func(block, weights plan.Addr, head, n, ahead int) {
			q.set.Weigh(q.first.sums.Plus(head*q.ValueSize), weights, block, q.ValuePitch, q.ValueSize, n, ahead)
		})
	}
	q.eachHead(func() {
		q.storeSums()
		q.storeLogSums()
	})
}

// inBlocks passes over a run of the keys or the values. It calls multiply with a head's part of n
// columns, that head's weights for them, and the distance to the columns that come next.
func (q *loneQuery) inBlocks(c columns, keys span, multiply func(block, weights plan.Addr, head, n, ahead int)) {
	for lo := keys.lo; lo < keys.hi; lo += blockKeys {
		n := min(blockKeys, keys.hi-lo)
		ahead := min(blockKeys, q.seen.hi-lo-n) * c.pitch
		for head, keyHead := range q.keyHeads[:q.heads.len()] {
			multiply(c.at(lo).Plus(keyHead*c.size), q.first.weights.Plus(head*runKeys+lo-keys.lo), head, n, ahead)
		}
	}
}
