package weights

import (
	"fmt"

	"github.com/shoal-ml/shoal/internal/device"
)

// remains is a store that is closed to all but the requests of servers.
type remains struct {
	standIns []*Param // by Index, in a store that is open; the weights' lock guards it
	// awaited means that a request which may hold the model, and not have used it yet, has not
	// ended or is still to begin. So snapshots are still given out.
	awaited  bool
	isServed bool // a request has used the store
}

// Err returns an error if the store is closed.
func (s *Store) Err() error {
	if s.closed {
		return fmt.Errorf("parameters: %w", device.ErrClosed)
	}
	return nil
}

// Close frees the memory of all parameters. No snapshot may be held.
func (s *Store) Close() {
	s.closed = true
	s.free()
}

func (s *Store) free() {
	s.memory.Release()
	for _, p := range s.Root.Params {
		p.swapCache(nil)
	}
}

func (p *Param) swapCache(value any) (old any) {
	cache := &p.Weight.Cache
	cache.Lock() // a queued plan may be using it
	defer cache.Unlock()
	old, cache.Value = cache.Value, value
	return old
}

// CloseAfterRequests closes the store, and frees its memory once the requests that the
// device has now are over and no snapshot is held. If requests have used the store, it also waits
// for those that begin within device.Grace, whose callers may have looked the model up already.
func (s *Store) CloseAfterRequests() {
	if s.closed {
		return
	}
	held := &s.snapshots
	held.mu.Lock()
	defer held.mu.Unlock()
	s.closed, held.awaited = true, true
	if requests := &s.Runtime.Locks().Requests; held.isServed {
		requests.AfterGrace(s.endWait)
	} else {
		held.awaited = requests.After(s.endWait)
	}
	if s.freeIfUnused() {
		return
	}
	open := NewStore(s.Runtime, 0)
	for _, p := range s.Root.Params {
		standIn := open.StandIn(p)
		standIn.swapCache(p.swapCache(nil))
		held.standIns = append(held.standIns, standIn)
	}
}

func (s *Store) endWait() {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	s.snapshots.awaited = false
	s.freeIfUnused()
}

// freeIfUnused is for a closed store, and needs the lock of its snapshots.
func (s *Store) freeIfUnused() (freed bool) {
	held := &s.snapshots
	if held.awaited || len(held.all) > 0 {
		return false
	}
	s.free()
	for _, p := range held.standIns {
		p.swapCache(nil)
	}
	return true
}
