package kernels

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// prefetches is a queue of addresses for the tiles of products to fetch as they go.
type prefetches struct {
	addrs []plan.Addr
	done  int
}

// add queues n columns, of which a tile fetches height floats at a time.
func (p *prefetches) add(c columns, n, height int) {
	addrs := p.addrs
	for offset := 0; offset < c.size; offset += height {
		for i, at := 0, c.first.Plus(offset); i < n; i, at = i+1, at.Plus(c.pitch) {
			addrs = append(addrs, at)
		}
	}
	p.addrs = addrs
}

// handTo gives a block as many as its tiles can fetch.
func (p *prefetches) handTo(b *simd.Block, tiles int) {
	end := min(len(p.addrs), p.done+tiles*(b.Depth/simd.TermsPerFetch))
	b.SetSoon(p.addrs[p.done:end], tiles*b.Depth)
	p.done = end
}

// announceNextHead has a short sequence fetch what its next head will touch. That is
// too scattered for the processor to foresee, and used too briefly to be worth a wait.
func (t *queryTile) announceNextHead(tile int) {
	const short = runKeys
	p := &t.soon
	p.addrs, p.done = p.addrs[:0], 0
	if max(t.Queries, t.Keys) > short || t.height == 1 || t.head+1 == t.Heads {
		return
	}
	queries, keys := span{0, t.used}, piece(t.Keys, 1, tile, t.tiles)
	add := func(c columns, which span) {
		p.add(columns{c.at(which.lo).Plus(c.size), c.size, c.pitch}, which.len(), t.set.PanelRows)
	}
	add(t.queryColumns(), queries)
	add(t.keys, keys)
	add(t.values, keys)
	if t.step.Kind == plan.Attend {
		add(t.resultColumns(), queries)
		return
	}
	keyGrads, valueGrads := t.keyGradColumns(t.keyHead)
	add(keyGrads, keys)
	add(valueGrads, keys)
	add(t.gradColumns(), queries)
	add(t.ownColumns(t.inputAt(plan.InResult), t.ValueSize), queries)
	add(t.ownColumns(t.outputAt(plan.OutQueryGrad), t.KeySize), queries)
}
