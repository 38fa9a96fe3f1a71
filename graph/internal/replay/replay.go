// Package replay plans a tape's flushes again, to account for how they were batched.
package replay

import (
	"slices"
	"sync"
	"time"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Graph is a tape that has been computed, and how.
type Graph struct {
	Tape    *tape.Tape
	History *History
	Loss    int32 // of the latest backward pass, or tape.NoArg

	Runtime  device.Runtime
	Strategy batcher.Strategy
	Planning planning.Config
	// BeginBackward returns the gradients' lock, taken.
	BeginBackward func() *sync.Mutex
}

// shownPasses are those that change a plan, in an order in which none needs a later one.
var shownPasses = []planning.Pass{
	0, planning.Views, planning.Merge, planning.Fuse, planning.Components, planning.Absorb, planning.InlineSums, planning.DeferWeights,
}

// Account plans a graph with one more pass at a time, and then times it. The caller holds
// the weights' read lock.
func Account(g Graph) (*account.Account, error) {
	r, err := newReplay(g)
	if err != nil {
		return nil, err
	}
	defer r.standIns.Close()
	a := &account.Account{Device: g.Runtime.Info().Name, Nodes: len(g.Tape.Nodes)}
	for _, f := range g.History.flushes {
		a.Flushes = append(a.Flushes, f.Flush)
	}
	off := planning.AllPasses
	for _, pass := range shownPasses {
		off &^= pass
		run, err := r.run(off, false)
		if err != nil {
			return nil, err
		}
		a.Stages = append(a.Stages, account.Stage{Pass: pass.String(), Run: run})
	}
	for range 2 { // the first pays for fresh memory and cold caches
		if a.Timed, err = r.run(0, true); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// replay has a planner of its own. Its parameters share the real ones' values but not
// their gradients.
type replay struct {
	g        Graph
	tape     tape.Tape // a growing prefix of the graph's
	standIns *weights.Store
	memory   *device.Holdings

	planner planning.Planner
	journal *account.Run
	timed   bool
}

func newReplay(g Graph) (*replay, error) {
	r := &replay{g: g, tape: *g.Tape, standIns: weights.NewStore(g.Runtime, 0)}
	r.memory, r.tape.Params = device.NewHoldings(r, g.Runtime), nil
	for _, slot := range g.Tape.Params {
		if err := slot.Store.Err(); err != nil {
			return nil, err
		}
		slot.Param = r.standIns.StandIn(slot.Param)
		r.tape.Params = append(r.tape.Params, slot)
	}
	return r, nil
}

// run plans everything with some more passes off. If timed, the device runs it too.
func (r *replay) run(off planning.Pass, timed bool) (*account.Run, error) {
	defer r.memory.Release()
	g, cfg := r.g, r.g.Planning
	r.journal, r.timed = new(account.Run), timed
	cfg.Off, cfg.Journal = cfg.Off|off, r.journal
	r.planner = batcher.New(&r.tape, g.Strategy, cfg)
	from := 0
	for i, f := range g.History.flushes {
		repeatable, _ := slices.BinarySearch(g.Tape.Repeatable, int32(f.nodes))
		r.tape.Nodes, r.tape.Data, r.tape.Repeatable = g.Tape.Nodes[:f.nodes], g.Tape.Data[:f.data], g.Tape.Repeatable[:repeatable]
		forward := func(p *plan.Plan) error { return r.planner.Forward(p, g.History.targets[from:f.targets]...) }
		if err := r.perform(forward, account.Task{Flush: i}); err != nil {
			return nil, err
		}
		from = f.targets
	}
	if loss := g.Loss; loss != tape.NoArg {
		for _, slot := range r.tape.Params {
			slot.ZeroGrad()
		}
		// Other passes may have fused away a loss that the graph found in memory.
		if err := r.perform(func(p *plan.Plan) error { return r.planner.Forward(p, loss) }, account.Task{}); err != nil {
			return nil, err
		}
		defer g.BeginBackward().Unlock()
		if err := r.perform(func(p *plan.Plan) error { return r.planner.Backward(p, loss) }, account.Task{Backward: true}); err != nil {
			return nil, err
		}
	}
	return r.journal, r.planner.Describe()
}

// perform makes one plan, and notes its steps. Its tasks get the flush and the direction of in.
func (r *replay) perform(fill func(*plan.Plan) error, in account.Task) error {
	j, p, first := r.journal, new(plan.Plan), len(r.journal.Tasks)
	if err := fill(p); err != nil {
		return err
	}
	if in.Backward {
		j.Tasks = append(j.Tasks, account.Task{Kind: account.WeightGradients, EndStep: len(p.Steps)})
	}
	times := make([]time.Duration, len(p.Steps))
	if r.timed {
		kept, measured, err := r.g.Runtime.Time(p)
		if r.memory.Keep(kept); err != nil {
			return err
		}
		times = measured
	}
	step := 0
	for i := first; i < len(j.Tasks); i++ {
		t := &j.Tasks[i]
		for t.Flush, t.Backward = in.Flush, in.Backward; step < t.EndStep; step++ {
			s := &p.Steps[step]
			j.Steps = append(j.Steps, account.Step{Task: i, Primitive: s.Kind, Rows: s.Rows, Copied: copiedBytes(p, s), Time: times[step]})
		}
	}
	r.planner.Commit(p)
	return nil
}

// copiedBytes returns what a step writes, if it only moves or adds up what is in memory already.
func copiedBytes(p *plan.Plan, s *plan.Step) (bytes int64) {
	extents := map[plan.Kind]int{plan.Gather: 1, plan.Strided: 4}[s.Kind]
	for row := 0; row < s.Rows && extents > 0; row++ {
		size := int64(4)
		for _, extent := range p.Dim(s)[:extents] {
			size *= int64(p.Int(extent, row))
		}
		bytes += size
	}
	return bytes
}
