package suite

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

var lossDefinitions = map[string]definition{
	"NegLogSoftmax": ofOne(func(x expr) expr { return x.NegLogSoftmax(0) }, func(x duals) duals { return logSoftmax(x)[:1].each(dual.neg) }),
	"NegLogSoftmaxColumns": ofOne(func(x expr) expr { return square(x).NegLogSoftmaxColumns(0, 1, 0) }, func(x duals) duals {
		return duals{logSoftmax(x[:2])[1].neg(), logSoftmax(x[2:])[0].neg()}
	}),
	"NegLogSoftmaxColumns/smoothing": ofOne(func(x expr) expr {
		return graph.Concat(0, x.NegLogSoftmaxColumns(0.5, 1), x.NegLogSoftmaxColumns(1, 1))
	}, func(x duals) duals {
		logs, other, right := logSoftmax(x), fixed(-0.125), fixed(-0.625)
		return slices.Concat(logs.dot(duals{other, right, other, other}), logs.mean().each(dual.neg))
	}).allowing(sums),
	"RestrictedLogSoftmax": ofOne(func(x expr) expr { return x.RestrictedLogSoftmax(1, 3).Select(0, 1, 3) }, func(x duals) duals {
		return logSoftmax(x.at(1, 3))
	}),
	"Sparsemax": ofOne(expr.Sparsemax, sparsemax),
	"SparsemaxLoss": ofOne(func(x expr) expr { return x.SparsemaxLoss(0) }, func(x duals) duals {
		x = belowMax(x)
		loss := x[0].neg().shift(0.5)
		for i, p := range sparsemax(x) {
			if p.v != 0 {
				loss = loss.add(p.mul(x[i].sub(p.scale(0.5))))
			}
		}
		return duals{loss}
	}),
	"ConstrainedSoftmax": ofTwo(expr.ConstrainedSoftmax, constrainedSoftmax),

	"SquaredDistance": ofDistances(expr.SquaredDistance, dual.square),
	"L1Distance":      ofDistances(expr.L1Distance, dual.abs),
	"HuberDistance": ofDistances(func(x, y expr) expr { return x.HuberDistance(y, 1) }, func(d dual) dual {
		if math.Abs(d.v) < 1 {
			return d.square().scale(0.5)
		}
		return d.abs().shift(-0.5)
	}),
	"BinaryLogLoss": ofTwo(expr.BinaryLogLoss, func(x, y duals) duals {
		return x.with(y, func(p, q dual) dual { return logLoss(p, q).add(logLoss(p.neg().shift(1), q.neg().shift(1))) }).sum()
	}),
	"PairwiseRankLoss": ofPairs(func(x, y expr) expr { return x.PairwiseRankLoss(y, 0.3) }, func(x, y dual) dual { return y.sub(x).shift(0.3).relu() }),
	"Hinge": ofOne(func(x expr) expr { return x.Hinge(0, 0.3, 0) }, func(x duals) duals {
		return x[1:].each(func(e dual) dual { return e.sub(x[0]).shift(0.3).relu() }).sum()
	}),
	"PoissonLoss": ofOne(func(x expr) expr { return graph.Concat(0, x.Pick(0, 0).PoissonLoss(0), x.Pick(0, 1).PoissonLoss(2)) }, func(x duals) duals {
		return duals{x[0].exp(), x[1].exp().sub(x[1].scale(2)).shift(math.Ln2)}
	}).allowing(overflows),
}

func ofDistances(apply func(x, y expr) expr, want func(difference dual) dual) definition {
	return ofTwo(apply, func(x, y duals) duals { return x.with(y, dual.sub).each(want).sum() })
}

func logLoss(p, target dual) dual {
	switch {
	case !(min(p.v, target.v) > -1e-4):
		return fixed(math.NaN())
	case p.v <= 0:
		return target.mul(p.to(-126*math.Ln2, 1e12)).neg()
	default:
		return target.mul(p.log()).neg()
	}
}

// sparsemax drops the smallest scores until all that are left are above their threshold.
func sparsemax(x duals) duals {
	if x = belowMax(x); x.hasNaN() {
		return x.nans()
	}
	for kept := x.at(ranking(x)...); ; kept = kept[:len(kept)-1] {
		if threshold := kept.mean()[0].shift(-1 / float64(len(kept))); kept[len(kept)-1].v > threshold.v {
			return x.each(func(e dual) dual { return e.sub(threshold).relu() })
		}
	}
}

// constrainedSoftmax caps one element after another, and shares what is left among the rest.
func constrainedSoftmax(x, bounds duals) duals {
	weights := logSoftmax(x).each(dual.exp)
	if weights.hasNaN() || slices.ContainsFunc(bounds, func(b dual) bool { return !(b.v > -1e-4) }) {
		return x.nans()
	}
	capped := make(duals, len(x))
	for {
		free := weights.sum()[0]
		if float32(free.v) < 0x1p-126 {
			return x.nans()
		}
		k := capped.sum()[0].neg().shift(1).div(free)
		i := 0
		for i < len(x) && weights[i].v*k.v <= bounds[i].v || i < len(x) && weights[i].v == 0 {
			i++
		}
		if i == len(x) {
			return weights.with(duals{k}, dual.mul).with(capped, dual.add)
		}
		capped[i], weights[i] = bounds[i], dual{}
	}
}
