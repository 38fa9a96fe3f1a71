package graph

import (
	"cmp"
	"context"
	"time"

	"github.com/shoal-ml/shoal/graph/internal/dispatch"
	"github.com/shoal-ml/shoal/graph/internal/merge"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// request is the link between a Server and one of its graphs.
type request struct {
	dispatch.Read
	server *Server
	alone  int32 // the nodes that the graph has computed by itself, until a later read
	visit
}

// visit is what the server knows of one call of Do.
type visit struct {
	began    time.Time
	reads    int
	stepping int // what the gate has said of its second read

	isRefused bool
	wasted    time.Duration // on it, if it is refused by now
}

func (s *Server) newGraph() *Graph {
	c := s.config
	c.planning.Off |= planning.Lookahead // its nodes are matched with those of others
	g := newGraph(s.rt, c)
	own := merge.NewRequest(&g.tape, g.eval.Planner, s.rt, &s.roles)
	g.request = &request{Read: dispatch.Read{Request: own, Served: make(chan struct{}, 1)}, server: s}
	g.resetBudget()
	return g
}

// readFromServer has the server compute the pending nodes and download some targets.
func (g *Graph) readFromServer(targets []int32, into []float32) error {
	r := g.request
	if err := whyDone(r.Context); err != nil {
		return err
	}
	work := g.endRecording().Plus(tape.Work{Elements: int64(len(into))})
	if limit := r.server.limits.flush; work.Exceeds(limit) {
		return failf(ErrTooLarge, "the request has %d new nodes of %d elements, and a flush admits %d of %d",
			work.Nodes, work.Elements, limit.Nodes, limit.Elements)
	}
	if r.reads == 0 && r.server.scale.IsBetterAlone(work, len(g.tape.Nodes)) && g.startAlone(targets, into) {
		return g.rt.Wait()
	}
	if r.alone > 0 {
		r.TakeOver(r.alone)
		r.alone = 0
	}
	r.Begin(targets, into)
	if err := r.server.park(r); err != nil {
		return err
	}
	r.server.await(r)
	return cmp.Or(whyDone(r.Context), r.Err)
}

// startAlone flushes a request's first read as any graph does, and reports whether it could.
func (g *Graph) startAlone(targets []int32, into []float32) bool {
	r, weights := g.request, &g.rt.Locks().Weights
	g.targets = append(g.targets[:0], targets...)
	weights.RLock()
	isStarted := r.AreLatest() && g.eval.Flush(g.targets, into) == nil
	weights.RUnlock()
	if !isStarted {
		g.eval.Planner.Reset()
		return false
	}
	r.reads, r.alone = 1, int32(len(g.tape.Nodes))
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.server.stats.Flushes++
	r.server.stats.Reads++
	return true
}

func (r *request) reset() {
	r.Reset()
	r.alone = 0
}

// timeLeft returns that until the deadline of a context.
func timeLeft(ctx context.Context, now time.Time) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return deadline.Sub(now)
	}
	return dispatch.Forever
}
