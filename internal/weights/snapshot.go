package weights

import (
	"fmt"
	"slices"
	"sync"

	"github.com/shoal-ml/shoal/internal/plan"
)

// Snapshot is the weights of a store as they were at one moment. It costs nothing until
// a parameter changes, and then a copy of that parameter.
type Snapshot struct {
	Store   *Store
	sets    uint64 // the store's count at that moment
	holders int
	former  map[*Param]*former // of the parameters that have changed; the weights' lock guards it too
}

// former is the values that a parameter had, for all snapshots from before a change.
type former struct {
	*Param  // the only one of its store; nil if there was no room
	holders int
}

// snapshots are those of a store that someone holds.
type snapshots struct {
	mu     sync.Mutex
	all    []*Snapshot // oldest first
	floats int         // in all copies
}

// Copies may take twice as many floats as the store, and spareFloats more.
const spareFloats = 64 << 20

// Snapshot takes the weights' read lock, and returns the weights of that moment.
func (s *Store) Snapshot() *Snapshot {
	defer s.RLock()()
	held := &s.snapshots
	held.mu.Lock()
	defer held.mu.Unlock()
	if last := len(held.all) - 1; last < 0 || held.all[last].former != nil || held.all[last].sets != s.sets {
		held.all = append(held.all, &Snapshot{Store: s, sets: s.sets})
	}
	latest := held.all[len(held.all)-1]
	latest.holders++
	return latest
}

// Predates reports whether a parameter has been added or set by itself since the snapshot.
// A step or a load does not count. It needs no lock.
func (s *Snapshot) Predates(p *Param) bool { return s.sets < p.lastSet.Load() }

func (p *Param) noteSet() {
	p.Store.sets++
	p.lastSet.Store(p.Store.sets)
}

// Of returns a parameter that has the values which p had. The caller holds the weights' read lock.
func (s *Snapshot) Of(p *Param) (*Param, error) {
	switch f := s.former[p]; {
	case f == nil:
		return p, nil
	case f.Param == nil:
		return nil, fmt.Errorf("%q: %w, and there was no room for the former ones", p.Name, ErrChanged)
	default:
		return f.Param, nil
	}
}

// Release ends one holder's use. It needs no lock.
func (s *Snapshot) Release() {
	held := &s.Store.snapshots
	held.mu.Lock()
	defer held.mu.Unlock()
	if s.holders--; s.holders > 0 {
		return
	}
	held.all = slices.DeleteFunc(held.all, func(other *Snapshot) bool { return other == s })
	for _, f := range s.former {
		if f.holders--; f.holders == 0 && f.Param != nil {
			held.floats -= f.Shape.Size()
			f.Store.Close()
		}
	}
}

// preserve copies the values for the snapshots that need them. If there is no room, the
// change goes ahead, and those snapshots fail.
func (p *Param) preserve() {
	held := &p.Store.snapshots
	held.mu.Lock()
	defer held.mu.Unlock()
	var f *former
	for _, s := range held.all {
		if s.former[p] != nil {
			continue
		}
		if f == nil {
			f = &former{Param: held.copyOf(p)}
		}
		if s.former == nil {
			s.former = map[*Param]*former{}
		}
		s.former[p] = f
		f.holders++
	}
}

// copyOf returns nil if there is no room.
func (held *snapshots) copyOf(p *Param) *Param {
	size, room := p.Shape.Size(), spareFloats-held.floats
	for _, q := range p.Store.Root.Params {
		room += 2 * q.Shape.Size()
	}
	if size > room {
		return nil
	}
	store := NewStore(p.Store.Runtime, 0)
	addr, err := store.memory.Alloc(size)
	if err == nil {
		var copying plan.Plan
		var gather plan.Gatherer
		gather.Copy(addr, p.Weight.Addr, size)
		gather.AddTo(&copying)
		_, err = store.Runtime.Run(&copying)
	}
	if err != nil {
		store.Close()
		return nil
	}
	copied := store.StandIn(p)
	copied.Weight.Addr = addr
	held.floats += size
	return copied
}
