package lower

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// unit is one row of an op, for the rules that must look at each.
type unit struct{ op, row int32 }

// units lists those of a batch, in memory that lasts until the next call.
func (l *Lowerer) units(b batch) []unit {
	l.unitList = l.unitList[:0]
	for _, s := range b {
		for row := s.From; row < s.To; row++ {
			l.unitList = append(l.unitList, unit{s.Op, row})
		}
	}
	return l.unitList
}

// appendUnit adds a row to a batch.
func appendUnit(b batch, u unit) batch {
	if last := len(b) - 1; last >= 0 && b[last].Op == u.op && b[last].To == u.row {
		b[last].To++
		return b
	}
	return append(b, segment{Op: u.op, From: u.row, To: u.row + 1})
}

func (l *Lowerer) instanceOf(u unit) int32 {
	return l.rows.Instances(l.g.Ops[u.op].Kind, u.row, u.row+1)[0]
}

func (l *Lowerer) nodeOf(u unit) *tape.Node { return l.g.Node(l.instanceOf(u), l.g.Ops[u.op].Node) }

func (l *Lowerer) attrsOf(u unit) []uint64 { return l.g.Tape.Attrs[l.nodeOf(u).Attr:] }

// listOf returns the operands of a variadic op.
func (l *Lowerer) listOf(u unit) []operand {
	starts := l.starts[l.sources[l.g.Ops[u.op].Sources].first+u.row:]
	return l.operands[starts[0]:starts[1]]
}

func (l *Lowerer) operand(u unit, k int) view.Ref {
	switch s := l.sourceOf(u.op, k); s.Form {
	case cells.Slot:
		return l.refOf(l.operands[s.first+u.row])
	case cells.List:
		return l.refOf(l.listOf(u)[k])
	case cells.Fixed:
		return l.refOf(s.first)
	default:
		return l.refOf(s.first + u.row)
	}
}

// valueOf returns a unit's result k.
func (l *Lowerer) valueOf(u unit, k int) int32 { return l.columnOf(u.op, k).first + u.row }

func (l *Lowerer) resultAddr(u unit) plan.Addr { return plan.Addr(l.addrs[l.valueOf(u, 0)]) }

func (l *Lowerer) resultSize(u unit) int32 { return l.sizes[l.valueOf(u, 0)] }

func (l *Lowerer) setResult(u unit, addr plan.Addr) { l.addrs[l.valueOf(u, 0)] = uint64(addr) }

// gradientOf returns the address of a unit's gradient, after settleEach.
func (l *Lowerer) gradientOf(u unit) plan.Addr { return l.sums.Share(l.valueOf(u, 0), 0) }
