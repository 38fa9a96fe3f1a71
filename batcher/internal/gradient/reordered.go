package gradient

import (
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// reordered is the shares of the current batch that need a step before they are in the order of
// their value's elements.
type reordered struct {
	copied            plan.Gatherer
	summed            columnSums
	turned            steps.Table
	copies, unswapped steps.Arena
}

// GiveAs is Give for floats that have a layout.
func (s *Sums) GiveAs(to view.Ref, from plan.Addr, layout plan.Layout) {
	if layout != plan.Dense {
		addr := s.copies.Grow(s.plan, int(to.Size), s.kept)
		s.copied.Row(addr, int(to.Size))
		s.copied.SourceAs(from, layout)
		from = addr
	}
	s.Give(to, from)
}

// giveThrough is Give for a view.
func (s *Sums) giveThrough(to view.Ref, from plan.Addr) {
	v, run := s.views.Of(to), s.views.RunOf(to)
	switch e := v.Extent; {
	case v.Op == tape.Slice:
		frame := steps.Frame{Offset: run.Offset, Size: run.Size, Height: v.Stride[1]}
		s.GiveBand(run.Value, steps.Band{Frame: frame, First: v.Start, Rows: e[0], From: from, Pitch: e[0]})
	case v.Op == tape.Repeat:
		s.giveSum(&s.summed, run, from, e[0], e[1], e[2])
	case v.Layout != plan.Dense:
		s.GiveAs(run, from, plan.Across(int(e[2]), int(e[1])))
	default:
		addr, back := s.unswapped.Grow(s.plan, int(run.Size), s.kept), view.SwapOf(e[0], e[1], e[2], e[3])
		s.turned.AddStrided(from, addr, &back)
		s.Give(run, addr)
	}
}

// GiveColumns gives a run the sum of the columns of a matrix that is as high as it is long.
func (s *Sums) GiveColumns(to view.Ref, from plan.Addr, columns int32) {
	s.giveSum(&s.summed, to, from, to.Size, columns, 1)
}

// columnSums collects the rows of a Reduce.
type columnSums struct {
	steps.Table
	to     view.Ref // that the last row is for
	totals steps.Arena
}

func (c *columnSums) addTo(p *plan.Plan) {
	c.AddTo(p, plan.Step{Kind: plan.Reduce, Func: plan.Sum}, 1, 1)
	c.totals = 0
}

// giveSum gives a run the sum of an inner by n by outer tensor along its middle axis. Matrices
// that lie end to end, as those to which one bias was added do, are summed as one.
func (s *Sums) giveSum(c *columnSums, to view.Ref, from plan.Addr, inner, n, outer int32) {
	const atFrom, atInner, atN, atOuter = 0, 2, 3, 4
	switch last := c.Latest(); {
	case last != nil && to == c.to && outer == 1 && last[atOuter] == 1 && from == plan.Addr(last[atFrom]).Plus(int(last[atInner]*last[atN])):
		last[atN] += uint64(n)
	case n == 1:
		s.Give(to, from)
	default:
		addr := c.totals.Grow(s.plan, int(to.Size), s.kept)
		c.Add(uint64(from), uint64(addr), uint64(inner), uint64(n), uint64(outer))
		s.Give(to, addr)
		c.to = to
	}
}

func (s *Sums) finishReordered() {
	if s.copies|s.summed.totals|s.unswapped == 0 {
		return
	}
	s.copied.AddTo(s.plan)
	s.summed.addTo(s.plan)
	s.turned.AddTo(s.plan, plan.Step{Kind: plan.Strided}, 1, 1)
	s.copies, s.unswapped = 0, 0
}
