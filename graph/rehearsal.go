package graph

import (
	"time"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// rehearsal goes through a graph's history again, with a planner of its own. Its
// parameters share the real ones' values but not their gradients.
type rehearsal struct {
	g        *Graph
	tape     tape.Tape // a growing prefix of the graph's
	standIns *weights.Store
	memory   *device.Holdings

	planner planning.Planner
	journal *account.Run
	timed   bool
}

func (g *Graph) newRehearsal() (*rehearsal, error) {
	r := &rehearsal{g: g, tape: g.tape, standIns: weights.NewStore(g.rt, 0)}
	r.memory, r.tape.Params = device.NewHoldings(r, g.rt), nil
	for _, slot := range g.tape.Params {
		if err := slot.Store.Err(); err != nil {
			return nil, err
		}
		slot.Param = r.standIns.StandIn(slot.Param)
		r.tape.Params = append(r.tape.Params, slot)
	}
	return r, nil
}

func (r *rehearsal) close() { r.standIns.Close() }

// run plans everything with some more passes off. If timed, the device runs it too.
func (r *rehearsal) run(off planning.Pass, timed bool) (*account.Run, error) {
	defer r.memory.Release()
	g, cfg := r.g, r.g.planning
	r.journal, r.timed = new(account.Run), timed
	cfg.Off, cfg.Journal = cfg.Off|off, r.journal
	r.planner = batcher.New(&r.tape, g.strategy, cfg)
	from := 0
	for i, f := range g.history.flushes {
		r.tape.Nodes, r.tape.Data = g.tape.Nodes[:f.nodes], g.tape.Data[:f.data]
		forward := func(p *plan.Plan) error { return r.planner.Forward(p, g.history.targets[from:f.targets]...) }
		if err := r.perform(forward, account.Task{Flush: i}); err != nil {
			return nil, err
		}
		from = f.targets
	}
	if loss := g.nodeGradients.loss; loss.node() != nil {
		for _, slot := range r.tape.Params {
			slot.ZeroGrad()
		}
		// Other passes may have fused away a loss that the graph found in memory.
		if err := r.perform(func(p *plan.Plan) error { return r.planner.Forward(p, loss.id) }, account.Task{}); err != nil {
			return nil, err
		}
		defer g.beginBackward().Unlock()
		if err := r.perform(func(p *plan.Plan) error { return r.planner.Backward(p, loss.id) }, account.Task{Backward: true}); err != nil {
			return nil, err
		}
	}
	return r.journal, r.planner.Describe()
}

// perform makes one plan, and notes its steps. Its tasks get the flush and the direction of in.
func (r *rehearsal) perform(fill func(*plan.Plan) error, in account.Task) error {
	j, p, first := r.journal, new(plan.Plan), len(r.journal.Tasks)
	if err := fill(p); err != nil {
		return err
	}
	if in.Backward {
		j.Tasks = append(j.Tasks, account.Task{Kind: account.WeightGradients, EndStep: len(p.Steps)})
	}
	times := make([]time.Duration, len(p.Steps))
	if r.timed {
		kept, measured, err := r.g.rt.Time(p)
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
