package graph

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph/internal/dispatch"
	"github.com/shoal-ml/shoal/graph/internal/merge"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/rng"
)

// Server batches inference across goroutines. Each calls Do with plain code for one
// request. What that code reads is computed in the next flush, together with whatever
// other requests are waiting, however far along they are.
type Server struct {
	config
	rt       device.Runtime
	err      error         // why it cannot be used
	places   chan struct{} // has an element for each request that runs
	wake     chan struct{}
	flushers *sync.WaitGroup // apart, or they would keep the server alive
	scale    merge.Scale
	roles    merge.Roles
	dropped  runtime.Cleanup // ends its goroutines, if Close has not

	mu        sync.Mutex
	queue     dispatch.Queue
	gate      dispatch.Gate
	spare     spares
	stats     ServerStats
	closed    bool
	willTrim  bool // a flusher will look at the spares unasked
	lastWidth int  // the reads that the latest flush served
	held      int  // places whose requests have made one that is queued
}

// ServerStats describes a Server.
type ServerStats struct {
	Running int // requests whose code has begun, and not ended
	Waiting int // those of them whose read waits for a flush
	Queued  int // requests that wait to begin

	Requests int64 // begun so far
	Refused  int64 // with ErrBusy
	Flushes  int64
	Reads    int64 // that those flushes served, or a piece of: Reads / Flushes is the mean width of a batch
}

// NewServer starts a server, which runs until Close. It takes [MaxRequests] and [MaxFlush],
// and the options of [New]. Its graphs are always for Inference. If an option is bad, every
// request returns that error.
func NewServer(dev *exec.Device, options ...Option) *Server {
	s := &Server{rt: door.Runtime(dev), wake: make(chan struct{}, 1), flushers: new(sync.WaitGroup)}
	s.config, s.err = newConfig(options, append([]string{"MaxRequests", "MaxFlush"}, graphOptions...)...)
	s.inference = true
	if s.err != nil {
		s.limits.running = 0
	}
	s.scale = merge.ScaleOf(s.rt, s.planning)
	s.places, s.queue = make(chan struct{}, s.limits.running), dispatch.NewQueue(s.scale, s.limits.flush)
	s.startFlushers()
	s.dropped = runtime.AddCleanup(s, func(wake chan struct{}) { close(wake) }, s.wake)
	return s
}

// Do runs a request on the calling goroutine, in an empty graph that is valid until
// the function returns. It returns the function's error, or else its panic or the
// failure that it left in the graph. No failure affects another request.
//
// It returns ErrBusy if too many requests are running and queued, or if those ahead would make
// it miss ctx's deadline; the function may have begun by then. When ctx is done, a queued request
// leaves, and the reads of a running one fail within a flush.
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
	if g == nil {
		g = s.newGraph()
	}
	defer s.dismiss(g)
	g.seed, g.stream, g.resets = s.seed, rng.Derive(s.stream, number), 0
	if len(options) > 0 {
		g.seed, g.stream = own.seed, own.stream
	}
	g.request.Context, g.request.visit, g.dead, g.dropout = ctx, visit{began: time.Now()}, nil, false
	if g.isEmpty() {
		g.restart()
	} else { // an earlier request has used it after its end
		g.clear()
	}
	return runRequest(g, request)
}

func runRequest(g *Graph, request func(*Graph) error) error {
	return protect(g, func() error { return request(g) })
}

func (s *Server) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// signalIfReady wakes a flusher if one could start. Otherwise the next that finishes will look.
func (s *Server) signalIfReady() {
	if s.queue.IsReady() {
		s.signal()
	}
}

// Stats returns the server's statistics.
func (s *Server) Stats() ServerStats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Waiting = s.queue.Len()
	return stats
}

// Close refuses new requests with exec.ErrClosed, and returns when those that are
// running or queued have ended; called by a request, it returns at once. Closing twice is
// harmless, and the error is always nil.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	s.dropped.Stop() // under testing/synctest it would crash the process
	s.signal()
	s.mu.Unlock()
	if s.flushers != nil && enclosingRequests() == 0 {
		s.flushers.Wait()
	}
	return nil
}
