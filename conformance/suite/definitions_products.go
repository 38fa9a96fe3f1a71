package suite

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

// matMul is for 2 by 2 matrices.
func matMul(x, y duals) duals {
	top, bottom := x.at(0, 2), x.at(1, 3)
	return slices.Concat(top.dot(y[:2]), bottom.dot(y[:2]), top.dot(y[2:]), bottom.dot(y[2:]))
}

func determinant(x duals) dual { return x[0].mul(x[3]).sub(x[1].mul(x[2])) }

func ofProduct(apply func(x, y expr) expr, want func(x, y duals) duals) definition {
	return ofTwo(apply, want).allowing(multiplies | overflows)
}

func ofWeights(apply func(x, w expr) expr, want func(x, w duals) duals) definition {
	d := ofProduct(apply, want)
	d.operands = 1
	return d
}

func transpose(x duals) duals { return x.at(0, 2, 1, 3) }

var byWeights = ofWeights(func(x, w expr) expr { return w.MatMul(square(x)) }, func(x, w duals) duals { return matMul(w, x) })

var productDefinitions = map[string]definition{
	"MatMul/parameter":              byWeights,
	"MatMul/table":                  byWeights,
	"MatMul/parameter on the right": ofWeights(func(x, w expr) expr { return square(x).MatMul(w) }, matMul),
	"MatMul/transposed parameter": ofWeights(func(x, w expr) expr { return w.Transpose().MatMul(square(x)) },
		func(x, w duals) duals { return matMul(transpose(w), x) }),
	"MatMul/computed": ofProduct(func(x, y expr) expr { return square(x).MatMul(square(y)) }, matMul),
	"MatMul/stacks": ofProduct(func(x, y expr) expr { return x.Reshape(graph.Dims(1, 2, 2)).MatMul(y.Reshape(graph.Dims(2, 1, 2))) },
		func(x, y duals) duals { return slices.Concat(x[:2].dot(y[:2]), x[2:].dot(y[2:])) }),
	"MatMul/parameter and stack": ofWeights(func(x, w expr) expr { return w.MatMul(x.Reshape(graph.Dims(2, 1, 2))) },
		func(x, w duals) duals { return matMul(w, x) }),
	"Bilinear": ofProduct(func(x, w expr) expr { return graph.Bilinear(x.Slice(0, 0, 2), square(w), x.Slice(0, 2, 4)) },
		func(x, w duals) duals { return slices.Concat(x[:2].dot(w[:2]), x[:2].dot(w[2:])).dot(x[2:]) }),
	"Affine": ofWeights(func(x, w expr) expr { return graph.Affine(w, w, square(x)) },
		func(x, w duals) duals { return w.with(matMul(w, x), dual.add) }),
	"Dot": ofTwo(expr.Dot, duals.dot).allowing(overflows),
	"Contract": ofProduct(func(x, y expr) expr { return x.Reshape(graph.Dims(1, 2, 2)).Contract(y.Slice(0, 0, 2)) },
		func(x, y duals) duals { return matMul(x, y)[:2] }),
	"Inverse": ofOne(func(x expr) expr { return square(x).Inverse() }, func(x duals) duals {
		if det := determinant(x); det.v != 0 && !math.IsInf(det.v, 0) {
			return duals{x[3], x[1].neg(), x[2].neg(), x[0]}.with(duals{det}, dual.div)
		}
		return x.nans()
	}).allowing(multiplies | overflows),
	"LogDet": ofOne(func(x expr) expr { return square(x).LogDet() }, func(x duals) duals { return duals{determinant(x).log()} }).allowing(overflows),

	"LSTMGates": ofWeights(func(x, w expr) expr {
		w = w.Reshape(graph.Dims(extremeSize))
		return graph.LSTMGates(x.Pick(0, 0), x.Pick(0, 1), w, w, x)
	}, func(x, w duals) duals {
		a := x.with(w.with(x[:1], dual.mul), dual.add).with(w.with(x[1:2], dual.mul), dual.add)
		return duals{a[0].sigmoid(), a[1].shift(1).sigmoid(), a[2].sigmoid(), a[3].tanh()}
	}),
	"LSTMMemory": ofTwo(func(x, y expr) expr { return graph.LSTMMemory(x.Pick(0, 0), y) },
		func(x, y duals) duals { return duals{y[1].mul(x[0]).add(y[0].mul(y[3]))} }).allowing(overflows),
	"LSTMOutput": ofTwo(func(x, y expr) expr { return graph.LSTMOutput(x.Pick(0, 0), y) },
		func(x, y duals) duals { return duals{y[2].mul(x[0].tanh())} }).allowing(overflows),

	"Conv2D": ofProduct(func(x, y expr) expr { return x.Conv2D(y.Slice(0, 0, 2), [2]int{1, 1}, graph.Same) }, func(x, y duals) duals {
		return slices.Concat(slide(x, y), duals{x[3], {}}.dot(y))
	}),
	"Conv1D": ofProduct(func(x, y expr) expr { return x.Transpose().Conv1D(y.Slice(0, 0, 2).Transpose()) }, slide),
	"MaxPool2D": ofOne(func(x expr) expr { return x.MaxPool2D([2]int{2, 1}, [2]int{1, 1}, graph.Same) },
		func(x duals) duals { return slices.Concat(x[:2].max(), x[1:3].max(), x[2:].max(), x[3:]) }),
	"SumNgrams": ofOne(func(x expr) expr { return x.Transpose().SumNgrams(2) },
		func(x duals) duals { return x[:3].with(x[1:], dual.add) }),
	"FoldRows": ofOne(func(x expr) expr { return x.FoldRows(2) },
		func(x duals) duals { return slices.Concat(x[:2].sum(), x[2:].sum()) }),
	"CircularConv": ofProduct(func(x, y expr) expr { return x.Slice(0, 0, 2).CircularConv(y.Slice(0, 0, 2)) }, circular),
	"CircularCorr": ofProduct(func(x, y expr) expr { return x.Slice(0, 0, 2).CircularCorr(y.Slice(0, 0, 2)) }, circular),
}

// slide applies a filter of the first two elements of y.
func slide(x, y duals) duals { return slices.Concat(x[:2].dot(y), x[1:3].dot(y), x[2:].dot(y)) }

// circular is for the first two elements, of which convolution and correlation are the same.
func circular(x, y duals) duals { return slices.Concat(x[:2].dot(y), x[:2].dot(y.at(1, 0))) }
