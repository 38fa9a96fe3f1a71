package lower

import (
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// A Take, a Put and an Excerpt each relate a matrix to a stack of some of its bands.

// eachBand visits the bands of a run, given the attributes of a Take and where the stack lies.
func eachBand(attrs []uint64, of view.Ref, stack plan.Addr, visit func(steps.Band)) {
	frame, rows, count := steps.Frame{Offset: of.Offset, Size: of.Size, Height: int32(attrs[0])}, int32(attrs[1]), int32(attrs[2])
	for i, first := range attrs[3:][:count] {
		visit(steps.Band{Frame: frame, First: int32(first), Rows: rows, From: stack.Plus(i * int(rows)), Pitch: rows * count})
	}
}

// stackBands copies the bands of a matrix of some size to a stack.
func (l *Lowerer) stackBands(attrs []uint64, from plan.Addr, size int32, stack plan.Addr) {
	eachBand(attrs, view.Ref{Size: size}, stack, func(b steps.Band) { l.copyBand(from, b) })
}

func (l *Lowerer) copyBand(matrix plan.Addr, b steps.Band) {
	l.gather.RowAs(b.From, int(b.Rows*(b.Size/b.Height)), b.Layout(b.Rows, b.Pitch))
	l.gather.SourceAs(matrix.Plus(int(b.First)), b.Layout(b.Rows, b.Height))
}

// withBand visits the elements of a band of a view.
func (l *Lowerer) withBand(of view.Ref, b steps.Band, visit func(view.Ref)) {
	views := len(l.g.Views)
	visit(l.g.Views.Band(of, b.First, b.Rows, b.Height))
	l.g.Views = l.g.Views[:views]
}

func (l *Lowerer) take(b batch) {
	l.placeResults(b, 0)
	for _, u := range l.units(b) {
		x := l.operand(u, 0)
		if x.View == 0 {
			l.stackBands(l.attrsOf(u), l.addrOf(x), x.Size, l.resultAddr(u))
			continue
		}
		eachBand(l.attrsOf(u), x, l.resultAddr(u), func(b steps.Band) {
			l.withBand(x, b, func(from view.Ref) {
				l.gather.RowAs(b.From, int(from.Size), b.Layout(b.Rows, b.Pitch))
				l.gather.SourceAs(l.addrOf(from), l.g.Views.LayoutOf(from))
			})
		})
	}
	l.gather.AddTo(l.plan)
}

func (l *Lowerer) takeGrad(b batch) {
	l.spillOperand(b, 0)
	for _, u := range l.settleEach(b) {
		to := l.operand(u, 0)
		eachBand(l.attrsOf(u), to, l.gradientOf(u), func(b steps.Band) {
			if to.View == 0 {
				l.sums.GiveBand(to.Value, b)
			} else {
				l.withBand(to, b, func(to view.Ref) { l.sums.GiveAs(to, b.From, b.Layout(b.Rows, b.Pitch)) })
			}
		})
	}
}

func (l *Lowerer) put(b batch) {
	l.placeResults(b, 0)
	for _, u := range l.units(b) {
		l.bands = l.bands[:0]
		eachBand(l.attrsOf(u), view.Ref{Size: l.resultSize(u)}, l.addrOf(l.operand(u, 0)), func(b steps.Band) { l.bands = append(l.bands, b) })
		l.overlay.Sum(&l.gather, l.resultAddr(u), l.bands, false)
	}
	l.gather.AddTo(l.plan)
}

func (l *Lowerer) putGrad(b batch) {
	units, stacks := l.settleEach(b), l.newShares(b, 0)
	for i, u := range units {
		l.stackBands(l.attrsOf(u), l.gradientOf(u), l.resultSize(u), l.plan.Addr(stacks, i))
	}
	l.gather.AddTo(l.plan)
}

// eachExcerpted visits the bands of an Excerpt's parameter, given where the result or its gradient lies.
func (l *Lowerer) eachExcerpted(u unit, result plan.Addr, visit func(steps.Band)) {
	op, next := &l.g.Ops[u.op], result
	p := l.g.Tape.Params[op.Slot].Param
	eachBand(l.attrsOf(u)[1:], view.Ref{Size: int32(p.Rows * p.Width)}, result, func(b steps.Band) {
		if op.Fn == tape.Turned {
			b.From, b.Pitch, next = next, 1, next.Plus(int(b.Size/b.Height))
		}
		visit(b)
	})
}

func (l *Lowerer) excerpt(b batch) {
	l.placeResults(b, 0)
	for _, u := range l.units(b) {
		from := l.g.Tape.Params[l.g.Ops[u.op].Slot].Weight.Addr
		l.eachExcerpted(u, l.resultAddr(u), func(b steps.Band) { l.copyBand(from, b) })
	}
	l.gather.AddTo(l.plan)
}

func (l *Lowerer) excerptGrad(b batch) {
	for _, u := range l.settleEach(b) {
		op := &l.g.Ops[u.op]
		if l.cfg.NodeGradients {
			whole, _ := l.find(l.g.Tape.Params[op.Slot].Node)
			l.eachExcerpted(u, l.gradientOf(u), func(b steps.Band) { l.sums.GiveBand(whole.Value, b) })
			continue
		}
		l.fail(l.CheckWeight(op))
		l.eachExcerpted(u, l.gradientOf(u), func(b steps.Band) { l.weights.GiveBand(op.Slot, b) })
	}
}
