package graph

import (
	"cmp"
	"time"

	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// Forward starts computing all that has been recorded, and does not wait for the
// device to finish. Reads and Backward do this themselves; call it to have the device
// work meanwhile, or to fix the values before the weights change.
func (g *Graph) Forward() error { return g.read(nil, nil) }

// read computes all pending nodes, and downloads some nodes end to end.
func (g *Graph) read(ids []int32, into []float32) error {
	if err := g.await(ids, into); err != nil {
		return err
	}
	return g.checkCurrent(ids...)
}

// await is read for nodes that may be outdated.
func (g *Graph) await(ids []int32, into []float32) error {
	if err := g.canRun(); err != nil {
		return err
	}
	// A Debug graph has nothing to batch, and checks a node before any example goes on.
	if g.coroutine != nil && !g.checking {
		return g.coroutine.park(g, ids, into)
	}
	if g.request != nil {
		return g.spoil(g.request.read(ids, into))
	}
	return g.spoil(g.fetch(ids, into))
}

// spoil makes the error of a flush stick: the planner has placed values that will
// never be computed.
func (g *Graph) spoil(err error) error {
	if err != nil {
		g.broken = blame.Caller(err)
		g.err = g.broken
	}
	return g.err
}

// fetch flushes, and waits for the values of the targets if there are any.
func (g *Graph) fetch(targets []int32, into []float32) error {
	weights, n := &g.rt.Locks().Weights, len(targets)
	weights.RLock()
	err := g.flush(targets, n, into)
	if err == nil && n == 1 {
		g.anticipate(g.expr(targets[0]))
	}
	weights.RUnlock()
	if err != nil || n == 0 {
		return err
	}
	return g.rt.Wait()
}

// canRun returns the graph's error, or refuses to compute inside an Op's gradient,
// where a plan is half made.
func (g *Graph) canRun() error {
	switch {
	case g.rt == nil:
		g.fail(ErrArgument, notMadeByNew)
	case g.inGradient():
		g.fail(ErrArgument, "the gradient of an Op cannot read values")
	}
	g.err = cmp.Or(g.err, g.broken)
	return g.err
}

// flush computes the pending nodes and the targets, and downloads the first n of
// those. The caller holds the weights' read lock.
func (g *Graph) flush(targets []int32, n int, into []float32) error {
	g.forgetRoutines()
	g.markOutdated(targets)
	g.targets = append(g.targets[:0], targets...)
	return g.run(g.planner, func(p *plan.Plan) error {
		if err := g.planner.Forward(p, g.targets...); err != nil {
			return err
		}
		busy := len(p.Steps)+len(p.Uploads) > 0
		if busy {
			g.stats.Flushes++
		}
		if busy || len(g.tape.Nodes) > g.history.latest().nodes {
			g.noteFlush()
		}
		if n > 0 {
			p.Download(g.joinValues(p, g.targets[:n], len(into)), into)
		}
		return nil
	})
}

// joinValues returns the address of some values end to end, so that one download serves all.
func (g *Graph) joinValues(p *plan.Plan, ids []int32, size int) plan.Addr {
	if g.adjoin(ids) {
		return g.planner.Value(ids[0])
	}
	joined := p.NewBuffer(size, false)
	to := joined
	for _, id := range ids {
		n := g.expr(id).size()
		g.gather.Copy(to, g.planner.Value(id), n)
		to = to.Plus(n)
	}
	g.gather.AddTo(p)
	return joined
}

// adjoin reports whether some values lie end to end already, as those of one batch do.
// Several must be new, since older ones could be neighbours in different allocations.
func (g *Graph) adjoin(ids []int32) bool {
	next := g.planner.Value(ids[0])
	for _, id := range ids {
		if g.planner.Value(id) != next {
			return false
		}
		next = next.Plus(g.expr(id).size())
	}
	return len(ids) == 1 || next.IsLocal()
}

// run makes a plan and hands it to the device.
func (g *Graph) run(planner planning.Planner, fill func(*plan.Plan) error) error {
	start := time.Now()
	p := &g.plan
	p.Reset()
	if err := fill(p); err != nil {
		return err
	}
	if len(p.Steps)+len(p.Uploads)+len(p.Downloads) == 0 {
		return nil
	}
	if g.planning.Verify {
		if err := p.Verify(); err != nil {
			return err
		}
	}
	g.stats.Planning += time.Since(start)
	receipt, err := g.rt.Run(p)
	if err != nil {
		return err
	}
	start = time.Now()
	g.memory.Keep(receipt.Kept)
	planner.Commit(p)
	g.stats.Steps += len(p.Steps)
	g.stats.Planning += receipt.Planning + time.Since(start)
	return nil
}
