// Package eval computes a tape: it has a planner make plans, and a device run them.
package eval

import (
	"time"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Evaluator computes one tape. Its caller holds the weights' read lock.
type Evaluator struct {
	Planner planning.Planner
	Memory  *device.Holdings // of the values
	Stats

	tape   *tape.Tape
	rt     device.Runtime
	verify bool
	ahead  lookahead
	plan   plan.Plan
	gather plan.Gatherer
}

// Stats counts the work since Reset.
type Stats struct {
	Flushes, Steps int
	Planning       time.Duration
}

// New returns an evaluator, whose memory is freed if it is dropped.
func New(t *tape.Tape, rt device.Runtime, strategy batcher.Strategy, cfg planning.Config) *Evaluator {
	e := &Evaluator{Planner: batcher.New(t, strategy, cfg), tape: t, rt: rt, verify: cfg.Verify}
	e.Memory = device.NewHoldings(e, rt)
	e.ahead.init(t, e.Planner, rt.Info(), cfg)
	return e
}

// Reset empties the tape, and frees all values.
func (e *Evaluator) Reset() {
	e.Planner.Reset()
	nodes := len(e.tape.Nodes)
	e.tape.Reset()
	e.ahead.begin(nodes)
	e.Memory.Release()
	e.Stats = Stats{}
}

// Flush starts computing the pending nodes and the targets, and downloading those end to end
// unless into is empty.
func (e *Evaluator) Flush(targets []int32, into []float32) error {
	return e.Run(e.Planner, func(p *plan.Plan) error {
		if err := e.Planner.Forward(p, targets...); err != nil {
			return err
		}
		if len(p.Steps)+len(p.Uploads) > 0 {
			e.Flushes++
		}
		if len(into) > 0 {
			p.Download(e.Join(p, targets), into)
		}
		return nil
	})
}

// Join returns the address of some values end to end, so that one download serves all.
func (e *Evaluator) Join(p *plan.Plan, ids []int32) plan.Addr {
	if e.adjoin(ids) {
		return e.Planner.Value(ids[0])
	}
	joined := p.NewBuffer(0, false)
	to := joined
	for _, id := range ids {
		n := e.tape.SizeOf(id)
		e.gather.Copy(to, e.Planner.Value(id), n)
		to = to.Plus(n)
	}
	p.EndBuffer(to)
	e.gather.AddTo(p)
	return joined
}

// adjoin reports whether some values lie end to end already, as those of one batch do.
// Several must be new, since older ones could be neighbours in different allocations.
func (e *Evaluator) adjoin(ids []int32) bool {
	next := e.Planner.Value(ids[0])
	for _, id := range ids {
		if e.Planner.Value(id) != next {
			return false
		}
		next = next.Plus(e.tape.SizeOf(id))
	}
	return len(ids) == 1 || next.IsLocal()
}

// Run has a planner of the tape fill a plan, and hands that to the device.
func (e *Evaluator) Run(planner planning.Planner, fill func(*plan.Plan) error) error {
	start := time.Now()
	p := &e.plan
	p.Reset()
	if err := fill(p); err != nil {
		return err
	}
	if len(p.Steps)+len(p.Uploads)+len(p.Downloads) == 0 {
		return nil
	}
	if e.verify {
		if err := p.Verify(); err != nil {
			return err
		}
	}
	e.Planning += time.Since(start)
	receipt, err := e.rt.Run(p)
	if err != nil {
		return err
	}
	start = time.Now()
	e.Memory.Keep(receipt.Kept)
	planner.Commit(p)
	e.Steps += len(p.Steps)
	e.Planning += receipt.Planning + time.Since(start)
	return nil
}
