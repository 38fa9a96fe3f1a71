package steps

import "github.com/shoal-ml/shoal/internal/plan"

// Matrix is a factor of a MatMul step.
type Matrix struct {
	Addr              plan.Addr
	Rows, Cols, Pitch int32
	Transposed        bool // its rows are contiguous, and not its columns
}

// Dense returns a matrix whose columns lie end to end.
func Dense(addr plan.Addr, rows, cols int32) Matrix { return Matrix{addr, rows, cols, rows, false} }

// Transpose returns the same elements with the axes exchanged.
func (m Matrix) Transpose() Matrix { return Matrix{m.Addr, m.Cols, m.Rows, m.Pitch, !m.Transposed} }

// Layout returns that of its elements, column after column.
func (m Matrix) Layout() plan.Layout {
	switch {
	case m.Transposed && (m.Rows == 1 || m.Cols == 1 && m.Pitch == 1), !m.Transposed && m.Cols == 1:
		return plan.Dense
	case m.Transposed:
		return plan.Across(int(m.Rows), int(m.Pitch))
	default:
		return plan.Runs(int(m.Rows), int(m.Pitch))
	}
}

// Packer joins matrices, by copies that one step makes. The zero value is ready to use.
type Packer struct {
	Copies plan.Gatherer
	arena  Arena
}

// New returns a matrix for the caller's copies to fill.
func (k *Packer) New(p *plan.Plan, rows, cols int32) Matrix {
	return Dense(k.arena.Grow(p, int(rows)*int(cols), false), rows, cols)
}

// AddTo appends the step, if there is one.
func (k *Packer) AddTo(p *plan.Plan) {
	k.Copies.AddTo(p)
	k.arena = 0
}

// SideBySide joins the columns of n matrices of one height. It copies them unless they adjoin.
func (k *Packer) SideBySide(p *plan.Plan, n int, part func(i int) Matrix) Matrix {
	first := part(0)
	if n == 1 {
		return first
	}
	joined, adjoin := Dense(first.Addr, first.Rows, 0), true
	for i := range n {
		m := part(i)
		adjoin = adjoin && m.Layout() == plan.Dense && m.Addr == first.Addr.Plus(int(joined.Rows)*int(joined.Cols))
		joined.Cols += m.Cols
	}
	if adjoin {
		return joined
	}
	joined = k.New(p, joined.Rows, joined.Cols)
	for i, to := 0, joined.Addr; i < n; i++ {
		m := part(i)
		k.Copies.Row(to, int(m.Rows*m.Cols))
		k.Copies.SourceAs(m.Addr, m.Layout())
		to = to.Plus(int(m.Rows * m.Cols))
	}
	return joined
}

// Stacked joins the rows of n dense matrices of one width.
func (k *Packer) Stacked(p *plan.Plan, n int, part func(i int) Matrix) Matrix {
	if n == 1 {
		return part(0)
	}
	rows, cols := int32(0), part(0).Cols
	for i := range n {
		rows += part(i).Rows
	}
	joined := k.New(p, rows, cols)
	for i, to := 0, joined.Addr; i < n; i++ {
		m := part(i)
		k.Copies.RowAs(to, int(m.Rows*cols), plan.Runs(int(m.Rows), int(rows)))
		k.Copies.Source(m.Addr)
		to = to.Plus(int(m.Rows))
	}
	return joined
}

// MatMuls collects products, as a step for each way that their factors are stored. The zero value
// is ready to use.
type MatMuls struct {
	Packer // of factors
	ways   [4]struct {
		Table
		results Arena
	}
}

// Multiply returns where a·b will be. The results of factors that are stored alike lie end to end.
func (m *MatMuls) Multiply(p *plan.Plan, a, b Matrix, kept bool) plan.Addr {
	way := 0
	if a.Transposed {
		way |= 1
	}
	if b.Transposed {
		way |= 2
	}
	s := &m.ways[way]
	c := s.results.Grow(p, int(a.Rows)*int(b.Cols), kept)
	s.Add(uint64(a.Addr), uint64(b.Addr), uint64(c), uint64(a.Rows), uint64(b.Cols), uint64(a.Cols), uint64(a.Pitch), uint64(b.Pitch))
	return c
}

// AddTo appends the steps.
func (m *MatMuls) AddTo(p *plan.Plan) {
	m.Packer.AddTo(p)
	for way := range m.ways {
		s := &m.ways[way]
		s.AddTo(p, plan.Step{Kind: plan.MatMul, TransA: way&1 != 0, TransB: way&2 != 0}, 2, 1)
		s.results = 0
	}
}
