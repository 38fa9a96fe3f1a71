package graph

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// request is the link between a Server and one of its graphs, which records but never
// plans. While the graph's goroutine waits for a read, the server owns both.
type request struct {
	server *Server
	g      *Graph
	ctx    context.Context
	served chan error

	// The read that it waits for.
	targets []int32
	into    []float32
	work    work

	snapshots []*weights.Snapshot // by slot: the weights that it stands for
	held      []*weights.Snapshot // those, once each; a store's first is from the request's first use of it

	flushed tape.Length
	addrs   []plan.Addr // by flushed node: where its value is, or 0 if it has none

	// The values of its latest flush lie in memory that all of that flush's requests
	// share. They move to the graph's own only if it goes on to another flush.
	loan *loan
	lent []int32

	merged []int32 // by node: its id plus 1 on the merged tape, during a flush
}

// loan is the memory of one flush. The last request to be done with it frees it.
type loan struct {
	block     device.Block
	borrowers atomic.Int32
}

func newRequest(s *Server, g *Graph) *request {
	return &request{server: s, g: g, served: make(chan error, 1)}
}

// hold gives the latest slot its weights.
func (r *request) hold(p *weights.Param) {
	at := slices.IndexFunc(r.held, func(s *weights.Snapshot) bool { return s.Store == p.Store && !s.Predates(p) })
	if at < 0 {
		at, r.held = len(r.held), append(r.held, p.Store.Snapshot())
	}
	r.snapshots = append(r.snapshots, r.held[at])
}

func (r *request) releaseWeights() {
	for _, s := range r.held {
		s.Release()
	}
	clear(r.held)
	clear(r.snapshots)
	r.held, r.snapshots = r.held[:0], r.snapshots[:0]
}

// param returns a parameter with the values of a slot. The caller holds the weights' read lock.
func (r *request) param(slot uint32) Param {
	p, err := r.snapshots[slot].Of(r.g.tape.Params[slot].Param)
	return Param{p, err}
}

// read has the server compute the pending nodes and download some targets.
func (r *request) read(targets []int32, into []float32) error {
	if err := whyDone(r.ctx); err != nil {
		return err
	}
	r.work = r.pendingWork()
	r.work.elements += int64(len(into))
	defer r.g.forgetRoutines()
	if limit := r.server.limits.flush; r.work.exceeds(limit) {
		return failf(ErrTooLarge, "the request has %d new nodes of %d elements, and a flush admits %d of %d",
			r.work.nodes, r.work.elements, limit.nodes, limit.elements)
	}
	r.targets, r.into = append(r.targets[:0], targets...), into
	err := r.server.await(r)
	r.into = nil
	return err
}

// pendingWork counts a call as the nodes that it stands for.
func (r *request) pendingWork() (w work) {
	t := &r.g.tape
	for id := r.flushed.Nodes; id < len(t.Nodes); id++ {
		switch n := &t.Nodes[id]; {
		case n.Op == tape.Call:
			w = w.plus(r.g.routines[n.Attr].size)
		case n.Op == tape.Param || transposesParam(t, n): // those are shared
			w.nodes++
		case n.Op != tape.Result:
			w = w.plus(work{1, int64(t.Size(n.Shape))})
		}
	}
	return w
}

func transposesParam(t *tape.Tape, n *tape.Node) bool {
	if n.Op != tape.Swap {
		return false
	}
	arg := &t.Nodes[n.Args[0]]
	return arg.Op == tape.Param && t.Shape(arg.Shape).Rank() == 2 && t.Shape(n.Shape).Rank() == 2
}

// moveOut gathers the lent values into the graph's own memory. Once that step has been
// handed to the device, the caller repays the loan.
func (r *request) moveOut(gather *plan.Gatherer) error {
	size := 0
	for _, id := range r.lent {
		size += r.g.expr(id).size()
	}
	to, err := r.g.memory.Alloc(size)
	if err != nil {
		return err
	}
	for _, id := range r.lent {
		n := r.g.expr(id).size()
		gather.Copy(to, r.addrs[id], n)
		r.addrs[id], to = to, to.Plus(n)
	}
	return nil
}

func (r *request) repay() {
	if r.loan != nil && r.loan.borrowers.Add(-1) == 0 {
		r.g.rt.Free(r.loan.block)
	}
	r.loan, r.lent = nil, r.lent[:0]
}

// settle makes all values the graph's own, so that a checkpoint can keep them.
func (r *request) settle() error {
	defer r.repay()
	var gather plan.Gatherer
	if err := r.moveOut(&gather); err != nil {
		return err
	}
	return r.g.run(r.g.planner, func(p *plan.Plan) error { gather.AddTo(p); return nil })
}

// truncate follows the tape back to a length at which nothing was pending or lent.
func (r *request) truncate(to tape.Length) {
	r.repay()
	r.flushed, r.addrs = to, flat.Resized(r.addrs, to.Nodes)
}
