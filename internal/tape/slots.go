package tape

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/weights"
)

// Slot is a parameter that the tape uses.
type Slot struct {
	*weights.Param
	Changes uint64 // the parameter's count at its latest use
	Since   int32  // the length of the tape when that count was first seen
	Node    int32  // its Param node since then, or -1
	// The shapes of a vector that it multiplies and of the result, or 0 if it is no matrix.
	In, Out ShapeID
}

// IsStale reports whether the parameter has changed since its latest use.
func (s *Slot) IsStale() bool { return s.Changes != s.Param.Changes.Load() }

// ChangedAfter reports whether the parameter has changed since a node that uses it was recorded.
func (s *Slot) ChangedAfter(node int32) bool {
	return node < s.Since || s.IsStale()
}

// storeUse is a store that the tape uses, with its count of changes before the first use.
type storeUse struct {
	*weights.Store
	changes uint64
}

// AddSlot appends a slot for a parameter's present values, and returns its number.
func (t *Tape) AddSlot(p *weights.Param) int {
	if !slices.ContainsFunc(t.stores, func(s storeUse) bool { return s.Store == p.Store }) {
		t.stores = append(t.stores, storeUse{p.Store, p.Store.Changes.Load()})
	}
	t.Params = append(t.Params, Slot{Param: p, Changes: p.Changes.Load(), Node: -1})
	if s := &t.Params[len(t.Params)-1]; p.Shape.Rank() <= 2 {
		s.In, s.Out = ShapeID(p.Weight.Cols), ShapeID(p.Weight.Rows)
	}
	return len(t.Params) - 1
}

// StoreChanges counts the changes, to any parameter, in the stores that the tape uses.
func (t *Tape) StoreChanges() (count uint64) {
	for _, s := range t.stores {
		count += s.Changes.Load() - s.changes
	}
	return count
}

// WeightsChanged reports whether any parameter has changed since its first use.
func (t *Tape) WeightsChanged() bool {
	return t.StoreChanges() > 0 && slices.ContainsFunc(t.Params, func(s Slot) bool { return s.ChangedAfter(0) })
}

// CheckStores returns an error if any parameter has been closed.
func (t *Tape) CheckStores() error {
	for _, s := range t.stores {
		if err := s.Err(); err != nil {
			return err
		}
	}
	return nil
}
