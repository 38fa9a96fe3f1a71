package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// table collects the rows of a step whose rows do not match its units one to one.
type table struct {
	words  []uint64 // row after row
	width  int
	column []uint64
	seqs   []plan.Seq
}

// add appends a row: its inputs, then its outputs, then its extents.
func (t *table) add(words ...uint64) { t.words, t.width = append(t.words, words...), len(words) }

// newRow appends a row for the caller to fill.
func (t *table) newRow(width int) []uint64 {
	t.words, t.width = flat.Resized(t.words, len(t.words)+width), width
	return t.latest()
}

// latest returns the last row, or nil if there is none.
func (t *table) latest() []uint64 {
	if len(t.words) == 0 {
		return nil
	}
	return t.words[len(t.words)-t.width:]
}

// addTo appends the step to a plan, unless it has no rows, and starts afresh. An input or an
// output whose addresses are 0 is left empty.
func (t *table) addTo(p *plan.Plan, s plan.Step, inputs, outputs int) {
	if len(t.words) == 0 {
		return
	}
	s.Rows = len(t.words) / t.width
	t.seqs, t.column = t.seqs[:0], flat.Resized(t.column, s.Rows)
	for k := range t.width {
		column := t.column
		if k < inputs+outputs && t.words[k] == 0 {
			column = nil
		}
		for row := range column {
			column[row] = t.words[row*t.width+k]
		}
		t.seqs = append(t.seqs, p.List(column))
	}
	p.Add(s, t.seqs[:inputs], t.seqs[inputs:][:outputs], t.seqs[inputs+outputs:])
	t.words = t.words[:0]
}

// arena is a buffer that grows while others are made, or 0 before there is one.
// One step must write all of it.
type arena plan.Addr

// grow adds some floats to an arena for gradients, and returns their address.
func (l *lowerer) grow(a *arena, floats int) plan.Addr {
	if *a == 0 {
		*a = arena(l.newScratch())
	}
	buffer := &l.plan.Buffers[plan.Addr(*a).Buffer()]
	buffer.Floats += floats
	return plan.Addr(*a).Plus(buffer.Floats - floats)
}

// growKept is grow for values.
func (l *lowerer) growKept(a *arena, floats int) plan.Addr {
	if *a == 0 {
		*a = arena(l.newKept())
	}
	return l.grow(a, floats)
}
