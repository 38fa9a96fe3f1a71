package lower

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// A value wants a gradient if a parameter that is being trained lies behind it. A pass gives one
// to all rows of an op if any wants it, which changes no result.

type wants struct {
	number   int    // of the pass
	wantedIn []int  // by op: the latest pass in which it does
	exactly  []bool // by value, once exactlyWants has been asked
}

func (l *Lowerer) opWants(op int32) bool { return l.wantedIn[op] == l.number }

func (l *Lowerer) columnWants(column int32) bool { return l.opWants(l.g.Columns[column].Op) }

func (l *Lowerer) operandWants(op int32, k int) bool { return l.sourceOf(op, k).wantedIn == l.number }

func (l *Lowerer) anyWants(b batch, k int) bool {
	return slices.ContainsFunc(b, func(s segment) bool { return l.operandWants(s.Op, k) })
}

func (l *Lowerer) isTrained(op int32) bool {
	slot := l.g.Ops[op].Slot
	return l.cfg.NodeGradients || slot >= 0 && !l.g.Tape.Params[slot].Frozen
}

// markWanted needs one pass, since the schedule has each segment after all that it reads.
func (l *Lowerer) markWanted() {
	l.number, l.wantedIn, l.exactly = l.number+1, flat.Resized(l.wantedIn, len(l.g.Ops)), l.exactly[:0]
	for _, seg := range l.schedule.Segments {
		op, wanted := &l.g.Ops[seg.Op], l.isTrained(seg.Op)
		for i := op.Sources; i < op.End; i++ {
			if s := &l.sources[i]; s.wantedIn == l.number || slices.ContainsFunc(l.g.Sources[i].Reads, l.columnWants) {
				s.wantedIn, wanted = l.number, true
			}
		}
		if wanted {
			l.wantedIn[seg.Op] = l.number
		}
	}
}

// exactlyWants reports whether any of some operands itself wants a gradient. That decides whether a
// frozen weight which has changed fails the pass, and so must not depend on the batching.
func (l *Lowerer) exactlyWants(operands []operand) bool {
	if len(l.exactly) == 0 {
		l.exactly = flat.Zeroed(l.exactly, len(l.sizes))
		for _, s := range l.schedule.Segments {
			for row := s.From; row < s.To; row++ {
				l.markExactly(unit{s.Op, row})
			}
		}
	}
	return slices.ContainsFunc(operands, func(o operand) bool { return l.exactly[l.refOf(o).Value] })
}

func (l *Lowerer) markExactly(u unit) {
	op := &l.g.Ops[u.op]
	var wanting uint64
	if op.Code.Variadic() && slices.ContainsFunc(l.listOf(u), func(o operand) bool { return l.exactly[l.refOf(o).Value] }) {
		wanting = 1
	}
	for k := range op.Args {
		if l.exactly[l.operand(u, k).Value] {
			wanting |= 1 << k
		}
	}
	if op.Code != tape.Elem {
		l.exactly[l.valueOf(u, 0)] = wanting != 0 || l.isTrained(u.op)
		return
	}
	for k, behind := range op.Program.Behind {
		l.exactly[l.valueOf(u, k)] = behind&wanting != 0
	}
}
