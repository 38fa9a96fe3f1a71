package graph

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"weak"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph/internal/merge"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/rng"
)

// Server batches inference across goroutines. Each calls Do with plain code for one
// request. What that code reads is computed in the next flush, together with whatever
// other requests are waiting, however far along they are.
type Server struct {
	config
	rt     device.Runtime
	err    error       // why it cannot be used
	graphs chan *Graph // a place for each request that may run, or nil until it is used
	wake   chan struct{}
	ended  chan struct{}

	// Of the goroutine that flushes.
	batch     []*merge.Request
	lastWidth int

	mu     sync.Mutex
	parked []*merge.Request // oldest first
	stats  ServerStats
	closed bool
	held   int // places whose requests have made one that is queued
}

// ServerStats describes a Server.
type ServerStats struct {
	Running int // requests whose code has begun, and not ended
	Waiting int // those of them whose read waits for a flush
	Queued  int // requests that wait to begin

	Requests int64 // begun so far
	Refused  int64 // with ErrBusy
	Flushes  int64
	Reads    int64 // that those flushes served: Reads / Flushes is the mean width of a batch
}

// NewServer starts a server, which runs until Close. It takes [MaxRequests] and [MaxFlush],
// and the options of [New]. Its graphs are always for Inference. If an option is bad, every
// request returns that error.
func NewServer(dev *exec.Device, options ...Option) *Server {
	s := &Server{rt: door.Runtime(dev), wake: make(chan struct{}, 1), ended: make(chan struct{})}
	s.config, s.err = newConfig(options, append([]string{"MaxRequests", "MaxFlush"}, graphOptions...)...)
	if s.inference = true; s.err != nil {
		s.limits.running = 0
	}
	s.graphs = make(chan *Graph, s.limits.running)
	for range s.limits.running {
		s.graphs <- nil
	}
	go serve(weak.Make(s), merge.New(s.rt, s.strategy, s.planning), s.wake, s.ended)
	runtime.AddCleanup(s, func(wake chan struct{}) { close(wake) }, s.wake)
	return s
}

// Do runs a request on the calling goroutine, in an empty graph that is valid until
// the function returns. It returns the function's error, or else its panic or the
// failure that it left in the graph. No failure affects another request.
//
// If too many requests are running and queued, it returns ErrBusy at once. When ctx is
// done, a queued request leaves, and the reads of a running one fail; a flush that has
// begun is finished first.
//
// A request has the weights of the moment at which it first uses their collection,
// whatever steps or loads come after.
//
// It takes [Seed] and [Stream]. With either, random draws are those of a new graph with
// the same options, and by default the server's seed. Without, they differ from request
// to request.
func (s *Server) Do(ctx context.Context, request func(g *Graph) error, options ...Option) error {
	if ctx == nil || request == nil {
		return errorf(ErrArgument, "the context or the function is nil")
	}
	if s.rt != nil { // from here on, closing a Params leaves it to this request
		requests := &s.rt.Locks().Requests
		defer requests.End(requests.Begin())
	}
	own := config{seed: s.seed}
	err := own.apply(options, "Seed", "Stream")
	if err != nil {
		return err
	}
	g, number, err := s.admit(ctx)
	if err != nil {
		return err
	}
	defer s.dismiss(g)
	g.seed, g.stream, g.resets = s.seed, rng.Derive(s.stream, number), 0
	if len(options) > 0 {
		g.seed, g.stream = own.seed, own.stream
	}
	g.request.ctx, g.dead, g.dropout = ctx, nil, false
	g.clear()
	return runRequest(g, request)
}

// admit waits for a place, and returns its graph and the number of the request.
func (s *Server) admit(ctx context.Context) (g *Graph, number uint64, err error) {
	held, err := s.enqueue()
	if err != nil {
		return nil, 0, err
	}
	if ctx.Err() == nil {
		select {
		case g = <-s.graphs:
			if g == nil {
				g = newGraph(s.rt, s.config)
				g.request = &request{Request: merge.NewRequest(&g.tape, g.eval), server: s}
			}
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held -= held
	if s.stats.Queued--; g == nil {
		s.signal()
		return nil, 0, blame.Caller(whyDone(ctx))
	}
	s.stats.Running++
	s.stats.Requests++
	return g, uint64(s.stats.Requests), nil
}

// enqueue returns the places that the caller holds while it waits for another.
func (s *Server) enqueue() (held int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ahead := s.stats.Running + s.stats.Queued - s.limits.running
	switch {
	case s.err != nil:
		return 0, s.err
	case s.rt == nil:
		return 0, errorf(ErrArgument, "the server was not made by NewServer")
	case s.closed:
		return 0, blame.Caller(fmt.Errorf("server: %w", exec.ErrClosed))
	case ahead >= s.limits.queued:
		s.stats.Refused++
		return 0, errorf(ErrBusy, "the server is busy: it runs %d requests and queues %d", s.limits.running, s.limits.queued)
	}
	if ahead >= 0 {
		if held = enclosingRequests(); held > 0 && s.held+held >= s.limits.running {
			s.stats.Refused++
			return 0, errorf(ErrBusy, "all %d places would be held by requests that wait for requests", s.limits.running)
		}
		s.held += held
	}
	s.stats.Queued++
	return held, nil
}

// enclosingRequests returns how many requests are running on the caller's goroutine.
func enclosingRequests() int { return blame.Depth("graph.runRequest") }

func runRequest(g *Graph, request func(*Graph) error) error {
	return protect(g, func() error { return request(g) })
}

// maxKeptTape is the most bytes of tape that a place keeps for its next request. Without
// it, a rare large request would in time leave its buffers in every place.
const maxKeptTape = 1 << 20

// dismiss frees the place of a request that has ended.
func (s *Server) dismiss(g *Graph) {
	g.dead, g.request.ctx = errRequestEnded, nil
	if g.clear(); g.tape.Capacity() > maxKeptTape {
		g = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Running--
	s.graphs <- g
	s.signal()
}

var errRequestEnded = fmt.Errorf("the graph's request has ended: %w", exec.ErrClosed)

func (s *Server) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Stats returns the server's statistics.
func (s *Server) Stats() ServerStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Waiting = len(s.parked)
	return stats
}

// Close refuses new requests with exec.ErrClosed, and returns when those that are
// running or queued have ended; called by a request, it returns at once. Closing twice is
// harmless, and the error is always nil.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	s.signal()
	s.mu.Unlock()
	if s.ended != nil && enclosingRequests() == 0 {
		<-s.ended
	}
	return nil
}
