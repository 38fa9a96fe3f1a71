package suite

import "github.com/shoal-ml/shoal/graph"

var productOps = []op{
	{"MatMul/parameter", func(c *chooser) graph.Expr {
		x := c.matrix()
		return weightFor(c, x, c.extent()).MatMul(x)
	}},
	{"MatMul/parameter on the right", func(c *chooser) graph.Expr {
		x := c.matrix()
		return x.MatMul(c.g.Param(c.param(graph.Dims(x.Shape().Dim(1), c.extent()), false)))
	}},
	{"MatMul/transposed parameter", func(c *chooser) graph.Expr {
		x := c.matrix()
		return c.g.Param(c.param(graph.Dims(x.Shape().Dim(0), c.extent()), false)).Transpose().MatMul(x)
	}},
	{"MatMul/table", func(c *chooser) graph.Expr {
		table := c.g.Param(c.param(graph.Dims(c.extent()), true))
		return table.MatMul(c.fitting(graph.Dims(tableRows)))
	}},
	{"MatMul/computed", func(c *chooser) graph.Expr {
		x := c.matrix().Tanh()
		dims := []int{x.Shape().Dim(1), c.extent()}
		batch := oneOf(c, 1, x.Shape().Batch())
		if x.Shape().Batch() == 1 {
			batch = c.batch()
		}
		y := c.fitting(graph.Dims(dims[:oneOf(c, 1, 2)]...).Batched(batch))
		return x.MatMul(y).Add(x.MatMul(y.Tanh()))
	}},
	{"MatMul/stacks", func(c *chooser) graph.Expr {
		m, k, n := oneOf(c, 1, 2, 3), c.extent(), oneOf(c, 1, 2, 4)
		stack := graph.Dims(oneOf(c, 2, 3), oneOf(c, 1, 2)).Batched(c.batch())
		of := func(rows, columns int) graph.Shape {
			s := oneOf(c, stack, c.narrowed(stack))
			return graph.Dims(append([]int{rows, columns}, dimsOf(s)...)...).Batched(s.Batch())
		}
		return c.shaped(of(m, k)).MatMul(c.fitting(of(k, n)))
	}},
	{"MatMul/parameter and stack", func(c *chooser) graph.Expr {
		x := c.shaped(graph.Dims(c.extent(), oneOf(c, 1, 3), oneOf(c, 2, 3)).Batched(c.batch()))
		if oneOf(c, false, true) {
			return x.MatMul(c.g.Param(c.param(graph.Dims(x.Shape().Dim(1), 2), false)))
		}
		return weightFor(c, x, 2).MatMul(x)
	}},
	{"Bilinear", func(c *chooser) graph.Expr {
		x, n := c.any(2), oneOf(c, 1, 2, 3)
		s := x.Shape()
		w := c.shaped(graph.Dims(s.Dim(0), n, oneOf(c, 1, 2, 4)).Batched(oneOf(c, 1, 1, s.Batch())))
		return graph.Bilinear(x, w, c.fitting(graph.Dims(n, s.Dim(1)).Batched(oneOf(c, 1, s.Batch()))))
	}},
	{"Affine", func(c *chooser) graph.Expr {
		x, rows := c.matrix(), c.extent()
		return graph.Affine(c.shaped(graph.Dims(rows)), weightFor(c, x, rows), x, weightFor(c, x, rows), c.partner(x))
	}},
	paired("Dot", graph.Expr.Dot),
	{"Contract", func(c *chooser) graph.Expr {
		x := c.any(anyRank)
		return x.Contract(c.fitting(graph.Dims(x.Shape().Dim(2))))
	}},
	{"Inverse", func(c *chooser) graph.Expr { return regular(c).Inverse() }},
	{"LogDet", func(c *chooser) graph.Expr { return regular(c).LogDet() }},

	{"LSTMGates", func(c *chooser) graph.Expr {
		x, n := c.any(1), oneOf(c, 1, 2, 3)
		h := c.shaped(graph.Dims(n).Batched(x.Shape().Batch()))
		return graph.LSTMGates(x, h, weightFor(c, x, 4*n), weightFor(c, h, 4*n), c.fitting(graph.Dims(4*n)))
	}},
	{"LSTMMemory", func(c *chooser) graph.Expr { return graph.LSTMMemory(memoryAndGates(c)) }},
	{"LSTMOutput", func(c *chooser) graph.Expr { return graph.LSTMOutput(memoryAndGates(c)) }},
	{"Slice/gates", gates},
}

// regular returns a matrix whose diagonal dominates.
func regular(c *chooser) graph.Expr {
	n := oneOf(c, 1, 2, 3, 5)
	x := c.fitting(graph.Dims(n, n).Batched(c.batch()))
	if c.spoiled {
		return x
	}
	diagonal := make([]float32, n*n)
	for i := range n {
		diagonal[i*(n+1)] = 1
	}
	return small(x).Scale(1 / float32(n+1)).Add(c.g.Input(graph.Dims(n, n), diagonal))
}

func memoryAndGates(c *chooser) (memory, gates graph.Expr) {
	n := oneOf(c, 1, 2, 3)
	return c.shaped(graph.Dims(n).Batched(c.batch())), c.fitting(graph.Dims(4 * n)).Tanh()
}

// gates is a recurrent cell in outline: equal parts of a wide sum, some used twice
// and some not at all. Its inner nodes join the pool, for later ops to read.
func gates(c *chooser) graph.Expr {
	n, parts := oneOf(c, 2, 3, 4), oneOf(c, 2, 3, 4)
	wide := c.shaped(graph.Dims(n * parts)).Add(c.shaped(graph.Dims(n * parts)))
	switch x := c.shaped(graph.Dims(n)); c.form.IntN(4) {
	case 0:
		wide = wide.Tanh()
	case 1:
		wide = weightFor(c, x, n*parts).MatMul(x)
	case 2:
		wide = graph.Affine(c.g.Param(c.param(graph.Dims(n*parts), false)), weightFor(c, x, n*parts), x)
	}
	part := func() graph.Expr { i := c.form.IntN(parts); return wide.Slice(0, i*n, (i+1)*n) }
	first := part()
	memory := first.Sigmoid().Mul(part().Tanh()).Add(part().Sigmoid().Mul(c.shaped(graph.Dims(n))))
	if len(c.pool) > 0 {
		c.pool = append(c.pool, oneOf(c, memory, memory, first, wide))
	}
	return part().Sigmoid().Mul(memory.Tanh())
}
