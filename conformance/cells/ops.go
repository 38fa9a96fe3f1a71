package cells

import (
	"math"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

type expr = graph.Expr

func unary(name string, size func(a, b float32) float32, f func(expr) expr) *op {
	return newOp(name, vector, absent, vector, 0, size, func(_ *site, a, _ expr) expr { return f(a) })
}

func withConstant(name string, size func(a, b float32) float32, f func(expr, float32) expr) *op {
	return newOp(name, vector, absent, vector, aConstant, size, func(s *site, a, _ expr) expr { return f(a, s.constant) })
}

func binary(name string, size func(a, b float32) float32, f func(a, b expr) expr) *op {
	return newOp(name, vector, vector, vector, 0, size, func(_ *site, a, b expr) expr { return f(a, b) })
}

func leftProduct(name string, takes attributes, left func(s *site) expr) *op {
	return newOp(name, vector, absent, vector, takes, larger, func(s *site, a, _ expr) expr { return left(s).MatMul(a) })
}

func newOp(name string, a, b, result kind, takes attributes, size func(a, b float32) float32, apply function) *op {
	return &op{name: name, a: a, b: b, result: result, takes: takes, size: size, apply: apply}
}

var unaryOps = []*op{
	unary("Tanh", one, expr.Tanh),
	unary("Sigmoid", one, expr.Sigmoid),
	unary("Sin", one, expr.Sin),
	unary("Neg", larger, expr.Neg),
	unary("StopGradient", larger, expr.StopGradient),
	withConstant("Scale", larger, expr.Scale),
	withConstant("Shift", oneMore, expr.Shift),
	withConstant("ScaleGradient", larger, expr.ScaleGradient),
	withConstant("Dropout", sum, func(a expr, k float32) expr { return a.Dropout(max(k, -k) / 2) }),
	newOp("OwnScale", vector, absent, vector, 0, larger, func(s *site, a, _ expr) expr { return a.Scale(s.number()) }),
	newOp("OwnShift", vector, absent, vector, aConstant, oneMore, func(s *site, a, _ expr) expr {
		return a.Scale(s.constant).Shift(s.number())
	}),
	withConstant("AddConstant", oneMore, func(a expr, k float32) expr { return a.Add(a.Graph().Constant(a.Shape(), k)) }),
}

var binaryOps = []*op{
	newOp("Where", vector, vector, vector, anIndex, larger, func(s *site, a, b expr) expr { // only data decide, so it has no kink
		return graph.Where(s.input(graph.Dims(a.Shape().Dim(0))).Greater(s.g.Constant(graph.Dims(1), float32(s.index-1)/2)), a, b)
	}),
	binary("Add", sum, expr.Add),
	binary("Sub", sum, expr.Sub),
	binary("Mul", product, expr.Mul),
	binary("Gate", larger, func(a, b expr) expr { return a.Sigmoid().Mul(b) }),
	newOp("Difference", vector, vector, vector, anIndex, one, func(s *site, a, b expr) expr { // the index orders its inner operands
		terms := [2]expr{a.Tanh(), b.Sin()}
		return terms[s.index%2].Sub(terms[1-s.index%2]).Scale(0.5)
	}),
}

var biasOps = []*op{
	newOp("AddBias", vector, absent, vector, aWeight, oneMore, func(s *site, a, _ expr) expr { return a.Add(s.bias()) }),
	newOp("MulBias", vector, absent, vector, aWeight, larger, func(s *site, a, _ expr) expr { return a.Mul(s.bias()) }),
	newOp("Affine", vector, absent, vector, aWeight, oneMore, func(s *site, a, _ expr) expr {
		return graph.Affine(s.bias(), s.square(), a)
	}),
	newOp("AddProduct", vector, vector, vector, aWeight, sum, func(s *site, a, b expr) expr { return a.Add(s.square().MatMul(b)) }),
	newOp("ProductThenBias", vector, absent, vector, aWeight, oneMore, func(s *site, a, _ expr) expr {
		return s.param(s.model.squares[0]).MatMul(a).Add(s.bias())
	}),
}

var productOps = []*op{
	leftProduct("Product", aWeight, (*site).square),
	leftProduct("TransposedProduct", aWeight, func(s *site) expr { return s.square().Transpose() }),
	leftProduct("SharedMatrixProduct", 0, func(s *site) expr { return s.shared }),
	leftProduct("RecomputedMatrixProduct", aWeight|aConstant, func(s *site) expr { return s.square().Scale(s.constant) }),
	leftProduct("TableMatrixProduct", anIndex, func(s *site) expr { return s.g.Lookup(s.model.matrices, s.index) }),
	leftProduct("MaskedMatrixProduct", aWeight, func(s *site) expr { return s.square().Mul(s.param(s.model.squares[0]).Sigmoid()) }),
	leftProduct("OwnMatrixProduct", aWeight, func(s *site) expr { return s.square().Scale(s.number()) }),
	leftProduct("DroppedMatrixProduct", aWeight, func(s *site) expr { return s.square().Dropout(0.25) }),
	leftProduct("SlicedMatrixProduct", aWeight|anOffset, func(s *site) expr { return s.third(s.param(s.model.gates[s.weight]), s.index) }),
	leftProduct("TransposedTableProduct", anIndex, func(s *site) expr { return s.g.Lookup(s.model.matrices, s.index).Transpose() }),
	newOp("RightProduct", vector, absent, vector, aWeight, larger, func(s *site, a, _ expr) expr {
		return a.Transpose().MatMul(s.square()).Transpose().Reshape(a.Shape())
	}),
}

var columnOps = []*op{
	unary("Softmax", one, func(a expr) expr { return a.Softmax(0) }),
	newOp("LayerNorm", vector, absent, vector, aWeight, oneMore, func(s *site, a, _ expr) expr {
		return s.spread(a).LayerNorm(s.bias(), s.param(s.model.biases[0]), 0)
	}),
	newOp("RMSNorm", vector, absent, vector, aWeight|aConstant, oneMore, func(s *site, a, _ expr) expr {
		return a.Normalize(graph.Normalization{RMS: true, Epsilon: 1.5 + s.constant, Gain: s.bias()}, 0)
	}),
	newOp("Rotary", vector, absent, vector, anOffset, sum, func(s *site, a, _ expr) expr { return a.Rotary(1, s.index, 100) }),
	newOp("ScatterAdd", vector, absent, vector, anIndex, sum, func(s *site, a, _ expr) expr {
		rows := make([]int, s.model.n)
		for i := range rows {
			rows[i] = (i + s.index) % len(rows) &^ 1
		}
		return a.ScatterAdd(0, len(rows), rows...)
	}),
	newOp("Rotate", vector, absent, vector, anIndex, larger, func(s *site, a, _ expr) expr { return rotated(a, s.index) }),
	layer("nn.Linear", vector, absent, oneMore, func(p *graph.Params, n int) function {
		l := nn.NewLinear(p, n, n)
		return func(_ *site, a, _ expr) expr { return l.Apply(a) }
	}),
	layer("nn.LayerNorm", vector, absent, oneMore, func(p *graph.Params, n int) function {
		l := nn.NewLayerNorm(p, n)
		return func(s *site, a, _ expr) expr { return l.Apply(s.spread(a)) }
	}),
}

var gateOps = []*op{
	newOp("Gates", vector, absent, wide, aWeight, oneMore, func(s *site, a, _ expr) expr {
		return graph.Affine(s.param(s.model.gateBiases[s.weight]), s.param(s.model.gates[s.weight]), a)
	}),
	newOp("GatedMemory", vector, absent, vector, aWeight, oneMore, func(s *site, a, _ expr) expr {
		return graph.Affine(s.bias(), s.square(), a).Sigmoid().Mul(s.registers[inputC].Expr)
	}),
	newOp("Concat", vector, vector, wide, 0, larger, func(_ *site, a, b expr) expr { return graph.Concat(0, a, b, a) }),
}

var sliceOps = []*op{
	newOp("Third", wide, absent, vector, anOffset, larger, func(s *site, a, _ expr) expr { return s.third(a, s.index) }),
	newOp("Window", wide, absent, vector, anOffset, larger, func(s *site, a, _ expr) expr {
		return a.Slice(0, s.index, s.index+s.model.n)
	}),
	newOp("EveryThird", wide, absent, vector, anOffset, larger, func(s *site, a, _ expr) expr { return a.SliceStep(0, s.index, 3*s.model.n, 3) }),
	newOp("RowOfThree", wide, absent, vector, anOffset, larger, func(s *site, a, _ expr) expr {
		return a.Reshape(graph.Dims(3, s.model.n)).Pick(0, s.index)
	}),
	newOp("GatedThird", wide, absent, vector, anOffset, one, func(s *site, a, _ expr) expr {
		return s.third(a, 0).Sigmoid().Mul(s.third(a, s.index).Tanh())
	}),
}

var vectorOps = []*op{
	newOp("AddLookup", vector, absent, vector, anIndex, oneMore, func(s *site, a, _ expr) expr {
		return a.Add(s.g.Lookup(s.model.words, s.index))
	}),
	newOp("MulPick", vector, vector, vector, anIndex, product, func(s *site, a, b expr) expr { return a.Mul(b.Pick(0, s.index)) }),
	newOp("SumParents", vector, absent, vector, 0, one, func(s *site, a, _ expr) expr { return graph.Sum(s.withParents(a)...).Tanh() }),
	newOp("MeanParents", vector, absent, vector, 0, oneMore, func(s *site, a, _ expr) expr { return graph.Mean(s.withParents(a)...) }),
	newOp("AttendParents", vector, absent, vector, 0, oneMore, func(s *site, a, _ expr) expr {
		return s.attend(graph.Concat(1, s.withParents(a)...), a)
	}),
	newOp("CircularConv", vector, vector, vector, 0, product, func(s *site, a, b expr) expr { return s.circular(expr.CircularConv, a, b, -1) }),
	newOp("CircularCorrAndConv", vector, vector, vector, 0, product, func(s *site, a, b expr) expr {
		return graph.Mean(s.circular(expr.CircularCorr, a, b, 1), s.circular(expr.CircularConv, a, b, -1))
	}),
}

var matrixOps = []*op{
	newOp("AddToColumns", matrix, vector, matrix, 0, sum, func(_ *site, a, b expr) expr { return a.Add(b) }),
	newOp("MulColumns", matrix, vector, matrix, 0, product, func(_ *site, a, b expr) expr { return a.Mul(b) }),
	newOp("SoftmaxOfRows", matrix, absent, matrix, 0, one, func(_ *site, a, _ expr) expr { return a.Softmax(1) }),
	newOp("MulRow", matrix, matrix, matrix, anOffset, product, func(s *site, a, b expr) expr { return a.Mul(b.Slice(0, s.index, s.index+1)) }),
	newOp("AttendColumns", matrix, matrix, matrix, 0, larger, func(s *site, a, b expr) expr { return s.attend(a, b) }),
	newOp("Attend", matrix, vector, vector, 0, larger, func(s *site, a, b expr) expr { return s.attend(a, b) }),
}

// viewOps read matrices with strides.
var viewOps = []*op{
	newOp("SwapHalves", matrix, matrix, matrix, 0, product, func(s *site, a, b expr) expr {
		half := s.model.n / 2
		return graph.Concat(0, a.Slice(0, half, 2*half).Mul(b.Slice(0, 0, half)), a.Slice(0, 0, half).Tanh())
	}),
	newOp("MulTransposes", matrix, matrix, matrix, 0, product, func(_ *site, a, b expr) expr {
		return a.Transpose().Mul(b.Tanh().Transpose()).Transpose()
	}),
	newOp("Interleave", matrix, matrix, matrix, 0, sum, func(s *site, a, b expr) expr {
		heads := a.Reshape(graph.Dims(s.model.n/2, 2, a.Shape().Dim(1)))
		return heads.Transpose(1, 0, 2).Reshape(a.Shape()).Add(b)
	}),
	newOp("OuterSum", matrix, vector, matrix, anOffset, sum, func(s *site, a, b expr) expr { return a.Slice(0, s.index, s.index+1).Add(b) }),
	newOp("NormOfRows", matrix, absent, matrix, aWeight, oneMore, func(s *site, a, _ expr) expr {
		return a.Normalize(graph.Normalization{Epsilon: 1, Bias: s.bias()}, 1)
	}),
	newOp("AddLookupColumns", matrix, absent, matrix, anIndex, oneMore, func(s *site, a, _ expr) expr {
		rows := make([]int, a.Shape().Dim(1))
		for i := range rows {
			rows[i] = (s.index + i*i) % numWords
		}
		return a.Add(s.g.LookupColumns(s.model.words, rows...))
	}),
}

var columnPicks = []*op{
	newOp("MeanColumn", matrix, absent, vector, 0, larger, func(_ *site, a, _ expr) expr { return a.Mean(1) }),
	newOp("PickColumn", matrix, absent, vector, anIndex, larger, func(s *site, a, _ expr) expr { return a.Pick(1, s.index%a.Shape().Dim(1)) }),
	newOp("TransposeAndPick", matrix, absent, vector, anIndex, larger, func(s *site, a, _ expr) expr {
		return a.Transpose().Pick(0, s.index%a.Shape().Dim(1))
	}),
}

var layerOps = []*op{
	recurrent("nn.SimpleRNN", nn.NewSimpleRNN),
	recurrent("nn.GRU", nn.NewGRU),
	layer("nn.LSTM", vector, vector, oneMore, func(p *graph.Params, n int) function {
		l := nn.NewLSTM(p, n, n)
		return func(s *site, a, b expr) expr {
			next := l.Step(l.Step(nn.State{H: b, C: s.registers[inputC].Expr}, a), s.asSlice(a))
			return graph.Mean(next.H, next.C)
		}
	}),
	layer("nn.TreeLSTM", vector, absent, one, func(p *graph.Params, n int) function {
		l := nn.NewChildSumTreeLSTM(p, n, n)
		return func(s *site, a, _ expr) expr {
			var children []nn.State
			for _, parent := range s.parents {
				children = append(children, nn.State{H: parent.h.Expr, C: parent.c.Expr})
			}
			return l.Node(a, children...).H
		}
	}),
}

var attentionOps = []*op{
	attention("nn.Attention", 2),
	attention("nn.Attention/causal", 2, nn.Causal()),
	attention("nn.Attention/rotary", 1, nn.Rotary(100), nn.NoBias()),
	newOp("AttendWindow", matrix, absent, matrix, anOffset|aConstant, sum, func(s *site, a, _ expr) expr {
		return graph.Attend(a.Tanh(), a, a, graph.Attention{Heads: 2, Window: s.index, Scale: s.constant / 4})
	}),
	newOp("AttendSlices", matrix, absent, matrix, aConstant, sum, func(s *site, a, _ expr) expr {
		half, dropout := s.model.n/2, max(s.constant, -s.constant)/2
		return graph.Attend(a.Tanh(), a.Slice(0, 0, half), a.Slice(0, half, 2*half), graph.Attention{Heads: 2, KeyHeads: 1, Dropout: dropout})
	}),
	newOp("AttendBiased", matrix, vector, vector, anOffset, larger, func(s *site, a, b expr) expr {
		return graph.Attend(b.Tanh(), a, a, graph.Attention{Heads: 2, Bias: a.Pick(0, s.index)})
	}),
}

func layer(name string, a, b kind, size func(a, b float32) float32, build func(p *graph.Params, n int) function) *op {
	return &op{name: name, a: a, b: b, result: a, takes: aWeight, size: size, build: build}
}

// recurrent takes a step from b, or at a root from nothing.
func recurrent(name string, build func(p *graph.Params, in, hidden int, options ...nn.Option) *nn.RNN) *op {
	return layer(name, vector, vector, larger, func(p *graph.Params, n int) function {
		l := build(p, n, n)
		return func(s *site, a, b expr) expr {
			if len(s.parents) == 0 {
				return l.Step(nn.State{}, a).H
			}
			return l.Step(nn.State{H: b}, s.asSlice(a)).H
		}
	})
}

func attention(name string, heads int, options ...nn.Option) *op {
	return layer(name, matrix, absent, oneMore, func(p *graph.Params, n int) function {
		l := nn.NewAttention(p, n, heads, options...)
		return func(_ *site, a, _ expr) expr { return l.Apply(a, a) }
	})
}

func (s *site) third(a expr, i int) expr { return a.Slice(0, i*s.model.n, (i+1)*s.model.n) }

// asSlice returns the elements of a vector as the second half of a longer one.
func (s *site) asSlice(a expr) expr {
	return graph.Concat(0, a.Neg(), a).Slice(0, s.model.n, 2*s.model.n)
}

func (s *site) withParents(a expr) []expr {
	all := []expr{a}
	for _, parent := range s.parents {
		all = append(all, parent.h.Expr)
	}
	return all
}

func (s *site) attend(keys, queries expr) expr {
	return keys.MatMul(keys.Transpose().MatMul(queries).Scale(1 / float32(s.model.n)).Softmax(0))
}

// spread keeps the variance of a column away from 0, where a norm would magnify rounding.
func (s *site) spread(a expr) expr {
	offsets := make([]float32, s.model.n)
	for i := range offsets {
		offsets[i] = float32(i%2*4 - 2)
	}
	return a.Tanh().Add(s.g.Input(graph.Dims(s.model.n), offsets))
}

// circular is f(a, b), which the reference spells out, since a graph keeps its indices.
func (s *site) circular(f func(a, b expr) expr, a, b expr, sign int) expr {
	a = a.Scale(float32(1 / math.Sqrt(float64(s.model.n))))
	if !s.isReference() {
		return f(a, b)
	}
	columns := make([]expr, s.model.n)
	for i := range columns {
		columns[i] = rotated(b, sign*i)
	}
	return graph.Concat(1, columns...).MatMul(a)
}

func rotated(a expr, by int) expr {
	rows := make([]int, a.Shape().Dim(0))
	for i := range rows {
		rows[i] = (i + by + len(rows)) % len(rows)
	}
	return a.Select(0, rows...)
}
