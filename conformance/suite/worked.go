package suite

import (
	"math"
	"testing"

	"github.com/shoal-ml/shoal/graph"
)

// workedExamples pins what each op means, with results worked out on paper.
func workedExamples(t *testing.T, open Opener) {
	runScenarios(t, open(t), []scenario{{"all", func(t *testing.T, s setting) {
		g := s.graph()
		examples := worked(g, s.params())
		for _, e := range examples {
			near(t, e.name, values(t, e.x), e.want...)
			if e.x.Shape() != e.shape {
				t.Errorf("%s: shape %v, want %v", e.name, e.x.Shape(), e.shape)
			}
		}
	}}})
}

type workedExample struct {
	name  string
	x     graph.Expr
	shape graph.Shape
	want  []float32
}

func worked(g *graph.Graph, params *graph.Params) []workedExample {
	type f = []float32
	const e, ln2, ln3 = math.E, math.Ln2, 1.0986123
	dims := graph.Dims
	// The matrix has the columns [1 2], [3 4] and [5 6], and so has the table.
	data := f{1, 2, 3, 4, 5, 6}
	m, w := g.Input(dims(2, 3), data), g.Param(params.Add("w", dims(2, 3), graph.FromValues(data)))
	table := params.AddTable("table", 3, dims(2), graph.FromValues(data))
	batch := g.Input(dims(2).Batched(3), data)
	x, v := vector(g, 1, 4), vector(g, 1, 0, -1)
	logits := g.Input(dims(2, 2), f{0, ln3, ln2, ln3})
	return []workedExample{
		{"Constant", g.Constant(dims(2).Batched(2), 7), dims(2).Batched(2), f{7, 7, 7, 7}},
		{"Param", w, dims(2, 3), data},
		{"Param of a table", g.Param(table), dims(2, 3), data},
		{"Lookup", g.Lookup(table, 1), dims(2), f{3, 4}},
		{"Lookup of several", g.Lookup(table, 2, 0), dims(2).Batched(2), f{5, 6, 1, 2}},

		{"Add to each column", m.Add(x), dims(2, 3), f{2, 6, 4, 8, 6, 10}},
		{"Sub from each row", m.Sub(v.Transpose()), dims(2, 3), f{0, 1, 3, 4, 6, 7}},
		{"Mul of a column and a row", x.Mul(v.Transpose()), dims(2, 3), f{1, 4, 0, 0, -1, -4}},
		{"Mul by a minibatch", x.Mul(batch), dims(2).Batched(3), f{1, 8, 3, 16, 5, 24}},
		{"Add along two separate axes", g.Constant(dims(2, 3).Batched(2), 0).Add(v.Transpose()), dims(2, 3).Batched(2),
			f{1, 1, 0, 0, -1, -1, 1, 1, 0, 0, -1, -1}},
		{"Div of a scalar", vector(g, 2).Div(x), dims(2), f{2, 0.5}},
		{"Neg, Shift, Scale", x.Neg().Shift(2).Scale(3), dims(2), f{3, -6}},
		{"Exp", v.Exp(), dims(3), f{e, 1, 1 / e}},
		{"Log", x.Log(), dims(2), f{0, 2 * ln2}},
		{"Sqrt", x.Sqrt(), dims(2), f{1, 2}},
		{"Tanh", vector(g, ln2, -100).Tanh(), dims(2), f{0.6, -1}},
		{"Sigmoid", vector(g, ln3, -100).Sigmoid(), dims(2), f{0.75, 0}},
		{"ReLU", v.ReLU(), dims(3), f{1, 0, 0}},
		{"Dropout of all", x.Dropout(1), dims(2), f{0, 0}},

		{"MatMul by a parameter", w.MatMul(v), dims(2), f{-4, -4}},
		{"MatMul of columns by a parameter", w.MatMul(m.Transpose()), dims(2, 2), f{35, 44, 44, 56}},
		{"MatMul", m.MatMul(v), dims(2), f{-4, -4}},
		{"MatMul of a minibatch", x.Transpose().MatMul(batch), dims(1).Batched(3), f{9, 19, 29}},
		{"MatMul by a minibatch", batch.Transpose().MatMul(x), dims(1).Batched(3), f{9, 19, 29}},
		{"Affine", graph.Affine(x, w, v, m, v), dims(2), f{-7, -4}},
		{"Transpose", m.Transpose(), dims(3, 2), f{1, 3, 5, 2, 4, 6}},

		{"Slice of a vector", v.Slice(0, 1, 3), dims(2), f{0, -1}},
		{"Slice of rows", m.Slice(0, 1, 2), dims(1, 3), f{2, 4, 6}},
		{"Slice of columns", m.Slice(1, 1, 3), dims(2, 2), f{3, 4, 5, 6}},
		{"Slice of a minibatch", batch.Slice(0, 0, 1), dims(1).Batched(3), f{1, 3, 5}},
		{"Pick of an element", v.Pick(0, 2), dims(1), f{-1}},
		{"Pick of a row", m.Pick(0, 1), dims(3), f{2, 4, 6}},
		{"Pick of columns", m.Pick(1, 2, 0), dims(2).Batched(2), f{5, 6, 1, 2}},
		{"Pick from a minibatch", batch.Pick(0, 1, 0, 1), dims(1).Batched(3), f{2, 3, 6}},
		{"Reshape", m.Reshape(dims(3).Batched(2)), dims(3).Batched(2), data},
		{"Reshape of a minibatch", batch.Reshape(dims(1, 2)), dims(1, 2).Batched(3), data},
		{"Sum", graph.Sum(x, batch, x), dims(2).Batched(3), f{3, 10, 5, 12, 7, 14}},
		{"Concat of vectors", graph.Concat(0, x, v), dims(5), f{1, 4, 1, 0, -1}},
		{"Concat of rows", graph.Concat(0, m, v.Transpose()), dims(3, 3), f{1, 2, 1, 3, 4, 0, 5, 6, -1}},
		{"Concat of columns", graph.Concat(1, x, m), dims(2, 4), f{1, 4, 1, 2, 3, 4, 5, 6}},
		{"Concat with a minibatch", graph.Concat(0, batch, vector(g, 0)), dims(3).Batched(3), f{1, 2, 0, 3, 4, 0, 5, 6, 0}},

		{"Sum of all", batch.Sum(), dims(1).Batched(3), f{3, 7, 11}},
		{"Sum of the minibatch", batch.Sum(graph.Batch), dims(2), f{9, 12}},
		{"Sum along 0", m.Sum(0), dims(3), f{3, 7, 11}},
		{"Sum along 1", m.Sum(1), dims(2), f{9, 12}},
		{"Argmax", m.Argmax(1), dims(2), f{2, 2}},
		{"Argmax of a tie", vector(g, 1, 5, 5).Argmax(0), dims(1), f{1}},
		{"TopK", vector(g, 1, 5, 2, 5).TopK(0, 3), dims(3), f{1, 3, 2}},
		{"Gather", m.Gather(1, vector(g, 2, 0)), dims(2), f{5, 2}},
		{"Gather with repeats", v.Gather(0, vector(g, 2, 1, 2, 0)), dims(4), f{-1, 0, -1, 1}},
		{"Hardmax 1", m.Hardmax(1), dims(2, 3), f{0, 0, 0, 0, 1, 1}},
		{"Max of the minibatch", batch.Max(graph.Batch), dims(2), f{5, 6}},
		{"GELU", v.GELU(), dims(3), f{0.8413447, 0, -0.1586553}},
		{"Softplus", vector(g, 0, 200).Softplus(), dims(2), f{ln2, 200}},
		{"LayerNorm of columns", m.LayerNorm(x, x, 0), dims(2, 3), f{2e-5, 7.99992, 2e-5, 7.99992, 2e-5, 7.99992}},
		{"Normalize of rows", m.Normalize(graph.Normalization{Epsilon: 4.0 / 3}, 1), dims(2, 3), f{-1, -1, 0, 0, 1, 1}},
		{"Normalize along two separate axes", g.Input(dims(2, 2).Batched(2), f{1, 3, 0, 0, 5, 7, 0, 8}).Normalize(graph.Normalization{Epsilon: 4}, 0, graph.Batch),
			dims(2, 2).Batched(2), f{-1, -1.0 / 3, -0.5, -0.5, 1.0 / 3, 1, -0.5, 1.5}},
		{"Sparsemax of large scores", vector(g, 1e8, 1e8, 0).Sparsemax(), dims(3), f{0.5, 0.5, 0}},
		{"BinaryLogLoss of certainties", vector(g, 0, 1).BinaryLogLoss(vector(g, 0, 1)), dims(1), f{0}},
		{"Softmax 0", logits.Softmax(0), dims(2, 2), f{0.25, 0.75, 0.4, 0.6}},
		{"Softmax 1", logits.Softmax(1), dims(2, 2), f{1.0 / 3, 0.5, 2.0 / 3, 0.5}},
		{"LogSoftmax of large scores", vector(g, 1e4, 1e4).LogSoftmax(0), dims(2), f{-ln2, -ln2}},
		{"NegLogSoftmax", vector(g, 0, ln3).NegLogSoftmax(0), dims(1), f{2 * ln2}},
	}
}
