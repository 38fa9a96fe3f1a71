package graph_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/graph"
)

func firstValues(t *testing.T, p *graph.Param) []float32 {
	t.Helper()
	v, err := p.Values()
	must(t, err)
	return v
}

func TestInitialDistributions(t *testing.T) {
	const uniform, normal = 1.8, 3 // their kurtosis
	params := graph.NewParams(newDevice(t), graph.Seed(1))
	add := func(init graph.Init, dims ...int) *graph.Param { return params.Add("w", graph.Dims(dims...), init) }
	for name, c := range map[string]struct {
		param                    *graph.Param
		mean, variance, kurtosis float64
	}{
		"uniform":       {add(graph.Uniform(1, 4), 40000), 2.5, 0.75, uniform},
		"normal":        {add(graph.Normal(-2, 3), 40000), -2, 9, normal},
		"Glorot":        {add(graph.Glorot(), 100, 400), 0, 2.0 / 500, uniform},
		"Glorot, gain":  {add(graph.Glorot().Gain(4), 100, 400), 0, 32.0 / 500, uniform},
		"Glorot filter": {add(graph.Glorot(), 5, 4, 20, 100), 0, 2.0 / (20 * 120), uniform},
		"Glorot table":  {params.AddTable("t", 4000, graph.Dims(10), graph.Glorot()), 0, 1.0 / 10, uniform},
		"He":            {add(graph.He(), 100, 400), 0, 2.0 / 400, normal},
		"He filter":     {add(graph.He(), 5, 4, 20, 100), 0, 2.0 / 400, normal},
		"He table":      {params.AddTable("t", 4000, graph.Dims(10), graph.He()), 0, 2.0 / 10, normal},
	} {
		data := firstValues(t, c.param)
		var moments [5]float64 // of the values, standardised as they should be
		for _, v := range data {
			for r := range moments {
				moments[r] += math.Pow((float64(v)-c.mean)/math.Sqrt(c.variance), float64(r)) / float64(len(data))
			}
		}
		// Each bound is four standard errors of 40,000 normal draws.
		if !(math.Abs(moments[1]) < 0.02 && math.Abs(moments[2]-1) < 0.029 && math.Abs(moments[4]-c.kurtosis) < 0.2) {
			t.Errorf("%s: the standardised moments are %.3f, want 1, 0, 1, 0 and %g", name, moments, c.kurtosis)
		}
	}
}

func TestExactInitialValues(t *testing.T) {
	params := graph.NewParams(newDevice(t))
	for i, c := range []struct {
		param *graph.Param
		want  []float32
	}{
		{params.Add("w", graph.Dims(2), graph.Init{}.Gain(2)), []float32{0, 0}},
		{params.Add("w", graph.Dims(2), graph.Constant(3)), []float32{3, 3}},
		{params.Add("w", graph.Dims(2), graph.Normal(3, 0)), []float32{3, 3}},
		{params.Add("w", graph.Dims(2), graph.FromValues([]float32{1, 2}).Gain(-2)), []float32{-2, -4}},
		{params.Add("w", graph.Dims(2, 3), graph.Identity()), []float32{1, 0, 0, 1, 0, 0}},
		{params.Add("w", graph.Dims(3, 2), graph.Identity().Gain(5)), []float32{5, 0, 0, 0, 5, 0}},
		{params.AddTable("t", 2, graph.Dims(2, 2), graph.Identity()), []float32{1, 0, 0, 1, 1, 0, 0, 1}},
	} {
		if got := firstValues(t, c.param); !slices.Equal(got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, got, c.want)
		}
	}
}

func TestOrthogonal(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev), graph.NewParams(dev)
	for _, dims := range [][]int{{40, 40}, {7, 3}, {3, 7}, {1, 5}} {
		table, n := params.AddTable("t", 2, graph.Dims(dims...), graph.Orthogonal()), slices.Min(dims)
		if data := firstValues(t, table); slices.Equal(data[:len(data)/2], data[len(data)/2:]) {
			t.Errorf("%v: the rows of a table are equal", dims)
		}
		m := g.Lookup(table, 1)
		if dims[0] < dims[1] {
			m = m.Transpose()
		}
		products, err := m.Transpose().MatMul(m).Values()
		must(t, err)
		for i, want := range firstValues(t, params.Add("identity", graph.Dims(n, n), graph.Identity())) {
			if !(math.Abs(float64(products[i]-want)) < 1e-5) {
				t.Fatalf("%v: vectors %d and %d have the product %g", dims, i%n, i/n, products[i])
			}
		}
	}

	// A factorisation that fixes the signs would favour some matrices.
	var sums [4]float32
	for i, v := range firstValues(t, params.AddTable("t", 2500, graph.Dims(2, 2), graph.Orthogonal())) {
		sums[i%4] += v
	}
	if limit := float32(4 * math.Sqrt(2500*0.5)); max(slices.Max(sums[:]), -slices.Min(sums[:])) > limit {
		t.Errorf("2,500 matrices sum to %v", sums)
	}
}

func TestBadInitialisers(t *testing.T) {
	dev := newDevice(t)
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, c := range []struct {
		init  graph.Init
		kind  error
		words string
	}{
		{graph.Uniform(1, 0), graph.ErrArgument, "no uniform distribution from 1 to 0"},
		{graph.Normal(0, -1), graph.ErrArgument, "standard deviation -1"},
		{graph.Normal(0, inf), graph.ErrArgument, "standard deviation +Inf"},
		{graph.Normal(nan, 1), graph.ErrArgument, "mean NaN"},
		{graph.Glorot().Gain(nan), graph.ErrArgument, "the gain is NaN"},
		{graph.Identity(), graph.ErrShape, "shape [3] is not a matrix"},
		{graph.Orthogonal().Gain(2), graph.ErrShape, "shape [3] is not a matrix"},
		{graph.FromValues([]float32{1}), graph.ErrShape, "1 values for 3 elements"},
	} {
		params := graph.NewParams(dev)
		params.Add("w", graph.Dims(3), c.init)
		if err := params.Err(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("got %v, want %q", err, c.words)
		}
	}
}
