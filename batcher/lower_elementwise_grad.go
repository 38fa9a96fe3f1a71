package batcher

import (
	"cmp"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// elementwiseGrad splits a batch by which results a gradient reaches. Giving the
// others a gradient of zero would not do: it would go on to matrix products, where zero
// times an infinite value that the loss never used is NaN.
func (l *lowerer) elementwiseGrad(batch []int32) {
	p := l.signatureOf(batch[0]).pattern
	reached := func(u int32) uint64 { return l.reachedResults(p, u) }
	if all := uint64(1)<<len(p.results) - 1; all == 1 || !slices.ContainsFunc(batch, func(u int32) bool { return reached(u) != all }) {
		l.applyAdjoint(batch)
		return
	}
	slices.SortStableFunc(batch, func(u, v int32) int { return cmp.Compare(reached(u), reached(v)) })
	for len(batch) > 0 {
		n, mask := 1, reached(batch[0])
		for n < len(batch) && reached(batch[n]) == mask {
			n++
		}
		l.applyAdjoint(batch[:n])
		batch = batch[n:]
	}
}

// reachedResults has a bit for each result of a group that a gradient reaches, from
// outside or from the group's root.
func (l *lowerer) reachedResults(p *pattern, u int32) (mask uint64) {
	grads := l.grads[l.units[u].result:][:len(p.results)]
	if grads[len(grads)-1].reached() {
		mask = p.belowRoot
	}
	for k := range grads {
		if grads[k].reached() {
			mask |= 1 << k
		}
	}
	return mask
}

// A backward program adds up to maxSeeds shares of each result itself, and up to
// maxExtraSeeds more than one a result in all, which bounds its registers.
const (
	maxSeeds      = 6
	maxExtraSeeds = 24
)

func (l *lowerer) applyAdjoint(batch []int32) {
	sig := l.signatureOf(batch[0])
	p := sig.pattern
	a := p.adjointFor(l.adjointKey(sig, batch))
	if len(a.pieces) == 0 {
		return
	}
	words := len(l.plan.Words) // nothing below adds another step that has a table
	l.in, l.out = l.in[:0], l.out[:0]
	for k, loaded := range a.loaded[:len(p.feeds)+len(p.results)] {
		switch {
		case !loaded:
			l.in = append(l.in, plan.Seq{})
		case k >= len(p.feeds):
			l.in = append(l.in, l.resultAddrs(batch, k-len(p.feeds)))
		case sig.feeds[k].kind == fromParam && l.changedSince(int(sig.feeds[k].slot), batch[0]):
			l.in = append(l.in, l.formerAddrs(batch, sig.feeds[k].slot))
		default:
			l.in = append(l.in, l.feedAddrs(batch, sig.feeds[k]))
		}
	}
	for k, seeds := range l.key[:len(p.results)] {
		for n := range int32(seeds) {
			l.in = append(l.in, l.seedAddrs(batch, k, n))
		}
	}
	sizes := l.sizes(batch)
	for _, windows := range a.outputs {
		l.out = append(l.out, l.newRows(sizes, windows))
	}
	for _, pc := range a.pieces {
		l.givePiece(batch, sig.feeds[pc.input], pc, sizes)
	}
	if len(a.outputs) == 0 {
		l.plan.Words = l.plan.Words[:words]
		return
	}
	for k, loaded := range a.loaded {
		if !loaded {
			l.in[k] = plan.Seq{}
		}
	}
	l.plan.Add(plan.Step{Kind: plan.Map, Rows: len(batch), Program: a.program}, l.in, l.out, l.mapDims(batch, sizes))
	l.plan.JoinRows(words)
}

// adjointKey settles the gradients that the program cannot add up itself, and
// sets and returns l.key.
func (l *lowerer) adjointKey(sig *signature, batch []int32) []uint64 {
	l.key = l.key[:0]
	var extra int32
	if l.runs(planning.InlineSums) {
		extra = maxExtraSeeds
	}
	for k := range int(sig.results) {
		seeds := l.settle(batch, k, min(maxSeeds, extra+1))
		extra -= max(seeds-1, 0)
		l.key = append(l.key, uint64(seeds))
	}
	for k := range sig.feeds {
		l.key = append(l.key, 0)
		if l.firstToWant(batch, &sig.feeds[k]) >= 0 {
			l.key[len(l.key)-1] = 1
		}
	}
	return l.key
}

// seedAddrs lists share n of result k of each unit, or zeros where it has fewer.
func (l *lowerer) seedAddrs(batch []int32, k int, n int32) plan.Seq {
	words := l.column(batch)
	for i, u := range batch {
		v := l.units[u].result + int32(k)
		if grad := l.grads[v]; n < grad.count {
			s := grad.latest
			for range n {
				s = l.shares[s].earlier
			}
			words[i] = uint64(l.shares[s].addr)
		} else {
			words[i] = uint64(l.zeros(int(l.values[v].size)))
		}
	}
	return l.plan.List(words)
}

// newRows lists a new row of some windows for each size.
func (l *lowerer) newRows(sizes plan.Seq, windows int) plan.Seq {
	addr, rows := l.newScratch(), int(sizes.Len)
	if sizes.Constant() {
		floats := windows * int(sizes.Base)
		l.plan.EndBuffer(addr.Plus(rows * floats))
		return plan.Spaced(addr, floats, rows)
	}
	l.words = l.plan.AppendWords(l.words[:0], sizes)
	for i, size := range l.words {
		l.words[i], addr = uint64(addr), addr.Plus(windows*int(size))
	}
	l.plan.EndBuffer(addr)
	return l.plan.List(l.words)
}

func (l *lowerer) givePiece(batch []int32, f feed, pc piece, sizes plan.Seq) {
	from := l.out
	if pc.isSeed {
		from = l.in
	}
	switch rows := from[pc.from]; f.kind {
	case fromProduct:
		l.oweProducts(batch, f, rows)
	case fromParam:
		l.currentParam(int(f.slot), batch[0])
		l.giveToParam(int(f.slot), rows)
	default:
		for i, u := range batch {
			l.give(l.operand(u, f.operand).part(pc.offset, pc.windows*l.plan.Int(sizes, i)), l.plan.Addr(rows, i))
		}
	}
}
