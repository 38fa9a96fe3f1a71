package suite

import (
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/graph"
)

// op applies one operation of package graph to operands of the chooser's choice.
type op struct {
	name  string // of the function or method, then perhaps "/" and a variant
	apply func(c *chooser) graph.Expr
}

// OpNames returns the names of the operations that the suite exercises.
func OpNames() []string {
	var names []string
	for _, o := range ops {
		name, _, _ := strings.Cut(o.name, "/")
		names = append(names, name)
	}
	return names
}

const anyRank = 3

// ops is the list that the tests of gradients, batching, errors and random graphs
// are derived from.
var ops = slices.Concat(leafOps, elementwiseOps, comparisonOps, productOps, arrangingOps, axisOps, attentionOps, lossOps, windowOps)

func unary(name string, f func(graph.Expr) graph.Expr) op { return through(name, identity, f) }

// through is unary for an op that needs its operand brought into a domain.
func through(name string, domain, f func(graph.Expr) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { return f(domain(c.any(anyRank))) }}
}

// kinked is unary for an op with a kink at 0.
func kinked(name string, f func(graph.Expr) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { return f(c.offKink(c.any(anyRank))) }}
}

// jumping is unary for an op that rounding would tip from one result to another.
func jumping(name string, f func(*chooser, graph.Expr) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { return f(c, c.apart(c.shape())) }}
}

func binary(name string, f func(x, y graph.Expr) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr {
		x := c.any(anyRank)
		y := c.broadcastable(x)
		if oneOf(c, false, true) {
			return f(y, x)
		}
		return f(x, y)
	}}
}

// paired is binary for an op that does not broadcast.
func paired(name string, f func(x, y graph.Expr) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { x := c.any(anyRank); return f(x, c.partner(x)) }}
}

func withConstant(name string, f func(graph.Expr, float32) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { return f(c.any(anyRank), c.constant()) }}
}

func alongAxis(name string, f func(graph.Expr, int) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { x := c.any(anyRank); return f(x, c.axisOrBatch(x)) }}
}

func reduction(name string, f func(graph.Expr, ...int) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr { x := c.any(anyRank); return f(x, c.axes(x)...) }}
}

func variadic(name string, f func(...graph.Expr) graph.Expr) op {
	return op{name, func(c *chooser) graph.Expr {
		xs := []graph.Expr{c.any(anyRank)}
		for range oneOf(c, 1, 2, 3, 8) {
			xs = append(xs, c.partner(xs[0]))
		}
		return f(xs...)
	}}
}

func identity(x graph.Expr) graph.Expr { return x }

func positive(x graph.Expr) graph.Expr { return x.Sigmoid().Shift(0.5) }

func small(x graph.Expr) graph.Expr { return x.Tanh().Scale(0.75) }

func weightFor(c *chooser, x graph.Expr, rows int) graph.Expr {
	return c.g.Param(c.param(graph.Dims(rows, x.Shape().Dim(0)), false))
}
