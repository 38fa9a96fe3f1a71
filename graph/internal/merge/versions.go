package merge

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/weights"
)

// Versions is the weights that a request of a server has. With none held, a request has the latest.
type Versions struct {
	snapshots []*weights.Snapshot // by slot: the weights that it stands for
	held      []*weights.Snapshot // those, once each; a store's first is from the request's first use of it
}

// Hold gives the latest slot its weights.
func (v *Versions) Hold(p *weights.Param) {
	at := slices.IndexFunc(v.held, func(s *weights.Snapshot) bool { return s.Store == p.Store && !s.Predates(p) })
	if at < 0 {
		at, v.held = len(v.held), append(v.held, p.Store.Snapshot())
	}
	v.snapshots = append(v.snapshots, v.held[at])
}

// NeedsNewSlot reports whether a slot's parameter has been set by itself since Hold.
func (r *Request) NeedsNewSlot(slot int) bool {
	return r.snapshots[slot].Predates(r.tape.Params[slot].Param)
}

// weightsOf returns a parameter with the values that a slot stands for.
func (r *Request) weightsOf(slot int) (*weights.Param, error) {
	latest := r.tape.Params[slot].Param
	if len(r.snapshots) == 0 {
		return latest, nil
	}
	return r.snapshots[slot].Of(latest)
}

// AreLatest reports whether all slots stand for their parameters as they are. The caller holds
// the weights' read lock.
func (r *Request) AreLatest() bool {
	for slot := range r.tape.Params {
		if p, err := r.weightsOf(slot); err != nil || p != r.tape.Params[slot].Param {
			return false
		}
	}
	return true
}

func (v *Versions) release() {
	for _, s := range v.held {
		s.Release()
	}
	clear(v.held)
	clear(v.snapshots)
	v.held, v.snapshots = v.held[:0], v.snapshots[:0]
}
