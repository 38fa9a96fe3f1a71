package batcher

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/batcher/internal/lower"
	"github.com/shoal-ml/shoal/batcher/internal/repeats"
	"github.com/shoal-ml/shoal/batcher/internal/schedule"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// planner implements planning.Planner by joining the stages.
type planner struct {
	cfg  planning.Config
	tape *tape.Tape

	repeats   repeats.Finder
	cutter    cuts.Cutter
	cells     *cells.Finder
	scheduler *schedule.Scheduler
	lowerer   *lower.Lowerer

	flush      flush
	ahead      *lookahead // made when first needed
	hasFlushed bool       // or had another call that ends the lookahead, since Reset
	backward
	counts      planning.Counts
	journal     journal
	checkpoints []checkpoint
}

type checkpoint struct {
	cells   cells.Length
	lowered lower.Length
}

// New returns a planner for a tape. It is a door for package graph: its
// signature names internal types, and it may change in any release.
func New(t *tape.Tape, strategy Strategy, cfg planning.Config) planning.Planner {
	if strategy == None {
		cfg.Off = planning.AllPasses
	}
	if cfg.NodeGradients {
		cfg.Off |= planning.Merge | planning.Cells | planning.Views | planning.InlineSums
	}
	p := &planner{cfg: cfg, tape: t, cells: cells.NewFinder(t, cfg), journal: journal{Run: cfg.Journal}}
	p.scheduler = schedule.New(&p.cells.Graph, strategy.order(cfg))
	p.lowerer = lower.New(&p.cells.Graph, &p.scheduler.Rows, cfg)
	return p
}

func (p *planner) Forward(out *plan.Plan, targets ...int32) error {
	if err := p.tape.CheckStores(); err != nil {
		return err
	}
	p.inBackward = false
	if !p.takeOver() {
		if p.cells.IsComplete(targets) {
			return nil
		}
		p.beginFlush()
	} else if p.tape.WeightsChanged() { // which nodes are equal then depends on when that was
		p.repeats.Truncate(0)
		p.flush.isRevised = true
	}
	p.flush.plan, p.flush.targets = out, targets
	return p.runPasses(passes[:])
}

func (p *planner) verify() error {
	if !p.cfg.Verify {
		return nil
	}
	return p.scheduler.Verify()
}

func (p *planner) Commit(bound *plan.Plan) {
	if p.inBackward {
		p.lowerer.CommitGradients(bound)
	} else {
		p.lowerer.CommitValues(bound)
	}
}

func (p *planner) Repeats() []planning.Shared {
	if p.dropLookahead(); !p.cfg.Runs(planning.Merge) {
		return nil
	}
	p.repeats.Begin()
	shared, _ := p.repeats.Find(p.tape)
	return shared
}

func (p *planner) Value(node int32) plan.Addr { return p.lowerer.Value(node) }

func (p *planner) Gradient(node int32) (plan.Addr, bool) { return p.lowerer.Gradient(node) }

func (p *planner) CheckWeights() error {
	p.dropLookahead()
	err := p.tape.CheckStores()
	for i := 0; err == nil && i < len(p.cells.Ops); i++ {
		err = p.lowerer.CheckWeight(&p.cells.Ops[i])
	}
	return err
}

func (p *planner) Checkpoint() {
	p.dropLookahead()
	p.checkpoints = append(p.checkpoints, checkpoint{p.cells.Len(), p.lowerer.Len()})
}

func (p *planner) Revert() {
	p.dropLookahead()
	last := len(p.checkpoints) - 1
	p.cells.Truncate(p.checkpoints[last].cells)
	p.lowerer.Truncate(p.checkpoints[last].lowered)
	p.repeats.Truncate(len(p.tape.Repeatable))
	p.checkpoints, p.hasWholeSchedule, p.anticipation.ready = p.checkpoints[:last], false, false
}

func (p *planner) Reset() {
	p.takeOver()
	p.hasFlushed = false
	p.cells.Reset()
	p.lowerer.Truncate(lower.Length{})
	p.repeats.Truncate(0)
	p.checkpoints, p.counts, p.hasWholeSchedule, p.anticipation.ready = p.checkpoints[:0], planning.Counts{}, false, false
}
