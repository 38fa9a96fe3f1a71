package graph

import (
	"cmp"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/shoal-ml/shoal/graph/internal/dispatch"
	"github.com/shoal-ml/shoal/graph/internal/merge"
)

// await returns when a parked read has been served, or its context is done.
func (s *Server) await(r *request) {
	select {
	case <-r.Served:
		return
	case <-r.Context.Done():
	}
	s.mu.Lock()
	isOut := s.queue.Remove(&r.Read)
	s.mu.Unlock()
	if !isOut { // a flush is reading its tape
		<-r.Served
	}
}

// trimEvery is how long buffers lie unused before the server lets go of them.
const trimEvery = 3 * time.Second

// flusher is one of a server's goroutines, with its buffers.
type flusher struct {
	flush   dispatch.Flush
	merger  *merge.Merger // nil until it is needed
	peers   *sync.RWMutex // of that; nil if it is the server's only one
	trimmed time.Time
}

func (s *Server) startFlushers() {
	var peers *sync.RWMutex
	if s.scale.Flushes > 1 {
		peers = new(sync.RWMutex)
	}
	server, wake := weak.Make(s), s.wake
	for range s.scale.Flushes {
		s.flushers.Go(func() { (&flusher{peers: peers}).serve(server, wake) })
	}
}

// serve flushes until the server is closed and drained. While it is idle it does not keep
// the server alive, and wake is closed if the server has been dropped.
func (f *flusher) serve(server weak.Pointer[Server], wake <-chan struct{}) {
	var trim <-chan time.Time // nil while there is nothing to let go of
	for {
		select {
		case <-wake:
		case <-trim:
			trim = nil
		}
		s := server.Value()
		if s == nil || f.flushAll(s) {
			return
		}
		if f.trimIfDue(s) && trim == nil {
			trim = time.After(trimEvery)
		}
	}
}

// flushAll returns when there is no flush for it to start, and reports whether the server has ended.
func (f *flusher) flushAll(s *Server) (drained bool) {
	for {
		s.linger()
		s.mu.Lock()
		if !s.queue.Start(&f.flush) {
			defer s.mu.Unlock()
			if drained = s.closed && s.stats.Running+s.stats.Queued == 0; drained {
				s.signal() // the next flusher
			}
			return drained
		}
		s.stats.Flushes++
		s.stats.Reads += int64(len(f.flush.Requests))
		s.signalIfReady()
		s.mu.Unlock()

		times := f.compute(s)
		s.mu.Lock()
		s.lastWidth = s.queue.Finish(&f.flush, times)
		s.mu.Unlock()
		f.trimIfDue(s)
	}
}

func (f *flusher) compute(s *Server) (t dispatch.Times) {
	start := time.Now()
	if f.merger == nil {
		f.merger = merge.New(s.rt, s.strategy, s.planning)
		f.merger.Peers = f.peers
	}
	weights := &s.rt.Locks().Weights
	weights.RLock()
	f.merger.Flush(f.flush.Requests)
	weights.RUnlock()
	t.Host = time.Since(start)
	if err := s.rt.Wait(); err != nil {
		for _, r := range f.flush.Requests {
			r.Err = cmp.Or(r.Err, err)
		}
	}
	t.Wait = time.Since(start) - t.Host
	return t
}

// trimIfDue lets go of the buffers that the latest few seconds have not needed, and reports
// whether any are left.
func (f *flusher) trimIfDue(s *Server) (holdsSome bool) {
	now := time.Now()
	if now.Sub(f.trimmed) < trimEvery {
		return true
	}
	f.trimmed = now
	if f.merger != nil && f.merger.IsOversized() {
		s.rt.Dropped(f.merger.Capacity())
		f.merger = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.willTrim = s.spare.trim(now) || f.merger != nil
	return s.willTrim
}

// A flush waits for requests that are likely to join it: those that are running, and
// the successors of those that the last flush served. It waits until none has joined
// for quietTime, and never longer than lingerTime. A timer could take a millisecond.
const (
	quietTime  = 100 * time.Microsecond
	lingerTime = 2 * time.Millisecond
)

func (s *Server) linger() {
	start := time.Now()
	latest, width := start, 0
	for {
		s.mu.Lock()
		parked, expected := s.queue.Len(), max(s.stats.Running, s.lastWidth)
		isGathering := s.queue.IsReady() && !s.queue.HasShare()
		s.mu.Unlock()
		now := time.Now()
		if parked != width {
			latest, width = now, parked
		}
		if !isGathering || parked >= expected || now.Sub(latest) > quietTime || now.Sub(start) > lingerTime {
			return
		}
		runtime.Gosched()
	}
}
