package table

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// method is the way in which the kernel does a row.
type method struct {
	kind          Kind
	height, width uint8 // of a patch
	team          uint32
}

func (m method) describe(s *Step) {
	s.Kind, s.Team, s.Height, s.Width = m.kind, m.team, uint32(m.height), uint32(m.width)
}

// elements returns the share of a row whose units each take one thread.
func elements(kind Kind, units int) share { return share{method{kind: kind, team: 1}, units} }

// share is one row's part of a step.
type share struct {
	method
	units int
}

// step adds a step of the plan to the group.
func (e *Encoder) step(s *plan.Step) {
	p := e.plan
	if s.Kind == plan.Product || s.Kind == plan.Outer {
		e.product(s)
		return
	}
	head := Step{
		Seqs: e.operands(s.Program, p.In(s), p.Out(s), p.Dim(s)), Rows: uint32(s.Rows), Inputs: uint32(len(p.In(s))), Outputs: uint32(len(p.Out(s))),
		Extents: uint32(len(p.Dim(s))), Func: s.Func, TransA: s.TransA, TransB: s.TransB,
	}
	dim := p.Dim(s)
	if s.Kind == plan.Map {
		head.Program = e.program(s.Program)
		head.Span = e.spanFor(total(p, dim[0]), s.Rows)
	}
	if s.Kind == plan.Gather { // it leaves blocks for the products beside it
		head.Span = e.spanFor(total(p, dim[0])*(1+e.peers), s.Rows)
	}
	if s.Kind == plan.Attend || s.Kind == plan.AttendGrad {
		e.attention(head, s)
		return
	}
	e.addRows(head, s, dim)
}

func (e *Encoder) addRows(head Step, s *plan.Step, dim []plan.Seq) {
	if uniform(s, dim) {
		e.addUniform(head, e.shareOf(&head, s, dim, 0))
	} else {
		e.addRagged(head, s, dim)
	}
}

// total returns the sum of a sequence of numbers.
func total(p *plan.Plan, s plan.Seq) (sum int) {
	if s.Constant() {
		return int(s.Len) * int(s.Base)
	}
	for i := range int(s.Len) {
		sum += p.Int(s, i)
	}
	return sum
}

const longestSpan = 64

// spanFor returns a span that leaves a step units enough to fill a card, and its rows
// units enough for their loads to coalesce.
func (e *Encoder) spanFor(elements, rows int) uint8 {
	const perRow = 32
	span := 1
	for span < longestSpan && elements > span*e.Fill && elements >= span*perRow*rows {
		span *= 2
	}
	return uint8(span)
}

// spans returns the units in a row of n elements.
func (s *Step) spans(n int) int { return (n + int(s.Span) - 1) >> bits.TrailingZeros8(s.Span) }

// uniform reports whether all rows are known to have equal shares.
func uniform(s *plan.Step, dim []plan.Seq) bool {
	switch s.Kind {
	case plan.Gather:
		return dim[0].Constant() && !dim[1].Listed && len(dim) == 2
	case plan.Map, plan.Random:
		return dim[0].Constant()
	default:
		return !slices.ContainsFunc(dim, func(d plan.Seq) bool { return !d.Constant() })
	}
}

func (e *Encoder) addUniform(head Step, each share) {
	each.describe(&head)
	head.Starts, head.Units = Seq{Stride: int64(each.units)}, uint64(each.units)*uint64(head.Rows)
	e.steps = append(e.steps, head)
}

// addRagged adds one descriptor for each method that some row needs, in which the
// other rows have no units. So one long row slows no short ones, nor they it.
func (e *Encoder) addRagged(head Step, s *plan.Step, dim []plan.Seq) {
	methods := make([]method, 0, 8)
	e.shares = flat.Resized(e.shares, s.Rows)
	for row := range e.shares {
		share := e.shareOf(&head, s, dim, row)
		e.shares[row] = share
		if !slices.Contains(methods, share.method) {
			methods = append(methods, share.method)
		}
	}
	for _, m := range methods {
		m.describe(&head)
		head.Starts, head.Units = Seq{uint64(e.beginRecord()), Listed}, 0
		starts := reserve[uint64](e, s.Rows)
		for row := range e.shares {
			starts[row] = head.Units
			if share := &e.shares[row]; share.method == m {
				head.Units += uint64(share.units)
			}
		}
		e.steps = append(e.steps, head)
	}
}

// shareOf chooses a method by the row's own extents alone, and with it the order
// in which the row's terms are added.
func (e *Encoder) shareOf(head *Step, s *plan.Step, dim []plan.Seq, row int) share {
	d := func(n int) int { return e.plan.Int(dim[n], row) }
	switch s.Kind {
	case plan.Map:
		return share{method{kind: Map, team: registerTeam(head.Program.Registers)}, head.spans(d(0))}
	case plan.Gather:
		if sources := e.plan.Int(dim[1], row+1) - d(1); sources > FewSources || e.hasLayouts(s, row) {
			return folds(Sums, d(0), sources)
		}
		return elements(Gather, head.spans(d(0)))
	case plan.MatMul:
		const side = 32
		if min(d(0), d(1)) < side/2 {
			return folds(Dots, d(0)*d(1), d(2))
		}
		return patches(Patches, d(0), d(1), side, side)
	case plan.Strided:
		return elements(Strided, d(0)*d(1)*d(2)*d(3))
	case plan.Reduce:
		return folds(Reduce, d(0)*d(2), d(1))
	case plan.Normalize:
		if s.Func == plan.CumSum || s.Func == plan.CumSumBack {
			return folds(CumSum, d(0)*d(2), d(1))
		}
		return folds(Normalize, d(0)*d(2), d(1))
	case plan.Random:
		return elements(Random, d(0))
	case plan.Index:
		return elements(Index, d(0)*d(2)*d(3))
	case plan.Scatter:
		return folds(Scatter, d(0)*d(3), max(d(1), d(2)))
	case plan.TopK:
		return ranking(d(0)*d(3), d(1), d(2))
	case plan.Standardize:
		return columns(Standardize, d(1), d(0))
	case plan.StandardizeGrad:
		return columns(StandardizeGrad, d(1), d(0))
	case plan.Rotate:
		return folds(Rotate, d(0)/2*d(2), d(1))
	case plan.Invert:
		return folds(Invert, 1, d(0)*d(0))
	case plan.Attend, plan.AttendGrad:
		a := e.plan.Attention(s, row)
		if e.Tensor.attends(&a) {
			return strips(head.Kind, &a)
		}
		return bands(head.Kind, &a)
	default:
		panic(fmt.Sprintf("cuda: no kernel for primitive %v", s.Kind))
	}
}

// mostMethods bounds those that shareOf chooses among for the rows of one step.
func mostMethods(kind plan.Kind) int {
	const foldTeams, columnTeams, bandLanes, bandTeams = 4, 9, 4, 7
	switch kind {
	case plan.Map, plan.Strided, plan.Random, plan.Index:
		return 1
	case plan.TopK:
		return 2 * foldTeams
	case plan.Standardize, plan.StandardizeGrad:
		return columnTeams
	case plan.Attend, plan.AttendGrad:
		return bandLanes*bandTeams + 1
	default:
		return foldTeams + 1
	}
}

// hasLayouts reports whether the output or any source of a row of a Gather is not dense.
func (e *Encoder) hasLayouts(s *plan.Step, row int) bool {
	p, dim := e.plan, e.plan.Dim(s)
	if len(dim) == 2 {
		return false
	}
	layouts := p.OutputLayout(s, row)
	for source := p.Int(dim[1], row); source < p.Int(dim[1], row+1); source++ {
		layouts |= p.SourceLayout(s, source)
	}
	return layouts != plan.Dense
}

// folds returns the share of a row whose units each combine some terms. A thread
// should have few terms, since it loads only eight at a time; but a row with
// units enough to fill the card keeps several in a block, so that loads coalesce.
func folds(kind Kind, units, terms int) share {
	const many = 256
	team := uint32(Threads)
	switch {
	case terms <= 24:
		team = 1
	case terms <= 128:
		team = 8
	case terms <= 1024 || units >= many:
		team = 32
	}
	return share{method{kind: kind, team: team}, units}
}

// columns returns the share of a row of columns, whose teams load each at once if they can.
func columns(kind Kind, count, length int) share {
	team := min(1<<bits.Len(uint(length-1)/ColumnTerms), Threads)
	return share{method{kind: kind, team: uint32(team)}, count}
}

// registerTeam returns the smallest team that leaves room for every team's registers.
func registerTeam(registers uint32) uint32 {
	team := uint32(1)
	for registers*(Threads/team) > RegisterFile {
		team *= 2
	}
	return team
}

// unary writes the sequences of a copy or a conversion, and returns its head.
func (e *Encoder) unary(from, to, lengths Seq, rows int) Step {
	return e.gather(from, to, lengths, rows, 1)
}

// gather is unary for rows that each add up some sources.
func (e *Encoder) gather(from, to, lengths Seq, rows, sources int) Step {
	addr := e.beginRecord()
	put(e, from, to, lengths, Seq{Stride: int64(sources)})
	return Step{Seqs: addr, Rows: uint32(rows), Inputs: 1, Outputs: 1, Extents: 2, Span: 1}
}
