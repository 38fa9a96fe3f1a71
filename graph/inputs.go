package graph

import (
	"math"
	"slices"
	"unsafe"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Input returns a tensor with a copy of data, which is in column-major order with
// the minibatch slowest.
func (g *Graph) Input(s Shape, data []float32) Expr {
	if s.s.Check() == nil && len(data) != s.Size() {
		return g.fail(ErrShape, "%d values for shape %v", len(data), s)
	}
	return g.input(s.s, func(to []float32) { copy(to, data) })
}

// input records an Input whose elements are zeros, until fill sets them.
func (g *Graph) input(s shape.Shape, fill func(data []float32)) Expr {
	if !g.admits(s) || !g.affords(tape.Length{Data: s.Size()}, s.Size()) {
		return g.invalid()
	}
	at := len(g.tape.Data)
	g.tape.Data = flat.Zeroed(g.tape.Data, at+s.Size())
	fill(g.tape.Data[at:])
	return g.add(tape.Input, 0, uint32(at), g.tape.Intern(s), noArg, noArg)
}

// SparseInput returns a tensor with values at some positions, which count in the
// order of Input, and with another value everywhere else.
func (g *Graph) SparseInput(s Shape, positions []int, values []float32, elsewhere float32) Expr {
	if len(positions) != len(values) {
		return g.fail(ErrShape, "%d values for %d positions", len(values), len(positions))
	}
	for _, at := range positions {
		if s.s.Check() == nil && (at < 0 || at >= s.Size()) {
			return g.fail(ErrIndex, "position %d is outside shape %v", at, s)
		}
	}
	return g.input(s.s, func(data []float32) {
		for i := range data {
			data[i] = elsewhere
		}
		for i, at := range positions {
			data[at] = values[i]
		}
	})
}

// OneHot returns a vector of n zeros with a 1 at an index. Several indices make a minibatch.
func (g *Graph) OneHot(n int, indices ...int) Expr {
	for _, i := range indices {
		if i < 0 || i >= n {
			return g.fail(ErrIndex, "index %d is outside shape [%d]", i, n)
		}
	}
	return g.input(shape.Of(n).Batched(len(indices)), func(data []float32) {
		for b, i := range indices {
			data[b*n+i] = 1
		}
	})
}

// Constant returns a tensor whose elements are all v.
func (g *Graph) Constant(s Shape, v float32) Expr {
	return g.addShaped(tape.Elem, uint8(elem.Const), math.Float32bits(v), s.s, noArg, noArg)
}

// Param returns a parameter, or a whole table, as an expression. Calling it again
// is cheap and gives the same expression, so call it wherever it is needed.
//
// An expression has the weights of its recording. If they change before it is computed,
// reading it fails with [ErrWeightsChanged]. So after an optimizer's step, call Param again.
func (g *Graph) Param(p *Param) Expr {
	if p == nil || p.p == nil {
		return g.param(p)
	}
	r := &g.recentParams[uint(p.p.Index)%uint(len(g.recentParams))]
	if r.param != uintptr(unsafe.Pointer(p.p)) || r.tapeEpoch != g.tape.Epoch || r.changes != p.p.Changes.Load() {
		return g.param(p)
	}
	return Expr{g, r.id, r.epoch}
}

func (g *Graph) param(p *Param) Expr {
	slot := g.slotOf(p)
	if slot < 0 {
		return g.invalid()
	}
	s := &g.tape.Params[slot]
	if s.Node < 0 {
		if s.Node = g.addShaped(tape.Param, 0, uint32(slot), p.p.Shape, noArg, noArg).id; s.Node < 0 {
			return g.invalid()
		}
	}
	x := g.expr(s.Node)
	g.recentParams[uint(p.p.Index)%uint(len(g.recentParams))] = recentParam{uintptr(unsafe.Pointer(p.p)), s.Changes, g.tape.Epoch, x.id, x.epoch}
	return x
}

// Lookup returns a row of a table. Several rows make a minibatch.
func (g *Graph) Lookup(table *Param, rows ...int) Expr {
	attr, ok := g.addRows(table, rows)
	if !ok {
		return g.invalid()
	}
	t := table.p
	if len(rows) == 1 && t.Shape.Rank() == 2 {
		return g.add(tape.Lookup, 0, attr, tape.ShapeID(t.Width), noArg, noArg)
	}
	s := t.Shape.Without(t.Shape.Rank() - 1).Batched(len(rows))
	return g.addShaped(tape.Lookup, weightFlag(len(rows), s), attr, s, noArg, noArg)
}

// LookupColumns returns some rows of a table as the columns of a matrix. Rows that have several
// axes are stacked along the next.
func (g *Graph) LookupColumns(table *Param, rows ...int) Expr {
	attr, ok := g.addRows(table, rows)
	if !ok {
		return g.invalid()
	}
	s := table.p.Shape
	return g.addShaped(tape.Lookup, 0, attr, s.With(s.Rank()-1, len(rows)), noArg, noArg)
}

// addRows adds the attributes of a tape.Lookup, or fails the graph.
func (g *Graph) addRows(table *Param, rows []int) (attr uint32, ok bool) {
	slot := g.slotOf(table)
	if slot < 0 {
		return 0, false
	}
	t := table.p
	switch bad := slices.IndexFunc(rows, func(row int) bool { return row < 0 || row >= t.Rows }); {
	case !t.Table:
		g.fail(ErrArgument, "%q is a dense parameter, not a table", t.Name)
	case len(rows) == 0:
		g.fail(ErrIndex, "no row of table %q was named", t.Name)
	case bad >= 0:
		g.fail(ErrIndex, "row %d is outside table %q, which has %d rows", rows[bad], t.Name, t.Rows)
	case len(rows) == 1 || g.affords(tape.Length{Attrs: len(rows)}, len(rows)*t.Width):
		attr, ok = g.tape.AddAttrs(slot), true
		g.tape.AddAttrs(rows...)
	}
	return attr, ok
}
