package suite

import (
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

// dynetAttrs holds the attributes of any op of DyNet.
type dynetAttrs struct {
	Alpha, Beta, Lambda, C, M, Value, Default                                     float32
	Left, Right                                                                   *float32
	D, K, N, R, Y, NRows, Size, Start, End, Batch                                 int
	Index                                                                         *int
	Indices, Axes, Dims, Perm, Support, Restriction, Positions, Strides, From, To []int
	Stride, KSize                                                                 [2]int
	Data                                                                          []float32
	B, Table                                                                      bool

	BatchIndices    [][]int `json:"batch_indices"`
	StraightThrough bool    `json:"straight_through"`
	IsValid         bool    `json:"is_valid"`
}

// dynetCall is a call of an op of DyNet.
type dynetCall struct {
	dynetAttrs
	g     *graph.Graph
	xs    []graph.Expr
	table *graph.Param
}

// dynetEpsilon is the square of what DyNet adds to the deviation in a layer norm.
const dynetEpsilon = 1e-16

type port func(dynetCall) graph.Expr

// dynetOps ports each op as docs/from-dynet.md says.
var dynetOps = map[string]port{
	"sqrt":            portUnary(graph.Expr.Sqrt),
	"abs":             portUnary(graph.Expr.Abs),
	"erf":             portUnary(graph.Expr.Erf),
	"exp":             portUnary(graph.Expr.Exp),
	"log":             portUnary(graph.Expr.Log),
	"lgamma":          portUnary(graph.Expr.LGamma),
	"square":          portUnary(graph.Expr.Square),
	"cube":            portUnary(graph.Expr.Cube),
	"sin":             portUnary(graph.Expr.Sin),
	"cos":             portUnary(graph.Expr.Cos),
	"tan":             portUnary(graph.Expr.Tan),
	"asin":            portUnary(graph.Expr.Asin),
	"acos":            portUnary(graph.Expr.Acos),
	"atan":            portUnary(graph.Expr.Atan),
	"sinh":            portUnary(graph.Expr.Sinh),
	"cosh":            portUnary(graph.Expr.Cosh),
	"tanh":            portUnary(graph.Expr.Tanh),
	"asinh":           portUnary(graph.Expr.Asinh),
	"acosh":           portUnary(graph.Expr.Acosh),
	"atanh":           portUnary(graph.Expr.Atanh),
	"logistic":        portUnary(graph.Expr.Sigmoid),
	"log_sigmoid":     portUnary(graph.Expr.LogSigmoid),
	"rectify":         portUnary(graph.Expr.ReLU),
	"softsign":        portUnary(graph.Expr.Softsign),
	"selu":            portUnary(graph.Expr.SELU),
	"nobackprop":      portUnary(graph.Expr.StopGradient),
	"squared_norm":    portUnary(graph.Expr.SquaredNorm),
	"l2_norm":         portUnary(graph.Expr.Norm),
	"sparsemax":       portUnary(graph.Expr.Sparsemax),
	"inverse":         portUnary(graph.Expr.Inverse),
	"logdet":          portUnary(graph.Expr.LogDet),
	"const_parameter": portUnary(graph.Expr.StopGradient),

	"cmult":               portBinary(graph.Expr.Mul),
	"cdiv":                portBinary(graph.Expr.Div),
	"colwise_add":         portBinary(graph.Expr.Add),
	"pow":                 portBinary(graph.Expr.Pow),
	"dot_product":         portBinary(graph.Expr.Dot),
	"trace_of_product":    portBinary(graph.Expr.Dot),
	"squared_distance":    portBinary(graph.Expr.SquaredDistance),
	"l1_distance":         portBinary(graph.Expr.L1Distance),
	"constrained_softmax": portBinary(graph.Expr.ConstrainedSoftmax),
	"binary_log_loss":     portBinary(graph.Expr.BinaryLogLoss),
	"filter1d_narrow":     portBinary(graph.Expr.Conv1D),
	"circ_conv":           portBinary(graph.Expr.CircularConv),
	"circ_corr":           portBinary(graph.Expr.CircularCorr),
	"weight_norm":         portBinary(graph.Expr.WeightNorm),

	"elu":                  func(c dynetCall) graph.Expr { return c.x().ELU(c.Alpha) },
	"silu":                 func(c dynetCall) graph.Expr { return c.x().SiLU(c.Beta) },
	"round":                func(c dynetCall) graph.Expr { return c.estimated(c.x().Round()) },
	"ceil":                 func(c dynetCall) graph.Expr { return c.estimated(c.x().Ceil()) },
	"floor":                func(c dynetCall) graph.Expr { return c.estimated(c.x().Floor()) },
	"argmax":               func(c dynetCall) graph.Expr { return c.estimated(c.x().Hardmax(0)) },
	"flip_gradient":        func(c dynetCall) graph.Expr { return c.x().ScaleGradient(-1) },
	"scale_gradient":       func(c dynetCall) graph.Expr { return c.x().ScaleGradient(c.Lambda) },
	"affine_transform":     func(c dynetCall) graph.Expr { return graph.Affine(c.x(), c.xs[1:]...) },
	"sum":                  func(c dynetCall) graph.Expr { return graph.Sum(c.xs...) },
	"average":              func(c dynetCall) graph.Expr { return graph.Mean(c.xs...) },
	"logsumexp":            func(c dynetCall) graph.Expr { return graph.LogSumExp(c.xs...) },
	"min":                  func(c dynetCall) graph.Expr { return graph.Min(c.xs...) },
	"max":                  func(c dynetCall) graph.Expr { return graph.Max(c.xs...) },
	"sum_elems":            func(c dynetCall) graph.Expr { return c.x().Sum() },
	"mean_elems":           func(c dynetCall) graph.Expr { return c.x().Mean() },
	"std_elems":            func(c dynetCall) graph.Expr { return c.x().Std() },
	"moment_elems":         func(c dynetCall) graph.Expr { return c.x().Moment(c.R) },
	"sum_batches":          func(c dynetCall) graph.Expr { return c.x().Sum(graph.Batch) },
	"mean_batches":         func(c dynetCall) graph.Expr { return c.x().Mean(graph.Batch) },
	"std_batches":          func(c dynetCall) graph.Expr { return c.x().Std(graph.Batch) },
	"moment_batches":       func(c dynetCall) graph.Expr { return c.x().Moment(c.R, graph.Batch) },
	"sum_dim":              func(c dynetCall) graph.Expr { return c.x().Sum(c.axes()...) },
	"mean_dim":             func(c dynetCall) graph.Expr { return c.divided(c.x().Mean(c.axes()...)) },
	"moment_dim":           func(c dynetCall) graph.Expr { return c.divided(c.x().Moment(c.R, c.axes()...)) },
	"sum_rows":             func(c dynetCall) graph.Expr { return c.x().Sum(0) },
	"sum_cols":             func(c dynetCall) graph.Expr { return c.x().Sum(1) },
	"average_cols":         func(c dynetCall) graph.Expr { return c.x().Mean(1) },
	"max_dim":              func(c dynetCall) graph.Expr { return c.x().Max(c.D) },
	"min_dim":              func(c dynetCall) graph.Expr { return c.x().Min(c.D) },
	"logsumexp_dim":        func(c dynetCall) graph.Expr { return c.x().LogSumExp(c.D) },
	"cumsum":               func(c dynetCall) graph.Expr { return c.x().CumSum(c.D) },
	"huber_distance":       func(c dynetCall) graph.Expr { return c.x().HuberDistance(c.xs[1], c.C) },
	"softmax":              func(c dynetCall) graph.Expr { return c.x().Softmax(c.D) },
	"pickneglogsoftmax":    func(c dynetCall) graph.Expr { return c.x().NegLogSoftmax(c.indices()...) },
	"hinge":                func(c dynetCall) graph.Expr { return c.x().Hinge(0, c.M, c.indices()...) },
	"hinge_dim":            func(c dynetCall) graph.Expr { return c.x().Hinge(c.D, c.M, c.indices()...) },
	"sparsemax_loss":       func(c dynetCall) graph.Expr { return c.x().SparsemaxLoss(c.Support...) },
	"pairwise_rank_loss":   func(c dynetCall) graph.Expr { return c.x().PairwiseRankLoss(c.xs[1], c.M) },
	"poisson_loss":         func(c dynetCall) graph.Expr { return c.x().PoissonLoss(c.Y) },
	"reshape":              func(c dynetCall) graph.Expr { return c.x().Reshape(c.shape()) },
	"transpose":            func(c dynetCall) graph.Expr { return c.x().Transpose(c.Perm...) },
	"select_rows":          func(c dynetCall) graph.Expr { return c.x().Select(0, c.Indices...) },
	"select_cols":          func(c dynetCall) graph.Expr { return c.x().Select(1, c.Indices...) },
	"pick":                 func(c dynetCall) graph.Expr { return c.x().Pick(c.D, c.indices()...) },
	"pick_range":           func(c dynetCall) graph.Expr { return c.x().Slice(c.D, c.Start, c.End) },
	"pickrange":            func(c dynetCall) graph.Expr { return c.x().Slice(0, c.Start, c.End) },
	"pick_batch_elem":      func(c dynetCall) graph.Expr { return c.x().Pick(graph.Batch, *c.Index) },
	"pick_batch_elems":     func(c dynetCall) graph.Expr { return c.x().Select(graph.Batch, c.Indices...) },
	"concatenate":          func(c dynetCall) graph.Expr { return graph.Concat(c.D, c.xs...) },
	"concatenate_cols":     func(c dynetCall) graph.Expr { return graph.Concat(1, c.xs...) },
	"concatenate_to_batch": func(c dynetCall) graph.Expr { return graph.Concat(graph.Batch, c.xs...) },
	"kmax_pooling":         func(c dynetCall) graph.Expr { return c.x().KMaxPool(c.D, c.K) },
	"fold_rows":            func(c dynetCall) graph.Expr { return c.x().FoldRows(c.NRows) },
	"kmh_ngram":            func(c dynetCall) graph.Expr { return c.x().SumNgrams(c.N) },
	"conv2d":               func(c dynetCall) graph.Expr { return c.x().Conv2D(c.xs[1], c.Stride, c.padding(), c.xs[2:]...) },
	"maxpooling2d":         func(c dynetCall) graph.Expr { return c.x().MaxPool2D(c.KSize, c.Stride, c.padding()) },
	"contract3d_1d":        func(c dynetCall) graph.Expr { return c.x().Contract(c.xs[1]).Add(c.optional(2)) },
	"contract3d_1d_1d":     func(c dynetCall) graph.Expr { return c.x().Contract(c.xs[1]).MatMul(c.xs[2]).Add(c.optional(3)) },
	"layer_norm": func(c dynetCall) graph.Expr {
		return c.x().Normalize(graph.Normalization{Epsilon: dynetEpsilon, Gain: c.xs[1], Bias: c.xs[2]})
	},
	"vanilla_lstm_c": func(c dynetCall) graph.Expr { return graph.LSTMMemory(c.x(), c.xs[1]) },
	"vanilla_lstm_h": func(c dynetCall) graph.Expr { return graph.LSTMOutput(c.x(), c.xs[1]) },
	"zeros":          func(c dynetCall) graph.Expr { return c.g.Constant(c.shape(), 0) },
	"ones":           func(c dynetCall) graph.Expr { return c.g.Constant(c.shape(), 1) },
	"constant":       func(c dynetCall) graph.Expr { return c.g.Constant(c.shape(), c.Value) },
	"one_hot":        func(c dynetCall) graph.Expr { return c.g.OneHot(c.Size, c.indices()...) },
	"lookup":         func(c dynetCall) graph.Expr { return c.g.Lookup(c.table, c.indices()...) },
	"const_lookup":   func(c dynetCall) graph.Expr { return c.g.Lookup(c.table, c.indices()...).StopGradient() },

	"parameter":      dynetCall.x,
	"input":          dynetCall.input,
	"log_softmax":    dynetCall.logSoftmax,
	"std_dim":        dynetCall.stdDim,
	"strided_select": dynetCall.stridedSelect,
	"operator+":      portOperator(graph.Expr.Add, graph.Expr.Add),
	"operator-":      portOperator(graph.Expr.Sub, graph.Expr.Sub),
	"operator*":      portOperator(graph.Expr.MatMul, graph.Expr.Mul),
	"operator/":      portOperator(graph.Expr.Div, graph.Expr.Div),

	"vanilla_lstm_gates":                portGates(0),
	"vanilla_lstm_gates_concat":         portGates(0),
	"vanilla_lstm_gates_dropout":        portGates(2),
	"vanilla_lstm_gates_dropout_concat": portGates(2),
}

func portUnary(f func(graph.Expr) graph.Expr) port {
	return func(c dynetCall) graph.Expr { return f(c.x()) }
}

func portBinary(f func(x, y graph.Expr) graph.Expr) port {
	return func(c dynetCall) graph.Expr { return f(c.x(), c.xs[1]) }
}

func portOperator(onTensors, withNumber func(x, y graph.Expr) graph.Expr) port {
	return func(c dynetCall) graph.Expr {
		switch {
		case len(c.xs) == 2:
			return onTensors(c.x(), c.xs[1])
		case c.Left != nil:
			return withNumber(vector(c.g, *c.Left), c.x())
		case c.Right != nil:
			return withNumber(c.x(), vector(c.g, *c.Right))
		default:
			return c.x().Neg()
		}
	}
}

// portGates takes the parts of x, then h, Wx, Wh and b, and then some masks.
func portGates(masks int) port {
	return func(c dynetCall) graph.Expr {
		parts := len(c.xs) - masks - 4
		x, rest := graph.Concat(0, c.xs[:parts]...), c.xs[parts:]
		h := rest[0]
		if masks > 0 {
			x, h = x.Mul(rest[4]), h.Mul(rest[5])
		}
		return graph.LSTMGates(x, h, rest[1], rest[2], rest[3])
	}
}

func (c dynetCall) x() graph.Expr { return c.xs[0] }

func (c dynetCall) optional(i int) graph.Expr {
	if i < len(c.xs) {
		return c.xs[i]
	}
	return vector(c.g, 0)
}

func (c dynetCall) shape() graph.Shape { return graph.Dims(c.Dims...).Batched(c.Batch) }

func (c dynetCall) indices() []int {
	if c.Index != nil {
		return []int{*c.Index}
	}
	return append(slices.Concat(c.BatchIndices...), c.Indices...)
}

func (c dynetCall) axes() []int {
	if c.B {
		return append(slices.Clone(c.Axes), graph.Batch)
	}
	return c.Axes
}

func (c dynetCall) padding() graph.Padding {
	if c.IsValid {
		return graph.Valid
	}
	return graph.Same
}

func (c dynetCall) estimated(y graph.Expr) graph.Expr {
	if c.StraightThrough {
		return y.StraightThrough(c.x())
	}
	return y
}

// divided gives a mean the divisor N, unless that is 0.
func (c dynetCall) divided(mean graph.Expr) graph.Expr {
	if c.N == 0 {
		return mean
	}
	return mean.Scale(float32(c.x().Shape().Size()/mean.Shape().Size()) / float32(c.N))
}

func (c dynetCall) stdDim() graph.Expr {
	if c.N == 0 {
		return c.x().Std(c.axes()...)
	}
	mean, kept := c.divided(c.x().Mean(c.axes()...)), dimsOf(c.x().Shape())
	for _, axis := range c.Axes {
		kept[axis] = 1
	}
	return c.divided(c.x().Sub(mean.Reshape(graph.Dims(kept...))).Moment(2, c.axes()...)).Sqrt()
}

func (c dynetCall) input() graph.Expr {
	switch {
	case c.Positions != nil:
		return c.g.SparseInput(c.shape(), c.Positions, c.Data, c.Default)
	case c.Dims != nil:
		return c.g.Input(c.shape(), c.Data)
	default:
		return vector(c.g, c.Value)
	}
}

func (c dynetCall) logSoftmax() graph.Expr {
	if c.Restriction != nil {
		return c.x().RestrictedLogSoftmax(c.Restriction...)
	}
	return c.x().LogSoftmax(0)
}

func (c dynetCall) stridedSelect() graph.Expr {
	x, rank := c.x(), c.x().Shape().Rank()
	for i := range rank + 1 {
		entry := func(list []int, otherwise int) int {
			if i < len(list) {
				return list[i]
			}
			return otherwise
		}
		axis := i
		if i == rank {
			axis = graph.Batch
		}
		x = x.SliceStep(axis, entry(c.From, 0), entry(c.To, x.Shape().Dim(axis)), entry(c.Strides, 1))
	}
	return x
}
