package suite

import (
	"cmp"

	"github.com/shoal-ml/shoal/graph"
)

var attentionOps = []op{
	attending("Attend", func(c *chooser, a *attendCall) { a.queries, a.Scale = oneOf(c, 1, 3, 7), oneOf(c, 0, c.constant()) }),
	attending("Attend/causal", func(_ *chooser, a *attendCall) { a.Causal = true }),
	attending("Attend/fewer queries", func(c *chooser, a *attendCall) {
		a.Causal, a.Window, a.keys = true, oneOf(c, 0, 2), a.queries+oneOf(c, 1, 2, 16)
	}),
	attending("Attend/window", func(c *chooser, a *attendCall) {
		a.Causal, a.Window, a.keys = oneOf(c, false, true), oneOf(c, 1, 2, 3), a.queries+oneOf(c, 0, 0, 3)
	}),
	attending("Attend/bias", func(c *chooser, a *attendCall) {
		a.Causal, a.batch = oneOf(c, false, true), c.batch()
		scores := graph.Dims(a.keys, a.queries, max(a.Heads, 1)).Batched(a.batch)
		a.Bias = c.fitting(oneOf(c, scores, c.narrowed(scores), c.narrowed(scores)))
	}),
	attending("Attend/key heads", func(c *chooser, a *attendCall) {
		a.KeyHeads = oneOf(c, 1, 2)
		a.Heads = a.KeyHeads * oneOf(c, 2, 3)
	}),
	attending("Attend/dropout", func(c *chooser, a *attendCall) {
		a.Dropout, a.Causal, a.batch = c.constant(), oneOf(c, false, true), c.batch()
	}),
	attending("Attend/minibatch", func(c *chooser, a *attendCall) { a.batch = oneOf(c, 2, 3) }),
	attending("Attend/slices", func(c *chooser, a *attendCall) {
		a.batch, a.operand = c.batch(), func(s graph.Shape) graph.Expr {
			rows, columns, top, left := s.Dim(0), s.Dim(1), oneOf(c, 0, 1, s.Dim(0)), oneOf(c, 0, 0, 1)
			whole := c.shaped(graph.Dims(2*rows, columns+left).Batched(s.Batch()))
			return whole.Slice(0, top, top+rows).Slice(1, left, left+columns)
		}
	}),
	attending("Attend/transposes", func(c *chooser, a *attendCall) {
		a.batch, a.operand = c.batch(), func(s graph.Shape) graph.Expr {
			return c.shaped(graph.Dims(s.Dim(1), s.Dim(0)).Batched(s.Batch())).Transpose()
		}
	}),
	{"Attend/one operand", func(c *chooser) graph.Expr {
		x := c.any(2).Tanh()
		return graph.Attend(x, x, x, graph.Attention{Causal: oneOf(c, false, true)})
	}},
	{"Rotary", func(c *chooser) graph.Expr {
		heads := oneOf(c, 1, 2, 3)
		x := c.fitting(graph.Dims(heads*oneOf(c, 2, 4, 10), oneOf(c, 1, 2, 5)).Batched(c.batch()))
		return x.Rotary(heads, c.data.IntN(1000), oneOf[float32](c, 1, 100, 10000))
	}},
}

// attendCall is a call of Attend, but for the operands.
type attendCall struct {
	graph.Attention
	queries, keys, batch int
	operand              func(graph.Shape) graph.Expr
}

// attending is Attend with as many queries as keys and with no option, until vary changes that.
func attending(name string, vary func(*chooser, *attendCall)) op {
	return op{name, func(c *chooser) graph.Expr {
		n := oneOf(c, 1, 2, 3, 4, 5)
		a := attendCall{Attention: graph.Attention{Heads: oneOf(c, 0, 1, 2, 3)}, queries: n, keys: n, batch: 1, operand: c.shaped}
		vary(c, &a)
		heads, keySize, valueSize := cmp.Or(a.Heads, 1), c.extent(), oneOf(c, 1, 2, 4)
		keyHeads := cmp.Or(a.KeyHeads, heads)
		operand := func(rows, columns int) graph.Expr {
			return a.operand(graph.Dims(rows, columns).Batched(oneOf(c, a.batch, a.batch, 1)))
		}
		queries, keys := operand(heads*keySize, a.queries), operand(keyHeads*keySize, a.keys)
		return graph.Attend(queries, keys, operand(keyHeads*valueSize, c.count(a.keys)), a.Attention)
	}}
}
