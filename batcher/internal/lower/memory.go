package lower

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/plan"
)

// memory numbers the values of a graph, column after column, and has their operands in those numbers.
type memory struct {
	columns []column // as in the graph
	sources []source // likewise

	addrs     []uint64 // by value
	sizes     []int32  // by value
	committed int      // the values whose addresses are real

	operands []operand // of sources that are slots or lists, row after row
	starts   []int32   // for each row of a list, and then for its end: its first in operands
	windows  []view.Ref
	firstAt  []int32 // by place: the first value of its column

	uploaded int       // how much of the tape's data is on the device
	inputs   plan.Addr // where position 0 of that data would lie, for this flush's inputs
}

type column struct {
	first  int32 // value
	size   int32 // of every row, or 0 if they differ
	public bool  // its gradient may come row by row

	// In a backward pass.
	spilled bool  // it does
	span    int32 // the latest share of a range of its rows, plus 1
}

type source struct {
	cells.Form
	windowed bool
	// first is the value of row 0 if it is Inner or Fixed, and else its first in operands or in starts.
	first      int32
	size       int32 // of every operand, or 0 if they may differ
	hasRepeats bool  // a batch of products has found equal operands
	wantedIn   int   // the backward pass in which some of its operands want a gradient
}

// operand is a value, or the complement of an index into windows.
type operand = int32

// Length is how much a lowerer holds.
type Length struct{ columns, sources, values, operands, starts, windows, uploaded int }

// Len returns the length of the lowerer.
func (m *memory) Len() Length {
	return Length{len(m.columns), len(m.sources), len(m.addrs), len(m.operands), len(m.starts), len(m.windows), m.uploaded}
}

// Truncate goes back to a length at which every plan had been committed.
func (m *memory) Truncate(to Length) {
	m.columns, m.sources, m.addrs, m.sizes = m.columns[:to.columns], m.sources[:to.sources], m.addrs[:to.values], m.sizes[:to.values]
	m.operands, m.starts, m.windows = m.operands[:to.operands], m.starts[:to.starts], m.windows[:to.windows]
	m.committed, m.uploaded = to.values, to.uploaded
}

// find returns the run of a node, or a missing one, and its column.
func (l *Lowerer) find(node int32) (view.Ref, *column) {
	o, offset, ok := l.g.Find(node)
	if !ok {
		return view.Ref{}, nil
	}
	c := &l.columns[l.g.Places[o.Place()].Column]
	return view.Ref{Value: c.first + l.rows.Of[o.Instance()], Offset: offset, Size: int32(l.g.Tape.SizeOf(node))}, c
}

// Value returns the address of a node's value, or 0 if it has none.
func (l *Lowerer) Value(node int32) plan.Addr {
	if r, _ := l.find(node); !r.Missing() {
		return l.addrOf(r)
	}
	return 0
}

// CommitValues follows the binding of a forward plan.
func (l *Lowerer) CommitValues(bound *plan.Plan) {
	bound.ResolveAll(l.addrs[l.committed:])
	l.committed = len(l.addrs)
}

func (l *Lowerer) refOf(o operand) view.Ref {
	if o < 0 {
		return l.windows[^o]
	}
	return view.Ref{Value: o, Size: l.sizes[o]}
}

func (l *Lowerer) sizeOf(o operand) int32 { return l.refOf(o).Size }

func (l *Lowerer) addrOf(r view.Ref) plan.Addr {
	return plan.Addr(l.addrs[r.Value]).Plus(int(r.Offset))
}
