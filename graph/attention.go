package graph

import (
	"cmp"
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Attention configures [Attend]. The zero value is one head that sees every key.
type Attention struct {
	// Heads divide the rows of the queries and of the result among them.
	Heads int
	// KeyHeads, if it is set, is a smaller number of heads for the keys and the values. Each
	// then serves Heads/KeyHeads adjacent heads of the queries (Ainslie et al., 2023).
	KeyHeads int
	// Causal hides the keys that come after a query, and a Window above 0 those that are that many
	// positions from it or more. Fewer queries than keys stand for the last positions.
	Causal bool
	Window int
	// Bias is added to the scores, and so is broadcast to keys by queries by heads. −∞ hides a key.
	Bias Expr
	// Scale multiplies the products of keys and queries. If it is 0, it is 1/√(rows of a head).
	Scale float32
	// Dropout applies to the weights, while the graph's dropout is on.
	Dropout float32
}

// Attend returns values·Softmax(scale·keysᵀ·queries + bias) for each head, stacked (Vaswani et
// al., 2017). Each operand has a column for each position. It stores no scores, so its memory
// grows with the lengths and not with their product. Sequences of any lengths batch together.
func Attend(queries, keys, values Expr, a Attention) Expr {
	if !valid(queries, keys, values) || !queries.isMatrix() || !keys.isMatrix() || !values.isMatrix() {
		return failed(queries, keys, values)
	}
	g, operands := queries.g, append(make([]Expr, 0, 4), queries, keys, values)
	var extents plan.Attention
	ok := a.setExtents(&extents, queries, keys, values)
	if a.Bias.g != nil {
		operands, ok = append(operands, a.Bias), ok && valid(queries, a.Bias)
	}
	if !ok {
		return g.invalid()
	}
	batch, result := commonBatch(operands...), queries.node().Shape
	if batch == 0 {
		return g.invalid()
	}
	if rows := extents.Heads * extents.ValueSize; rows != queries.dim(0) || batch != queries.dim(Batch) {
		s := queries.shape().With(0, rows).Batched(batch)
		if !g.admits(s) {
			return g.invalid()
		}
		result = g.tape.Intern(s)
	}
	var flags uint8
	if a.Bias.g != nil {
		operands[3], flags = a.Bias.broadcastTo(shape.Of(extents.Keys, extents.Queries, extents.Heads).Batched(batch)), tape.Bias
	}
	g.ids = g.ids[:0]
	for _, x := range operands {
		if batch > 1 && x.node() != nil {
			x = x.batched(batch)
		}
		if x.node() == nil {
			return x
		}
		g.ids = append(g.ids, x.id)
	}
	dropsAll := g.dropout && a.Dropout == 1
	if g.dropout && a.Dropout > 0 && !dropsAll {
		extents.Dropout, extents.Key = a.Dropout, g.nextKey()
	}
	attr := uint32(len(g.tape.Attrs))
	g.tape.Attrs = append(extents.AppendWords(g.tape.Attrs), uint64(batch))
	y := g.addVariadicFn(tape.Attend, flags, attr, result)
	if dropsAll {
		return y.Dropout(1)
	}
	return y
}

// setExtents fails the graph unless some valid operands suit the settings.
func (a *Attention) setExtents(e *plan.Attention, queries, keys, values Expr) (ok bool) {
	g, queryRows, valueRows := queries.g, queries.dim(0), values.dim(0)
	e.Queries, e.Keys, e.Heads = queries.dim(1), keys.dim(1), cmp.Or(a.Heads, 1)
	e.KeyHeads = cmp.Or(a.KeyHeads, e.Heads)
	switch {
	case e.Heads < 1 || e.KeyHeads < 1 || e.Heads%e.KeyHeads != 0 || a.Window < 0:
		g.fail(ErrArgument, "no attention has %d heads, %d key heads and a window of %d", e.Heads, e.KeyHeads, a.Window)
	case values.dim(1) != e.Keys:
		g.fail(ErrShape, "the keys and the values have shapes %v and %v, whose columns differ in number", keys.shape(), values.shape())
	case queryRows%e.Heads != 0 || keys.dim(0) != queryRows/e.Heads*e.KeyHeads || valueRows%e.KeyHeads != 0:
		g.fail(ErrShape, "the rows of shapes %v, %v and %v do not make %d heads and %d key heads",
			queries.shape(), keys.shape(), values.shape(), e.Heads, e.KeyHeads)
	case (a.Causal || a.Window > 0) && e.Queries > e.Keys:
		g.fail(ErrShape, "the queries %v outnumber the keys %v, so they have no positions among them", queries.shape(), keys.shape())
	default:
		ok = g.isFinite("scale", a.Scale) && g.inRange("probability", a.Dropout, 0, 1)
	}
	if !ok {
		return false
	}
	e.KeySize, e.ValueSize = queryRows/e.Heads, valueRows/e.KeyHeads
	e.Scale = cmp.Or(a.Scale, float32(1/math.Sqrt(float64(e.KeySize))))
	e.Before = e.Queries + e.Keys
	if a.Window > 0 {
		e.Before = min(e.Before, a.Window-1)
	}
	if !a.Causal {
		e.After = e.Before
	}
	return true
}

// Rotary gives rotary positions (Su et al., 2021) to a matrix whose rows are some heads, and
// whose columns stand at the positions from first on. Within a head of d rows, it turns rows i
// and i + d/2 by the angle position·base^(−2i/d). A usual base is 10,000.
func (x Expr) Rotary(heads, first int, base float32) Expr {
	if !x.isMatrix() || !x.g.inRange("base", base, 1, math.MaxFloat32) {
		return failed(x)
	}
	s := x.shape()
	if first < 0 || first > shape.MaxElements {
		return x.g.fail(ErrIndex, "the position %d is outside 0 to %d", first, shape.MaxElements)
	}
	if heads < 1 || heads > s.Dim(0) || s.Dim(0)%(2*heads) != 0 {
		return x.g.fail(ErrShape, "the rows of shape %v do not make %d heads of an even size", s, heads)
	}
	return x.derive(tape.Rotate, 0, x.g.tape.AddAttrs(s.Dim(0)/heads, heads, s.Dim(1), first, int(math.Float32bits(base))), s)
}
