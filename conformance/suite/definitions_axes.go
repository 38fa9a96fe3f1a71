package suite

import (
	"cmp"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

var arrangingDefinitions = map[string]definition{
	"Transpose":             picking(func(x, _ expr) expr { return square(x).Transpose() }, 0, 2, 1, 3),
	"Transpose/permutation": picking(func(x, _ expr) expr { return square(x).Transpose(2, 1, 0) }, 0, 2, 1, 3),
	"Slice":                 picking(func(x, _ expr) expr { return x.Slice(0, 1, 3) }, 1, 2),
	"Slice/gates":           ofOne(func(x expr) expr { return x.Slice(0, 0, 2).Mul(x.Slice(0, 2, 4)) }, func(x duals) duals { return x[:2].with(x[2:], dual.mul) }),
	"SliceStep":             picking(func(x, _ expr) expr { return x.SliceStep(0, 0, 4, 2) }, 0, 2),
	"Select":                picking(func(x, _ expr) expr { return x.Select(0, 3, 1, 3) }, 3, 1, 3),
	"Pick":                  picking(func(x, _ expr) expr { return x.Pick(0, 1) }, 1),
	"PickEach":              picking(func(x, _ expr) expr { return square(x).PickEach(1, 1, 0) }, 2, 1),
	"ScatterAdd": ofOne(func(x expr) expr { return x.ScatterAdd(0, 4, 3, 0, 3, 1) }, func(x duals) duals {
		return duals{x[1], x[3], {}, x[0].add(x[2])}
	}),
	"SumSegments": ofOne(func(x expr) expr { return x.SumSegments(0, 1, 0, 3) }, func(x duals) duals {
		return duals{x[0], {}, x[1:].sum()[0]}
	}).allowing(sums),
	"Reshape": picking(func(x, _ expr) expr { return square(x) }, 0, 1, 2, 3),
	"Concat":  picking(func(x, y expr) expr { return graph.Concat(0, square(x), square(y)) }, 0, 1, 4, 5, 2, 3, 6, 7),
	"Concat/batch": picking(func(x, y expr) expr {
		return graph.Concat(graph.Batch, y, x).Slice(graph.Batch, 0, x.Shape().Batch())
	}, 4, 5, 6, 7),
	"Gather": ofTwo(func(x, y expr) expr { return x.Gather(0, y) }, func(x, y duals) duals {
		return y.each(func(i dual) dual {
			if i.v >= 0 && i.v < extremeSize && i.v == math.Floor(i.v) {
				return x[int(i.v)]
			}
			return fixed(math.NaN())
		})
	}),
}

// ranking lists the places of x from the largest element to the smallest, with NaN first.
func ranking(x duals) []int {
	places := []int{0, 1, 2, 3}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(-x[a].v, -x[b].v) })
	return places
}

// choosing is for an op whose results depend on the ranking, and are NaN if no element wins.
func choosing(apply func(expr) expr, want func(ranking []int) []int) definition {
	return ofOne(apply, func(x duals) (y duals) {
		for _, v := range want(ranking(x)) {
			y = append(y, fixed(float64(v)))
		}
		if x.max()[0].v > math.Inf(-1) {
			return y
		}
		return y.nans()
	}).allowing(constant)
}

var axisDefinitions = map[string]definition{
	"Sum":       ofPairs(func(x, y expr) expr { return graph.Sum(x, y) }, dual.add),
	"Mean":      ofPairs(func(x, y expr) expr { return graph.Mean(x, y) }, func(x, y dual) dual { return x.add(y).scale(0.5) }).allowing(sums),
	"LogSumExp": ofPairs(func(x, y expr) expr { return graph.LogSumExp(x, y) }, func(x, y dual) dual { return logSumExp(duals{x, y})[0] }),
	"Max":       ofPairs(func(x, y expr) expr { return graph.Max(x, y) }, dual.larger),
	"Min":       ofPairs(func(x, y expr) expr { return graph.Min(x, y) }, dual.smaller),

	"Sum/axes":       ofOne(func(x expr) expr { return x.Sum() }, duals.sum).allowing(sums),
	"Mean/axes":      ofOne(func(x expr) expr { return x.Mean() }, duals.mean).allowing(sums),
	"LogSumExp/axes": ofOne(func(x expr) expr { return x.LogSumExp() }, logSumExp),
	"Max/axes":       ofOne(func(x expr) expr { return x.Max() }, duals.max),
	"Min/axes":       ofOne(func(x expr) expr { return x.Min() }, func(x duals) duals { return x.each(dual.neg).max().each(dual.neg) }),
	"Moment":         ofOne(func(x expr) expr { return x.Moment(2) }, func(x duals) duals { return x.each(dual.square).mean() }),
	"Std":            ofOne(func(x expr) expr { return x.Std() }, func(x duals) duals { return variance(x).each(root) }).allowing(sums),
	"CumSum": ofOne(func(x expr) expr { return x.CumSum(0) }, func(x duals) duals {
		return slices.Concat(x[:1], x[:2].sum(), x[:3].sum(), x.sum())
	}).allowing(sums),
	"Softmax":    ofOne(func(x expr) expr { return x.Softmax(0) }, func(x duals) duals { return logSoftmax(x).each(dual.exp) }),
	"LogSoftmax": ofOne(func(x expr) expr { return x.LogSoftmax(0) }, logSoftmax),

	"Argmax": choosing(func(x expr) expr { return x.Argmax(0) }, func(r []int) []int { return r[:1] }),
	"TopK":   choosing(func(x expr) expr { return x.TopK(0, 3) }, func(r []int) []int { return r[:3] }),
	"Hardmax": choosing(func(x expr) expr { return x.Hardmax(0) }, func(r []int) []int {
		marks := make([]int, len(r))
		marks[r[0]] = 1
		return marks
	}),
	"KMaxPool": ofOne(func(x expr) expr { return x.KMaxPool(0, 2) }, func(x duals) duals {
		return x.at(slices.Sorted(slices.Values(ranking(x)[:2]))...)
	}),
	// The result says whether the class drawn is a possible one.
	"Sample": ofOne(func(x expr) expr { return x.Softmax(0).Gather(0, x.Sample(0)).Ceil() }, func(x duals) duals {
		return duals{fixed(math.Ceil(math.Exp(logSoftmax(x).max()[0].v)))}
	}).allowing(constant),

	"SquaredNorm": ofOne(expr.SquaredNorm, func(x duals) duals { return x.dot(x) }),
	"Norm":        ofOne(expr.Norm, func(x duals) duals { return x.dot(x).each(root) }),
	"WeightNorm": ofOne(func(x expr) expr { return x.WeightNorm(vector(x.Graph(), 1)) }, func(x duals) duals {
		if norm := x.dot(x).each(dual.sqrt); !math.IsInf(norm[0].v, 0) {
			return x.with(norm, dual.div)
		}
		return x.nans()
	}).allowing(sums),
	"Normalize": ofOne(func(x expr) expr { return x.Normalize(graph.Normalization{Epsilon: 0x1p-100}) }, func(x duals) duals { return standardize(x, 0x1p-100) }).allowing(sums),
	"Normalize/RMS": ofOne(func(x expr) expr { return x.Normalize(graph.Normalization{Epsilon: 0x1p-100, RMS: true}) },
		func(x duals) duals { return overRMS(x, 0x1p-100) }),
	"Normalize/gain and bias": ofOne(func(x expr) expr {
		g := x.Graph()
		return square(x).Normalize(graph.Normalization{Epsilon: 0.5, Gain: vector(g, 2, -1), Bias: vector(g, 3)}, 1)
	}, func(x duals) duals {
		rows := slices.Concat(standardize(x.at(0, 2), 0.5), standardize(x.at(1, 3), 0.5))
		return transpose(rows).with(duals{fixed(2), fixed(-1)}, func(y, gain dual) dual { return y.mul(gain).shift(3) })
	}).allowing(sums),
	"Normalize/columns": ofOne(func(x expr) expr {
		g := x.Graph()
		return square(x).Normalize(graph.Normalization{RMS: true, Gain: vector(g, 2, -1), Bias: vector(g, 3, 4)}, 0)
	}, func(x duals) duals {
		y := slices.Concat(overRMS(x[:2], 1e-5), overRMS(x[2:], 1e-5))
		return y.with(duals{fixed(2), fixed(-1)}, dual.mul).with(duals{fixed(3), fixed(4)}, dual.add)
	}),
	"LayerNorm": ofOne(func(x expr) expr { return x.LayerNorm(vector(x.Graph(), 2), vector(x.Graph(), 3)) }, func(x duals) duals {
		return standardize(x, 1e-5).each(func(y dual) dual { return y.scale(2).shift(3) })
	}).allowing(sums),
}

// root is the square root, with a slope of 0 at 0.
func root(x dual) dual {
	if x.v == 0 {
		return dual{}
	}
	return x.sqrt()
}

func variance(x duals) duals { return x.with(x.mean(), dual.sub).each(dual.square).mean() }

func standardize(x duals, epsilon float64) duals {
	return x.with(x.mean(), dual.sub).with(duals{variance(x)[0].shift(epsilon).sqrt()}, dual.div)
}

// overRMS is all NaN if an element is not finite.
func overRMS(x duals, epsilon float64) duals {
	rms := x.each(dual.square).mean()[0].shift(epsilon).sqrt()
	if math.IsInf(rms.v, 0) {
		return x.nans()
	}
	return x.with(duals{rms}, dual.div)
}

func belowMax(x duals) duals { return x.with(duals{fixed(x.max()[0].v)}, dual.sub) }

func logSumExp(x duals) duals {
	top := x.max()[0].v
	if slices.ContainsFunc(x, func(e dual) bool { return math.IsInf(e.v, 1) }) {
		return duals{fixed(math.Inf(1))}
	}
	if math.IsInf(top, -1) {
		return x[:1]
	}
	return duals{belowMax(x).each(dual.exp).sum()[0].log().shift(top)}
}

func logSoftmax(x duals) duals {
	x = belowMax(x)
	return x.with(x.each(dual.exp).sum().each(dual.log), dual.sub)
}
