package batcher

import "slices"

// findStale lists, in order, the older nodes that must be computed again because
// they were fused away. They are not fused a second time, so it happens once.
func (g *grouper) findStale(targets []int32) {
	g.stale = g.stale[:0]
	if g.fresh == 0 {
		return
	}
	const listed = 1 // as the offset of a missing ref
	need := func(ids []int32) {
		for _, id := range ids {
			if r := &g.refs[id]; id < g.fresh && r.missing() && r.offset != listed {
				r.offset = listed
				g.stale = append(g.stale, id)
			}
		}
	}
	needFor := func(id int32) {
		if g.repeatFlag(id) != 0 {
			need([]int32{g.original(id)})
		} else {
			need(g.tape.ArgsOf(&g.tape.Nodes[id]))
		}
	}
	need(targets)
	for id := g.fresh; int(id) < len(g.tape.Nodes); id++ {
		needFor(id)
	}
	for done := 0; done != len(g.stale); done++ { // the list grows meanwhile
		needFor(g.stale[done])
	}
	slices.Sort(g.stale)
	g.revived = append(g.revived, g.stale...)
}
