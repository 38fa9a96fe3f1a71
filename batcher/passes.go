package batcher

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// flush is what one pass leaves for the next.
type flush struct {
	plan    *plan.Plan // nil during the lookahead
	targets []int32
	since   cells.Length

	// The early passes may run many times, each on a longer tape.
	shared    []planning.Shared
	cuts      []cuts.Cut
	isRevised bool // those two do not just go on from what has been matched
	wasted    int  // the nodes that have been matched in vain
}

type pass struct {
	name string
	// needs is the optimisation without which it is left out, if there is one.
	needs planning.Pass
	run   func(*planner, *flush) error
}

// passes is all that a flush runs, in order.
var passes = [...]pass{
	// These two read only the tape's short lists, and tell matching where a cell cannot go on.
	{"repeats", planning.Merge, (*planner).findRepeats},
	{"cuts", 0, (*planner).cut},
	// The only pass that looks at every node.
	{"match", 0, (*planner).match},
	// After matching, which finds what each kind of cell must store.
	{"compile", 0, (*planner).compile},
	{"schedule", 0, (*planner).schedule},
	// After scheduling, which gives each instance its row.
	{"bind", 0, (*planner).bind},
	{"lower", 0, (*planner).lower},
}

// earlyPasses is how many of them can start before the tape is complete.
const earlyPasses = 3

func (p *planner) beginFlush() {
	p.flush = flush{since: p.cells.Len()}
	p.repeats.Begin()
	p.cutter.Begin(p.cells.Seen())
	p.cells.Begin()
}

func (p *planner) runPasses(some []pass) error {
	for i := range some {
		if pass := &some[i]; p.cfg.Runs(pass.needs) {
			start := p.journal.mark(p.flush.plan)
			if err := pass.run(p, &p.flush); err != nil {
				return err
			}
			p.journal.notePass(pass.name, start)
		}
	}
	return nil
}

func (p *planner) findRepeats(f *flush) error {
	shared, isRevised := p.repeats.Find(p.cells.Tape)
	f.shared, f.isRevised = shared, f.isRevised || isRevised
	return nil
}

func (p *planner) cut(f *flush) error {
	t := p.cells.Tape
	cuts, isRevised := p.cutter.Cut(t.Atoms, int32(len(t.Nodes)), f.plan != nil)
	f.cuts, f.isRevised = cuts, f.isRevised || isRevised
	return nil
}

func (p *planner) match(f *flush) error {
	if f.isRevised { // which only a first flush can be
		f.isRevised, f.wasted = false, f.wasted+int(p.cells.Seen())
		p.cells.Reset()
		p.cells.Begin()
	}
	p.cells.Match(f.cuts, p.cutter.Hints(), f.shared)
	return nil
}

func (p *planner) compile(f *flush) error {
	p.cells.Compile(f.targets)
	return nil
}

func (p *planner) schedule(f *flush) error {
	p.scheduler.Extend(f.since)
	p.anticipation.ready, p.hasWholeSchedule = false, f.since.Instances == 0
	return p.verify()
}

func (p *planner) bind(*flush) error {
	p.lowerer.Bind()
	return nil
}

func (p *planner) lower(f *flush) error {
	p.lowerer.BeginForward(f.plan)
	for i := range p.scheduler.Len() {
		b, start := p.scheduler.Batch(i), p.journal.mark(f.plan)
		p.lowerer.Forward(b)
		count(&p.counts, p.cells.Ops[b[0].Op].Code, 1)
		p.note(b, f.plan, start)
	}
	return nil
}
