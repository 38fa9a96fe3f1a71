package suite

import "github.com/shoal-ml/shoal/graph"

var leafOps = []op{
	{"Input", func(c *chooser) graph.Expr { s := c.shape(); return c.g.Input(s, c.floats(s.Size())) }},
	{"SparseInput", func(c *chooser) graph.Expr {
		s := c.shape()
		return c.g.SparseInput(s, c.someIndices(s.Size(), 2), c.floats(2), c.data.Float32())
	}},
	{"OneHot", func(c *chooser) graph.Expr { n := c.extent(); return c.g.OneHot(n, c.indices(n, 1)...) }},
	{"Constant", func(c *chooser) graph.Expr { return c.g.Constant(c.shape(), oneOf[float32](c, 0, 0.5)) }},
	{"Param", func(c *chooser) graph.Expr { return c.g.Param(c.param(graph.Dims(c.extent()), oneOf(c, false, true))) }},
	{"Lookup", func(c *chooser) graph.Expr {
		return c.g.Lookup(c.param(c.shape().Batched(1), true), c.indices(tableRows, 1)...)
	}},
	{"LookupColumns", func(c *chooser) graph.Expr {
		return c.g.LookupColumns(c.param(c.shape().Batched(1), true), c.someIndices(tableRows, oneOf(c, 1, 2, 3, 5))...)
	}},
	{"RandomUniform", func(c *chooser) graph.Expr { return c.g.RandomUniform(c.shape(), -1, c.constant()) }},
	{"RandomNormal", func(c *chooser) graph.Expr { return c.g.RandomNormal(c.shape(), c.constant(), c.constant()) }},
	{"RandomBernoulli", func(c *chooser) graph.Expr { return c.g.RandomBernoulli(c.shape(), c.constant(), c.constant()) }},
	{"RandomGumbel", func(c *chooser) graph.Expr { return c.g.RandomGumbel(c.shape(), c.constant(), c.constant()) }},
}

var elementwiseOps = []op{
	binary("Add", graph.Expr.Add),
	binary("Sub", graph.Expr.Sub),
	binary("Mul", graph.Expr.Mul),
	binary("Div", func(x, y graph.Expr) graph.Expr { return x.Div(positive(y)) }),
	binary("Pow", func(x, y graph.Expr) graph.Expr { return positive(x).Pow(small(y)) }),
	withConstant("Shift", graph.Expr.Shift),
	withConstant("Scale", graph.Expr.Scale),
	unary("Neg", graph.Expr.Neg),
	unary("Erf", graph.Expr.Erf),
	unary("Sin", graph.Expr.Sin),
	unary("Cos", graph.Expr.Cos),
	unary("Atan", graph.Expr.Atan),
	unary("Tanh", graph.Expr.Tanh),
	unary("Asinh", graph.Expr.Asinh),
	unary("Sigmoid", graph.Expr.Sigmoid),
	unary("LogSigmoid", graph.Expr.LogSigmoid),
	unary("Softplus", graph.Expr.Softplus),
	unary("GELU", graph.Expr.GELU),
	through("Square", small, graph.Expr.Square),
	through("Cube", small, graph.Expr.Cube),
	through("Exp", small, graph.Expr.Exp),
	through("Tan", small, graph.Expr.Tan),
	through("Asin", small, graph.Expr.Asin),
	through("Acos", small, graph.Expr.Acos),
	through("Sinh", small, graph.Expr.Sinh),
	through("Cosh", small, graph.Expr.Cosh),
	through("Atanh", small, graph.Expr.Atanh),
	through("Log", positive, graph.Expr.Log),
	through("Sqrt", positive, graph.Expr.Sqrt),
	through("LGamma", positive, graph.Expr.LGamma),
	kinked("Abs", graph.Expr.Abs),
	kinked("ReLU", graph.Expr.ReLU),
	kinked("SELU", graph.Expr.SELU),
	kinked("Softsign", graph.Expr.Softsign),
	jumping("Round", func(_ *chooser, x graph.Expr) graph.Expr { return x.Round() }),
	jumping("Floor", func(_ *chooser, x graph.Expr) graph.Expr { return x.Floor() }),
	jumping("Ceil", func(_ *chooser, x graph.Expr) graph.Expr { return x.Ceil() }),
	unary("Acosh", func(x graph.Expr) graph.Expr { return positive(x).Shift(1).Acosh() }),
	{"ELU", func(c *chooser) graph.Expr { return c.offKink(c.any(anyRank)).ELU(c.constant()) }},
	withConstant("SiLU", graph.Expr.SiLU),

	withConstant("Noise", graph.Expr.Noise),
	withConstant("DropoutBatch", graph.Expr.DropoutBatch),
	withConstant("DropoutBlock", graph.Expr.DropoutBlock),
	{"Dropout", func(c *chooser) graph.Expr { x := c.any(anyRank); return x.Dropout(c.constant(), c.axes(x)...) }},

	// These change the gradient, in ways that here add up to the true one.
	unary("StopGradient", func(x graph.Expr) graph.Expr { return x.StopGradient().Add(x.ScaleGradient(2)).Scale(0.5) }),
	withConstant("ScaleGradient", func(x graph.Expr, k float32) graph.Expr {
		return x.ScaleGradient(k).Add(x.ScaleGradient(2 - k)).Scale(0.5)
	}),
	paired("StraightThrough", func(x, y graph.Expr) graph.Expr {
		if x.Shape().Batched(1) != y.Shape().Batched(1) {
			return x.StraightThrough(y)
		}
		return x.Mul(y).Tanh().StraightThrough(y.Mul(x).Tanh().Shift(5))
	}),
	{"Apply", func(c *chooser) graph.Expr { x := c.any(anyRank); return gatedOp.Apply(x, c.shaped(x.Shape())) }},
	{"Apply/product", func(c *chooser) graph.Expr {
		x := c.shaped(graph.Dims(c.extent()))
		return productOp.Apply(weightFor(c, x, c.extent()), x, c.shaped(graph.Dims(1)))
	}},
}

var comparisonOps = []op{
	comparison("Greater", graph.Expr.Greater),
	comparison("Less", graph.Expr.Less),
	comparison("GreaterEqual", graph.Expr.GreaterEqual),
	comparison("LessEqual", graph.Expr.LessEqual),
	comparison("Equal", graph.Expr.Equal),
	comparison("NotEqual", graph.Expr.NotEqual),
	{"Where", func(c *chooser) graph.Expr {
		x := c.any(anyRank)
		condition := c.apart(oneOf(c, x.Shape(), c.narrowed(x.Shape()))).Round()
		if oneOf(c, false, true) {
			return graph.Where(condition, c.broadcastable(x), x)
		}
		return graph.Where(condition, x, c.broadcastable(x))
	}},
	jumping("Where/comparison", func(c *chooser, x graph.Expr) graph.Expr {
		return graph.Where(x.Greater(c.g.Constant(graph.Dims(1), c.constant())), x.Tanh(), c.broadcastable(x))
	}),
	jumping("Clamp", func(c *chooser, x graph.Expr) graph.Expr {
		return x.Clamp(oneOf(c, -c.constant(), 0, -inf), oneOf(c, c.constant(), 0, inf))
	}),
}

// comparison rounds its operands, so that many are equal.
func comparison(name string, f func(x, y graph.Expr) graph.Expr) op {
	return jumping(name, func(c *chooser, x graph.Expr) graph.Expr {
		s := oneOf(c, x.Shape(), c.narrowed(x.Shape()))
		if c.spoils("shape") {
			s = graph.Dims(23, 5, 7)
		}
		return f(x.Round(), c.apart(s).Round())
	})
}

// gatedOp is x·σ(gate).
var gatedOp = graph.NewOp("gated",
	func(xs []graph.Expr) graph.Expr { return xs[0].Mul(xs[1].Sigmoid()) },
	func(xs []graph.Expr, y, dy graph.Expr) []graph.Expr {
		return []graph.Expr{dy.Mul(xs[1].Sigmoid()), dy.Mul(y).Mul(xs[1].Neg().Sigmoid())}
	})

// productOp is W·x. It ignores a third argument.
var productOp = graph.NewOp("product",
	func(xs []graph.Expr) graph.Expr { return xs[0].MatMul(xs[1]) },
	func(xs []graph.Expr, _, dy graph.Expr) []graph.Expr {
		return []graph.Expr{dy.MatMul(xs[1].Transpose()), xs[0].Transpose().MatMul(dy), {}}
	})
