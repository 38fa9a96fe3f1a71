package suite

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

// reuse returns one of the latest expressions in the pool that fit, most of the time.
func (c *chooser) reuse(fits func(graph.Shape) bool) (graph.Expr, bool) {
	skip, fresh := oneOf(c, 0, 0, 0, 1, 1, 2, 3, 6), c.form.IntN(8) == 0
	var found graph.Expr
	for _, x := range slices.Backward(c.pool) {
		if !fresh && skip >= 0 && fits(x.Shape()) {
			found, skip = x, skip-1
		}
	}
	return found, found != graph.Expr{}
}

// any returns an operand of at most a rank.
func (c *chooser) any(rank int) graph.Expr {
	if rank < anyRank && c.spoils("rank") {
		return c.leaf(graph.Dims(2, 2, 2, 2, 2))
	}
	return c.upTo(rank)
}

// matrix is any(2) for an op that would take a higher rank too.
func (c *chooser) matrix() graph.Expr { return c.upTo(2) }

func (c *chooser) upTo(rank int) graph.Expr {
	fits := func(s graph.Shape) bool { return s.Rank() <= rank && s.Size() <= 200 }
	if x, ok := c.reuse(fits); ok {
		return x
	}
	for {
		if s := c.shape(); fits(s) {
			return c.leaf(s)
		}
	}
}

// fitting returns an operand of a shape that the op requires, given its other operands.
func (c *chooser) fitting(want graph.Shape) graph.Expr {
	if c.spoils("shape") {
		want = graph.Dims(23, 5, 7).Batched(want.Batch())
	}
	return c.shaped(want)
}

// shaped returns an operand of a shape.
func (c *chooser) shaped(want graph.Shape) graph.Expr {
	if x, ok := c.reuse(func(s graph.Shape) bool { return s == want }); ok {
		return x
	}
	return c.leaf(want)
}

// partner returns an operand of x's extents, with x's minibatch or with none.
func (c *chooser) partner(x graph.Expr) graph.Expr {
	return c.fitting(x.Shape().Batched(oneOf(c, x.Shape().Batch(), x.Shape().Batch(), 1)))
}

// broadcastable returns an operand that can meet x element by element.
func (c *chooser) broadcastable(x graph.Expr) graph.Expr {
	if c.form.IntN(4) > 0 {
		return c.fitting(x.Shape())
	}
	return c.fitting(c.narrowed(x.Shape()))
}

// narrowed returns a shape that can be broadcast to another.
func (c *chooser) narrowed(s graph.Shape) graph.Shape {
	extents := append(dimsOf(s), 1)
	for i, n := range extents {
		extents[i] = oneOf(c, n, 1)
	}
	return graph.Dims(extents[:1+c.form.IntN(len(extents))]...).Batched(oneOf(c, s.Batch(), 1))
}

func (c *chooser) leaf(s graph.Shape) graph.Expr {
	switch {
	case c.spoils("operand"):
		return stale(c.g)
	case !c.private && c.form.IntN(3) == 0:
		return c.g.Input(s, c.floats(s.Size()))
	case s.Batch() == 1:
		return c.g.Param(c.param(s, false))
	default:
		rows := make([]int, s.Batch())
		for i := range rows {
			rows[i] = c.data.IntN(tableRows)
		}
		return c.g.Lookup(c.param(s.Batched(1), true), rows...)
	}
}

// stale returns an expression that has been taken back.
func stale(g *graph.Graph) graph.Expr {
	g.Checkpoint()
	x := vector(g, 1)
	_ = g.Revert() // there is a checkpoint
	return x
}

// apart returns a parameter for an op with kinks or jumps. Its elements are distinct
// odd multiples of 1/64, which is more than any finite difference moves them.
func (c *chooser) apart(s graph.Shape) graph.Expr {
	if c.spoils("operand") {
		return stale(c.g)
	}
	n := s.Size()
	data, gap := make([]float32, n), 1+64/max(n, 1)
	for i, place := range c.data.Perm(n) {
		data[i] = float32(2*gap*(place-n/2)+1) / 64
	}
	return c.g.Param(c.params.Add("apart", graph.Dims(n), graph.FromValues(data))).Reshape(s)
}

// apartFrom returns a second such operand, whose elements differ from all of the
// first's by odd multiples of 1/64.
func (c *chooser) apartFrom(x graph.Expr) graph.Expr {
	if c.spoils("shape") {
		return c.apart(graph.Dims(23, 5, 7))
	}
	return c.apart(x.Shape().Batched(oneOf(c, x.Shape().Batch(), 1))).Shift(1.0 / 64)
}

// tableRows is small, so that lookups often repeat a row.
const tableRows = 4

func (c *chooser) param(s graph.Shape, table bool) *graph.Param {
	key := sharedKey{s, table, c.form.IntN(2)}
	if p := c.shared[key]; p != nil && !c.private {
		return p
	}
	if init := graph.Uniform(-1, 1); table {
		c.shared[key] = c.params.AddTable("table", tableRows, s, init)
	} else {
		c.shared[key] = c.params.Add("dense", s, init)
	}
	return c.shared[key]
}

func (c *chooser) floats(n int) []float32 { return scattered(c.data, n) }

// offKink moves every element of x at least 0.1 away from 0, to either side. At a
// kink, rounding or a finite difference would land on the other slope.
func (c *chooser) offKink(x graph.Expr) graph.Expr {
	sides := c.floats(x.Shape().Size())
	for i, v := range sides {
		sides[i] = float32(math.Copysign(1, float64(v)))
	}
	return x.Sigmoid().Shift(0.1).Mul(c.g.Input(x.Shape(), sides))
}

// project returns a scalar that depends on every element of x in a different way.
func (c *chooser) project(x graph.Expr) graph.Expr {
	return x.Mul(c.g.Input(x.Shape(), c.floats(x.Shape().Size()))).Sum().Sum(graph.Batch)
}

func dimsOf(s graph.Shape) []int {
	extents := make([]int, s.Rank())
	for axis := range extents {
		extents[axis] = s.Dim(axis)
	}
	return extents
}
