package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// batchingPitfalls are cases in which batching changed the answer in other libraries.
func batchingPitfalls(t *testing.T, open Opener) {
	runScenarios(t, open(t), []scenario{
		{"different constants", differentConstants},
		{"different attributes", differentAttributes},
		{"rectifiers side by side", rectifiersSideBySide},
		{"both halves of a cell", bothHalvesOfACell},
		{"softmaxes of different widths", softmaxWidths},
		{"a computed matrix used twice", computedMatrix},
		{"the largest of each", largestOfEach},
		{"mixed arities and minibatches", mixedArities},
		{"one row looked up 1000 times", repeatedRow},
		{"scattered nodes", scatteredNodes},
		{"ragged attention", raggedAttention},
		{"a computed matrix that all examples use", func(t *testing.T, s setting) { s.dev = open(t); sharedComputedMatrix(t, s) }},
		{"many readers of a whole and of its parts", wholeAndParts},
		{"one operand broadcast to many shapes", broadcastsOfOneOperand},
		{"dropout masks", dropoutMasks},
		{"an infinite value that the loss does not use", unusedInfinity},
	})
}

func differentConstants(t *testing.T, s setting) {
	x := vector(s.graph(), 0)
	exactly(t, "x + k", values(t, graph.Concat(0, x.Shift(1.1), x.Shift(1.2), x.Shift(1.3))), 1.1, 1.2, 1.3)
}

func wholeAndParts(t *testing.T, s setting) {
	const n, readers = 50, 40
	g := s.graph()
	p := s.params().Add("p", graph.Dims(n), graph.Constant(1))
	var terms []graph.Expr
	want := make([]float32, n)
	for _, x := range []graph.Expr{g.Param(p), g.Param(p).CumSum(0)} {
		for i := range readers {
			terms = append(terms, x.Sum(), x.Pick(0, i))
		}
	}
	for i := range want {
		want[i] = float32(readers*(1+n-i) + min(max(readers-i, 0), 1) + max(readers-i, 0))
	}
	must(t, g.Backward(graph.Sum(terms...)))
	exactly(t, "gradient", gradient(t, p), want...)
}

func broadcastsOfOneOperand(t *testing.T, s setting) {
	g := s.graph()
	p := s.params().Add("p", graph.Dims(4), graph.FromValues([]float32{1, 2, 3, 4}))
	whole := g.Param(p)
	low, high, row := whole.Slice(0, 0, 2), whole.Slice(0, 2, 4), whole.Reshape(graph.Dims(1, 4))
	cases := []struct {
		x    graph.Expr
		to   graph.Shape
		want []float32
	}{
		{low, graph.Dims(2, 2), []float32{1, 2, 1, 2}},
		{low, graph.Dims(2, 4), []float32{1, 2, 1, 2, 1, 2, 1, 2}},
		{low, graph.Dims(2).Batched(3), []float32{1, 2, 1, 2, 1, 2}},
		{high, graph.Dims(2, 3), []float32{3, 4, 3, 4, 3, 4}},
		{whole, graph.Dims(4, 2), []float32{1, 2, 3, 4, 1, 2, 3, 4}},
		{whole.Slice(0, 0, 1), graph.Dims(3), []float32{1, 1, 1}},
		{row, graph.Dims(2, 4), []float32{1, 1, 2, 2, 3, 3, 4, 4}},
		{row, graph.Dims(3, 4), []float32{1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4}},
		{row.Slice(1, 0, 2), graph.Dims(3, 2), []float32{1, 1, 1, 2, 2, 2}},
	}
	var results, terms []graph.Expr
	uses := make([]float32, 4)
	for _, c := range cases {
		y := g.Input(c.to, make([]float32, len(c.want))).Add(c.x)
		results, terms = append(results, y), append(terms, y.Reshape(graph.Dims(len(c.want))).Sum())
		for _, v := range c.want {
			uses[int(v)-1]++
		}
	}
	must(t, g.Backward(graph.Sum(terms...)))
	for i, c := range cases {
		exactly(t, fmt.Sprint("case ", i), values(t, results[i]), c.want...)
	}
	exactly(t, "gradient", gradient(t, p), uses...)
}

// asIfAlone checks that expressions have the same values and gradients side by
// side as each has in a graph of its own.
func asIfAlone(t *testing.T, s setting, shape graph.Shape, fs ...func(x graph.Expr) graph.Expr) {
	t.Helper()
	record := func(g *graph.Graph, i int) (x *graph.Param, y, loss graph.Expr) {
		c := newChooser(g, s.params())
		c.seed(0, uint64(i))
		x = c.params.Add("x", shape, graph.Uniform(-1, 1))
		y = fs[i](g.Param(x))
		return x, y, c.project(y)
	}
	g := s.graph()
	xs, ys, losses := make([]*graph.Param, len(fs)), make([]graph.Expr, len(fs)), make([]graph.Expr, len(fs))
	for i := range fs {
		xs[i], ys[i], losses[i] = record(g, i)
	}
	must(t, g.Backward(graph.Sum(losses...)))
	for i := range fs {
		alone := setting{dev: s.dev, strategy: strategies[0]}.graph()
		x, y, loss := record(alone, i)
		must(t, alone.Backward(loss))
		near(t, fmt.Sprint("value ", i), values(t, ys[i]), values(t, y)...)
		near(t, fmt.Sprint("gradient ", i), gradient(t, xs[i]), gradient(t, x)...)
	}
}

func differentAttributes(t *testing.T, s setting) {
	fs := []func(graph.Expr) graph.Expr{graph.Expr.ReLU, graph.Expr.SELU, graph.Expr.Tanh, graph.Expr.Sigmoid}
	for axis := range 2 {
		fs = append(fs,
			func(x graph.Expr) graph.Expr { return x.ELU(float32(axis + 1)) },
			func(x graph.Expr) graph.Expr { return x.SiLU(float32(axis + 1)) },
			func(x graph.Expr) graph.Expr { return x.Reshape(graph.Dims(2, 4, 2)).Transpose(1+axis, 0, 2-axis) },
			convolved(), convolved(float32(axis+1)),
			func(x graph.Expr) graph.Expr { return x.Scale(float32(axis + 2)) },
			func(x graph.Expr) graph.Expr { return x.Softmax(axis) },
			func(x graph.Expr) graph.Expr { return x.LogSoftmax(axis) },
			func(x graph.Expr) graph.Expr { return x.Sum(axis) },
			func(x graph.Expr) graph.Expr { return x.Argmax(axis) },
			func(x graph.Expr) graph.Expr { return x.Pick(axis, 1) },
			func(x graph.Expr) graph.Expr { return x.Tanh().Slice(axis, 0, 2).Exp() },
			func(x graph.Expr) graph.Expr { return x.Tanh().Slice(axis, 2, 4).Exp() },
			func(x graph.Expr) graph.Expr { return graph.Concat(axis, x, x.Neg()) })
	}
	asIfAlone(t, s, graph.Dims(4, 4), fs...)
}

// convolved returns a convolution of x by a part of itself, with a bias or none.
func convolved(bias ...float32) func(x graph.Expr) graph.Expr {
	return func(x graph.Expr) graph.Expr {
		var biases []graph.Expr
		for _, b := range bias {
			biases = append(biases, vector(x.Graph(), b))
		}
		return x.Conv2D(x.Slice(1, 0, 2), [2]int{1, 1}, graph.Same, biases...)
	}
}

func rectifiersSideBySide(t *testing.T, s setting) {
	x := vector(s.graph(), -1)
	const elu = 1/math.E - 1
	near(t, "ReLU, ELU and SELU", values(t, graph.Concat(0, x.ReLU(), x.ELU(1), x.SELU())), 0, elu, 1.05070099*1.67326324*elu)
}

func bothHalvesOfACell(t *testing.T, s setting) {
	lstm := nn.NewLSTM(s.params(), 3, 5)
	twice := func(x graph.Expr) nn.State { return lstm.Step(lstm.Step(nn.State{}, x), x) }
	asIfAlone(t, s, graph.Dims(3),
		func(x graph.Expr) graph.Expr { return twice(x).C },
		func(x graph.Expr) graph.Expr { return twice(x).H },
		func(x graph.Expr) graph.Expr { state := twice(x); state.H.Sum(); return state.C },
		func(x graph.Expr) graph.Expr { state := twice(x); return graph.Concat(0, state.C, state.H) })
}

func softmaxWidths(t *testing.T, s setting) {
	g := s.graph()
	loss := func(n int) graph.Expr { return g.Constant(graph.Dims(n), 0).NegLogSoftmax(1) }
	near(t, "losses", values(t, graph.Concat(0, loss(3), loss(5))), float32(math.Log(3)), float32(math.Log(5)))
}

func computedMatrix(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	identity := func(k float32) *graph.Param {
		return params.Add("identity", graph.Dims(2, 2), graph.FromValues([]float32{k, 0, 0, k}))
	}
	one, two := identity(1), identity(2)
	a, b := g.Param(one).Add(g.Param(one)), g.Param(two).Add(g.Param(two))
	y := graph.Concat(0, b.MatMul(vector(g, 1, 2)), b.MatMul(vector(g, 3, 4)))
	must(t, g.Backward(y.Sum()))
	exactly(t, "products", values(t, y), 4, 8, 12, 16)
	exactly(t, "dB", gradient(t, b), 4, 4, 6, 6)
	exactly(t, "dA", gradient(t, a), 0, 0, 0, 0)
	exactly(t, "gradient behind B", gradient(t, two), 8, 8, 12, 12)
	exactly(t, "gradient behind A", gradient(t, one), 0, 0, 0, 0)
}

// sharedComputedMatrix checks that the gradient of a matrix is not made once for each use.
func sharedComputedMatrix(t *testing.T, s setting) {
	const n, uses = 100, 200
	g, w := s.graph(), s.params().Add("w", graph.Dims(n, n), graph.Constant(1))
	twice, terms := g.Param(w).Scale(2), make([]graph.Expr, uses)
	for i := range terms {
		terms[i] = twice.MatMul(g.Constant(graph.Dims(n), 1).Scale(float32(i % 2)))
	}
	must(t, g.Backward(graph.Sum(terms...).Sum()))
	exactly(t, "gradient", gradient(t, w), slices.Repeat([]float32{uses}, n*n)...)
	if peak := s.dev.Stats().MemoryPeak; s.strategy != batcher.None && peak > 4*n*n*uses/4 {
		t.Errorf("the peak of memory is %d bytes", peak)
	}
}

// raggedAttention checks that sequences of 30 lengths take the steps of sequences of 2.
func raggedAttention(t *testing.T, s setting) {
	run := func(s setting, longest int) (steps int, o outcome) {
		g, params := s.graph(), s.params()
		c := newChooser(g, params)
		c.seed(0, 0)
		w, gain := params.Add("w", graph.Dims(4, 4), graph.Glorot()), params.Add("gain", graph.Dims(4), graph.Constant(1))
		var losses []graph.Expr
		for length := 2; length <= longest; length++ {
			x := g.Param(w).MatMul(g.Input(graph.Dims(4, length), c.floats(4*length)))
			attended := x.MatMul(x.Transpose().MatMul(x).Scale(0.5).Softmax(0))
			normal := attended.Add(x).LayerNorm(g.Param(gain), g.Param(gain), 0)
			losses = append(losses, normal.Mean(1).Add(normal.LogSumExp(1)).NegLogSoftmax(length%4))
		}
		total := graph.Sum(losses...)
		must(t, g.Backward(total))
		o.add("loss", values(t, total))
		o.addGradients(t, params)
		return g.Stats().Steps, o
	}
	few, _ := run(s, 3)
	many, got := run(s, 31)
	if s.strategy != batcher.None && many != few {
		t.Errorf("30 lengths take %d steps, and 2 take %d", many, few)
	}
	_, want := run(unbatched(t), 31)
	got.compare(t, s, Tolerance, want)
}

func largestOfEach(t *testing.T, s setting) {
	g := s.graph()
	x, y := vector(g, 1, 9), vector(g, 7, 2)
	must(t, g.Backward(x.Max().Add(y.Max())))
	exactly(t, "first gradient", gradient(t, x), 0, 1)
	exactly(t, "second gradient", gradient(t, y), 1, 0)
}

func mixedArities(t *testing.T, s setting) {
	var fs []func(graph.Expr) graph.Expr
	for _, join := range []func(...graph.Expr) graph.Expr{graph.Sum, func(xs ...graph.Expr) graph.Expr { return graph.Concat(0, xs...) }} {
		fs = append(fs,
			func(x graph.Expr) graph.Expr { return join(x.Pick(1, 0), x.Pick(1, 1), x.Pick(1, 2)) },
			func(x graph.Expr) graph.Expr { return join(x.Pick(1, 0), x.Pick(1, 1, 2), x.Pick(1, 2)) },
			func(x graph.Expr) graph.Expr { return join(x.Pick(1, 0), x.Pick(1, 1), x.Pick(1, 2), x.Pick(1, 0)) },
			func(x graph.Expr) graph.Expr {
				return join(x.Pick(1, 0, 1, 1), x.Pick(1, 1), x.Pick(1, 2, 1, 0), x.Pick(1, 0))
			})
	}
	asIfAlone(t, s, graph.Dims(4, 3), fs...)
}

func repeatedRow(t *testing.T, s setting) {
	g := s.graph()
	table := s.params().AddTable("table", 3, graph.Dims(2), graph.Glorot())
	rows := make([]graph.Expr, 1000)
	for i := range rows {
		rows[i] = g.Lookup(table, 1)
	}
	must(t, g.Backward(graph.Sum(rows...).Sum()))
	exactly(t, "gradient", gradient(t, table), 0, 0, 1000, 1000, 0, 0)
}

func scatteredNodes(t *testing.T, s setting) {
	for _, n := range []int{1025, 70000} {
		g := s.graph()
		nodes, want := make([]graph.Expr, n), make([]float32, 2*n)
		for i, place := range rand.New(rand.NewPCG(1, 1)).Perm(n) {
			want[2*place], want[2*place+1] = float32(i), -float32(i)
			nodes[place] = vector(g, want[2*place:][:2]...)
		}
		exactly(t, "gathered", values(t, graph.Concat(0, nodes...)), want...)
		must(t, g.Close())
	}
}

func dropoutMasks(t *testing.T, s setting) {
	const examples, width = 64, 100
	masks := func(g *graph.Graph) []float32 {
		x, dropped := g.Constant(graph.Dims(width), 1), make([]graph.Expr, examples)
		for i := range dropped {
			dropped[i] = x.Dropout(0.75)
		}
		return values(t, graph.Concat(0, dropped...))
	}
	g := s.graph(graph.Seed(7))
	first := masks(g)
	exactly(t, "masks", first, masks(unbatched(t).graph(graph.Seed(7)))...)
	g.Reset()
	all := slices.Concat(first, masks(g), masks(s.graph(graph.Seed(8))), masks(s.graph(graph.Seed(7), graph.Stream(1))))
	distinct, sum := map[[width]float32]bool{}, float32(0)
	for mask := range slices.Chunk(all, width) {
		distinct[[width]float32(mask)] = true
	}
	if len(distinct) != 4*examples {
		t.Errorf("only %d of %d masks differ", len(distinct), 4*examples)
	}
	for _, v := range all {
		sum += v
	}
	within(t, "mean", 0.025, []float32{sum / float32(len(all))}, []float32{1}) // over 4 standard deviations
	if slices.Min(masks(s.graph(graph.Inference()))) != 1 {
		t.Error("dropout is on in an inference graph")
	}
}

// unusedInfinity has two groups of one pattern, one of whose results is infinite
// and not part of the loss. Its gradient of zero must not turn into NaN.
func unusedInfinity(t *testing.T, s setting) {
	g := s.graph()
	p := s.params().Add("p", graph.Dims(2), graph.FromValues([]float32{0, 2}))
	record := func(i int) (y, log graph.Expr) {
		y = g.Param(p).Pick(0, i).Scale(3)
		return y, y.Log()
	}
	y0, _ := record(0)
	y1, log1 := record(1)
	must(t, g.Backward(graph.Sum(y0, y1, log1)))
	near(t, "gradient", gradient(t, p), 3, 3.5)
}
