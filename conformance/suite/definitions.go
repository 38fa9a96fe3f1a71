package suite

import (
	"maps"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

// definitions has a row for each op of the list that has operands, by its name.
var definitions = func() map[string]definition {
	all := map[string]definition{}
	for _, some := range []map[string]definition{
		elementwiseDefinitions, comparisonDefinitions, arrangingDefinitions, axisDefinitions, attentionDefinitions,
		lossDefinitions, productDefinitions,
	} {
		maps.Copy(all, some)
	}
	return all
}()

type expr = graph.Expr

func ofOne(apply func(expr) expr, want func(duals) duals) definition {
	return definition{operands: 1, apply: func(x, _ expr) expr { return apply(x) }, want: func(x, _ duals) duals { return want(x) }}
}

func ofTwo(apply func(x, y expr) expr, want func(x, y duals) duals) definition {
	return definition{operands: 2, apply: apply, want: want}
}

func ofEach(apply func(expr) expr, want func(dual) dual) definition {
	return ofOne(apply, func(x duals) duals { return x.each(want) })
}

func ofPairs(apply func(x, y expr) expr, want func(x, y dual) dual) definition {
	return ofTwo(apply, func(x, y duals) duals { return x.with(y, want) })
}

func ofFunction(apply func(expr) expr, f, slope func(float64) float64) definition {
	return ofEach(apply, func(x dual) dual { return x.to(f(x.v), slope(x.v)) })
}

func ofStaircase(apply func(expr) expr, f func(float64) float64) definition {
	return ofEach(apply, func(x dual) dual { return fixed(f(x.v)) }).allowing(constant)
}

// picking is for an op that gives some elements of its operands, laid end to end.
func picking(apply func(x, y expr) expr, places ...int) definition {
	d := ofTwo(apply, func(x, y duals) duals { return slices.Concat(x, y).at(places...) })
	d.operands = 1 + slices.Max(places)/extremeSize
	return d
}

func square(x expr) expr { return x.Reshape(graph.Dims(2, 2)) }
