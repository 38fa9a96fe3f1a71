package graph

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/weights"
)

// storeSlots finds the parameters of one store on the tape, with no hashing.
type storeSlots struct {
	store *weights.Store
	slots []int32 // by parameter: its slot plus 1, or 0
}

// recentParam is what Param has lately returned for one. It holds until the tape is cut, or the
// parameter changes.
type recentParam struct {
	param     uintptr // which would be kept alive by a pointer
	changes   uint64
	tapeEpoch uint32
	id        int32
	epoch     uint32
}

// slotOf returns the slot through which the next node reads a parameter, or fails the
// graph and returns -1.
func (g *Graph) slotOf(p *Param) int {
	slot := g.knownSlot(p)
	switch {
	case slot < 0:
		return g.addSlot(p)
	case !g.tape.Params[slot].IsStale():
		return slot
	}
	changes := p.p.Changes.Load()
	if g.request != nil && g.request.NeedsNewSlot(slot) {
		return g.addSlot(p)
	}
	s := &g.tape.Params[slot]
	s.Changes, s.Since, s.Node = changes, int32(len(g.tape.Nodes)), -1
	return slot
}

// knownSlot returns -1 if the parameter has no slot yet. It is small enough to be inlined.
func (g *Graph) knownSlot(p *Param) int {
	if p != nil && p.p != nil {
		for i := range g.stores {
			if s := &g.stores[i]; s.store == p.p.Store && p.p.Index < len(s.slots) {
				return int(s.slots[p.p.Index] - 1)
			}
		}
	}
	return -1
}

func (g *Graph) addSlot(p *Param) int {
	if err := p.check(); err != nil {
		if g.err == nil {
			g.err = err
		}
		return -1
	}
	w := p.p
	if w.Store.Runtime != g.rt {
		g.fail(ErrArgument, "parameter %q is on another device than the graph", w.Name)
		return -1
	}
	if err := draw(w); err != nil {
		g.fail(err, "parameter %q: %v", w.Name, err)
		return -1
	}
	s := g.slotsOf(w.Store)
	s.slots = flat.Extended(s.slots, w.Index+1, 0)
	slot := g.tape.AddSlot(w)
	s.slots[w.Index] = int32(slot + 1)
	if g.request != nil {
		g.request.Hold(w)
	}
	return slot
}

// draw gives a parameter its first values, if this is its first use.
func draw(w *weights.Param) error {
	if w.HasValues() {
		return nil
	}
	defer w.Store.RLock()()
	return w.Draw()
}

func (g *Graph) slotsOf(store *weights.Store) *storeSlots {
	for i := range g.stores {
		if g.stores[i].store == store {
			return &g.stores[i]
		}
	}
	g.stores = flat.Resized(g.stores, len(g.stores)+1)
	s := &g.stores[len(g.stores)-1]
	s.store = store
	return s
}

func (g *Graph) forgetParams() {
	for i, s := range g.stores {
		g.stores[i] = storeSlots{slots: s.slots[:0]}
	}
	g.stores = g.stores[:0]
}
