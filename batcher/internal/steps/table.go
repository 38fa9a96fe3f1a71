package steps

import (
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Table collects the rows of a step, one by one. The zero value is ready to use.
type Table struct {
	words  []uint64 // row after row
	width  int
	column []uint64
	seqs   []plan.Seq
}

// Add appends a row: its inputs, then its outputs, then its extents.
func (t *Table) Add(words ...uint64) { t.words, t.width = append(t.words, words...), len(words) }

// AddStrided appends a row of a plan.Strided.
func (t *Table) AddStrided(from, to plan.Addr, v *view.View) {
	row := t.NewRow(2 + 2*len(v.Extent))
	row[0], row[1] = uint64(from), uint64(to)
	for axis := range v.Extent {
		row[2+axis], row[2+len(v.Extent)+axis] = uint64(v.Extent[axis]), uint64(v.Stride[axis])
	}
}

// NewRow appends a row for the caller to fill.
func (t *Table) NewRow(width int) []uint64 {
	t.words, t.width = flat.Resized(t.words, len(t.words)+width), width
	return t.Latest()
}

// Latest returns the last row, or nil if there is none.
func (t *Table) Latest() []uint64 {
	if len(t.words) == 0 {
		return nil
	}
	return t.words[len(t.words)-t.width:]
}

// AddTo appends the step to a plan, unless it has no rows, and starts afresh. An input or an
// output whose addresses are 0 is left empty.
func (t *Table) AddTo(p *plan.Plan, s plan.Step, inputs, outputs int) {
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
