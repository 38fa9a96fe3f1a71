package stagetest

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/batcher/internal/repeats"
	"github.com/shoal-ml/shoal/internal/planning"
)

// CacheNodes is the most that a cache of templates may hold.
const CacheNodes = 1 << 16

// Matcher joins the stages that turn a tape into a cells.Graph.
type Matcher struct {
	*cells.Finder
	cfg     planning.Config
	repeats repeats.Finder
	cutter  cuts.Cutter
}

func NewMatcher(t *Tape, cfg planning.Config) *Matcher {
	return &Matcher{Finder: cells.NewFinder(&t.Tape, cfg), cfg: cfg}
}

// Flush matches and compiles the new nodes, and returns the length that the graph had before.
func (m *Matcher) Flush(targets ...int32) cells.Length {
	t, since := m.Tape, m.Len()
	m.repeats.Begin()
	m.cutter.Begin(m.Seen())
	m.Begin()
	var shared []planning.Shared
	if m.cfg.Runs(planning.Merge) {
		shared, _ = m.repeats.Find(t)
	}
	runs, _ := m.cutter.Cut(t.Atoms, int32(len(t.Nodes)), true)
	m.Match(runs, m.cutter.Hints(), shared)
	m.Compile(targets)
	return since
}

// Reset forgets all that it has matched, and keeps the templates.
func (m *Matcher) Reset() {
	m.Finder.Reset()
	m.repeats.Truncate(0)
}
