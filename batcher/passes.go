package batcher

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// flush is what one pass leaves for the next.
type flush struct {
	plan    *plan.Plan
	targets []int32
	since   cells.Length
	shared  []planning.Shared
	cuts    []cuts.Cut
}

// passes is all that a flush runs, in order.
var passes = [...]struct {
	name string
	// needs is the optimisation without which it is left out, if there is one.
	needs planning.Pass
	run   func(*planner, *flush) error
}{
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

func (p *planner) findRepeats(f *flush) error {
	f.shared = p.repeats.Find(p.cells.Tape)
	return nil
}

func (p *planner) cut(f *flush) error {
	t, from := p.cells.Tape, p.cells.Seen()
	f.cuts = p.cutter.Cut(t.Atoms[t.FirstAtom(from):], from, int32(len(t.Nodes)))
	return nil
}

func (p *planner) match(f *flush) error {
	p.cells.Match(f.cuts, p.cutter.Hints(), f.shared, f.targets)
	return nil
}

func (p *planner) compile(*flush) error {
	p.cells.Compile()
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
