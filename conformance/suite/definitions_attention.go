package suite

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

// Here a query, a key and a value are mostly one number each, and the operand holds four.
var attentionDefinitions = map[string]definition{
	"Attend": ofWeights(func(x, w expr) expr {
		return graph.Attend(square(x), w, w, graph.Attention{Scale: 0.5})
	}, func(x, w duals) (y duals) {
		for query := range slices.Chunk(x, 2) {
			scores := slices.Concat(query.dot(w[:2]), query.dot(w[2:])).with(duals{fixed(0.5)}, dual.mul)
			y = slices.Concat(y, mixture(scores, w.at(0, 2)), mixture(scores, w.at(1, 3)))
		}
		return y
	}),
	"Attend/causal":        ofKeys(graph.Attention{Causal: true}, []int{0}, []int{0, 1}, []int{0, 1, 2}, []int{0, 1, 2, 3}),
	"Attend/fewer queries": ofKeys(graph.Attention{Causal: true, Window: 3}, []int{0, 1, 2}, []int{1, 2, 3}),
	"Attend/window":        ofKeys(graph.Attention{Window: 2}, []int{0, 1}, []int{0, 1, 2}, []int{1, 2, 3}, []int{2, 3}),
	"Attend/bias": ofOne(func(x expr) expr {
		g := x.Graph()
		return graph.Attend(vector(g, 0), g.Constant(graph.Dims(1, 4), 1), asRow(vector(g, extremeOperands[0][:]...)), graph.Attention{Bias: x})
	}, func(x duals) duals { return mixture(x, duals{fixed(0.25), fixed(-1.5), fixed(2), fixed(0.75)}) }),
	"Attend/key heads": ofWeights(func(x, w expr) expr {
		return graph.Attend(x, w, w, graph.Attention{Heads: 4, KeyHeads: 2})
	}, func(x, w duals) (y duals) {
		for head, query := range x {
			keys := w.at(head/2, head/2+2)
			y = append(y, attend(query, keys, keys)...)
		}
		return y
	}),
	// Its draws have no reference, so this takes the end of its range.
	"Attend/dropout": ofEach(func(x expr) expr { return graph.Attend(x, x, x, graph.Attention{Dropout: 1}) }, dropped),
	"Attend/minibatch": ofWeights(func(x, w expr) expr { // only the values have one
		return graph.Attend(vector(x.Graph(), 1), asRow(w), asRow(x), graph.Attention{})
	}, func(x, w duals) duals { return attend(fixed(1), w, x) }),
	"Attend/slices": ofWeights(func(x, w expr) expr {
		return graph.Attend(w.Slice(0, 1, 2), square(x).Slice(0, 0, 1), w.Slice(0, 0, 1), graph.Attention{})
	}, func(x, w duals) duals {
		return slices.Concat(attend(w[1], x.at(0, 2), w.at(0, 2)), attend(w[3], x.at(0, 2), w.at(0, 2)))
	}),
	"Attend/transposes": ofWeights(func(x, w expr) expr {
		return graph.Attend(w.Pick(1, 0), w.Transpose(), square(x).Transpose(), graph.Attention{Heads: 2})
	}, func(x, w duals) duals { return slices.Concat(attend(w[0], w[:2], x[:2]), attend(w[1], w[2:], x[2:])) }),
	"Attend/one operand": ofOne(func(x expr) expr {
		x = asRow(x.Tanh())
		return graph.Attend(x, x, x, graph.Attention{})
	}, func(x duals) duals {
		x = x.each(dual.tanh)
		return x.each(func(query dual) dual { return attend(query, x, x)[0] })
	}).allowing(multiplies),
	"Rotary": ofOne(func(x expr) expr { return x.Rotary(1, 3, 100) }, func(x duals) duals {
		return transpose(slices.Concat(turned(x[0], x[2], 3), turned(x[1], x[3], 0.3)))
	}).allowing(sums),
}

func asRow(x expr) expr { return x.Reshape(graph.Dims(1, extremeSize)) }

// ofKeys is for a mask, given the keys that each query sees.
func ofKeys(a graph.Attention, seen ...[]int) definition {
	return ofWeights(func(x, w expr) expr {
		return graph.Attend(asRow(w).Slice(1, 0, len(seen)), asRow(x), asRow(w), a)
	}, func(x, w duals) (y duals) {
		for j, keys := range seen {
			y = append(y, attend(w[j], x.at(keys...), w.at(keys...))...)
		}
		return y
	})
}

func attend(query dual, keys, values duals) duals {
	return mixture(keys.with(duals{query}, dual.mul), values)
}

func mixture(scores, values duals) duals { return logSoftmax(scores).each(dual.exp).dot(values) }

func turned(x, y dual, angle float64) duals {
	sin, cos := math.Sincos(angle)
	return duals{x.scale(cos).sub(y.scale(sin)), x.scale(sin).add(y.scale(cos))}
}
