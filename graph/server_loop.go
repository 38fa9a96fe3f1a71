package graph

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"
	"weak"

	"github.com/shoal-ml/shoal/graph/internal/merge"
)

// await parks a request until a flush has served it, or its context is done.
func (s *Server) await(ctx context.Context, r *merge.Request) error {
	s.mu.Lock()
	s.parked = append(s.parked, r)
	s.signal()
	s.mu.Unlock()
	select {
	case err := <-r.Served:
		return err
	case <-ctx.Done():
	}
	s.mu.Lock()
	at := slices.Index(s.parked, r)
	if at >= 0 {
		s.parked = slices.Delete(s.parked, at, at+1)
	}
	s.mu.Unlock()
	if at < 0 { // a flush is reading its tape
		return cmp.Or(whyDone(ctx), <-r.Served)
	}
	return whyDone(ctx)
}

// serve flushes until the server is closed and drained. While it is idle it does not keep
// the server alive, and wake is closed if the server has been dropped.
func serve(server weak.Pointer[Server], m *merge.Merger, wake <-chan struct{}, ended chan<- struct{}) {
	defer close(ended)
	for range wake {
		if s := server.Value(); s == nil || s.flushAll(m) {
			return
		}
	}
}

// flushAll returns when no request is parked, and reports whether the server has ended.
func (s *Server) flushAll(m *merge.Merger) (drained bool) {
	for {
		s.linger()
		if s.batch, drained = s.take(s.batch[:0]); drained || len(s.batch) == 0 {
			return drained
		}
		m.Serve(s.batch)
		s.lastWidth = len(s.batch)
		clear(s.batch) // or it would keep alive the graphs that the server lets go of
	}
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
		parked, running := len(s.parked), s.stats.Running
		s.mu.Unlock()
		now := time.Now()
		if parked != width {
			latest, width = now, parked
		}
		if parked == 0 || parked >= max(running, s.lastWidth) || now.Sub(latest) > quietTime || now.Sub(start) > lingerTime {
			return
		}
		runtime.Gosched()
	}
}

// take removes the oldest parked requests, as many as one flush may have.
func (s *Server) take(batch []*merge.Request) (_ []*merge.Request, drained bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var total merge.Work
	for _, r := range s.parked {
		if total = total.Plus(r.Work); total.Exceeds(s.limits.flush) {
			break
		}
		batch = append(batch, r)
	}
	s.parked = slices.Delete(s.parked, 0, len(batch))
	if len(batch) > 0 {
		s.stats.Flushes++
		s.stats.Reads += int64(len(batch))
	}
	return batch, s.closed && s.stats.Running+s.stats.Queued == 0
}
