package suite

import (
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

var lossOps = []op{
	{"NegLogSoftmax", func(c *chooser) graph.Expr {
		x := c.any(1)
		return x.NegLogSoftmax(c.indices(x.Shape().Dim(0), x.Shape().Batch())...)
	}},
	{"NegLogSoftmaxColumns", func(c *chooser) graph.Expr {
		x := c.any(2)
		return x.NegLogSoftmaxColumns(0, c.indexEach(x, 0)...)
	}},
	{"NegLogSoftmaxColumns/smoothing", func(c *chooser) graph.Expr {
		x := c.any(2)
		return x.NegLogSoftmaxColumns(oneOf(c, c.constant(), c.constant(), 1), c.indexEach(x, 0)...)
	}},
	{"RestrictedLogSoftmax", func(c *chooser) graph.Expr {
		x := c.any(1)
		classes := c.someIndices(x.Shape().Dim(0), 3)
		return x.RestrictedLogSoftmax(classes...).Select(0, classes...)
	}},
	{"Sparsemax", func(c *chooser) graph.Expr { return scores(c).Sparsemax() }},
	{"SparsemaxLoss", func(c *chooser) graph.Expr {
		x := scores(c)
		return x.SparsemaxLoss(slices.Compact(c.someIndices(x.Shape().Dim(0), 2))...)
	}},
	{"ConstrainedSoftmax", func(c *chooser) graph.Expr {
		x := scores(c)
		return x.ConstrainedSoftmax(c.apartFrom(x).Sigmoid().Shift(1).Scale(1 / float32(x.Shape().Dim(0))))
	}},
	paired("SquaredDistance", func(x, y graph.Expr) graph.Expr { return small(x).SquaredDistance(small(y)) }),
	paired("BinaryLogLoss", func(x, y graph.Expr) graph.Expr { return small(x).Sigmoid().BinaryLogLoss(y.Sigmoid()) }),
	jumping("L1Distance", func(c *chooser, x graph.Expr) graph.Expr { return x.L1Distance(c.apartFrom(x)) }),
	jumping("HuberDistance", func(c *chooser, x graph.Expr) graph.Expr { return x.HuberDistance(c.apartFrom(x), c.constant()) }),
	jumping("PairwiseRankLoss", func(c *chooser, x graph.Expr) graph.Expr { return x.PairwiseRankLoss(c.apartFrom(x), c.constant()) }),
	jumping("Hinge", func(c *chooser, x graph.Expr) graph.Expr {
		s, axis := x.Shape(), c.axis(x)
		lanes := s.Size() / s.Dim(axis) / oneOf(c, 1, max(s.Batch(), 1))
		return x.Hinge(axis, c.constant()+1.0/64, c.someIndices(s.Dim(axis), lanes)...)
	}),
	{"PoissonLoss", func(c *chooser) graph.Expr {
		return small(c.fitting(graph.Dims(1).Batched(c.batch()))).PoissonLoss(c.data.IntN(5))
	}},
}

// scores returns a vector whose elements are apart, and not by round numbers.
func scores(c *chooser) graph.Expr {
	if c.spoils("rank") {
		return c.apart(graph.Dims(2, 2))
	}
	return c.apart(graph.Dims(c.extent()).Batched(c.batch())).Scale(0.37)
}

var windowOps = []op{
	{"Conv2D", func(c *chooser) graph.Expr {
		channels, outputs := oneOf(c, 1, 2), oneOf(c, 1, 3)
		x := c.shaped(graph.Dims(oneOf(c, 3, 4), oneOf(c, 3, 5), channels).Batched(c.batch()))
		window, stride, padding := windowOf(c)
		filters := c.fitting(graph.Dims(window[0], window[1], channels, outputs))
		return x.Conv2D(filters, stride, padding, oneOf(c, nil, []graph.Expr{c.shaped(graph.Dims(outputs))})...)
	}},
	{"MaxPool2D", func(c *chooser) graph.Expr {
		rows := oneOf(c, 3, 4)
		if c.spoils("shape") {
			rows = 1
		}
		return c.apart(graph.Dims(rows, oneOf(c, 3, 5), oneOf(c, 1, 2)).Batched(c.batch())).MaxPool2D(windowOf(c))
	}},
	{"Conv1D", func(c *chooser) graph.Expr {
		x := c.any(2)
		return x.Conv1D(c.fitting(graph.Dims(x.Shape().Dim(0), 1+c.form.IntN(x.Shape().Dim(1)), oneOf(c, 1, 3))))
	}},
	{"SumNgrams", func(c *chooser) graph.Expr {
		x := c.any(2)
		return x.SumNgrams(1 + c.form.IntN(x.Shape().Dim(1)))
	}},
	{"FoldRows", func(c *chooser) graph.Expr {
		n := oneOf(c, 1, 2, 4)
		return c.fitting(graph.Dims(4, oneOf(c, 1, 3)).Batched(c.batch())).FoldRows(n)
	}},
	{"CircularConv", func(c *chooser) graph.Expr { x := c.any(1); return x.CircularConv(c.partner(x)) }},
	{"CircularCorr", func(c *chooser) graph.Expr { x := c.any(1); return x.CircularCorr(c.partner(x)) }},
}

func windowOf(c *chooser) (window, stride [2]int, padding graph.Padding) {
	return [2]int{oneOf(c, 1, 2, 3), oneOf(c, 1, 2, 3)}, [2]int{oneOf(c, 1, 2), oneOf(c, 1, 2)}, oneOf(c, graph.Valid, graph.Same)
}
