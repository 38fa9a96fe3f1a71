package suite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/optim"
)

// descend takes a step in which every element of every parameter has one gradient.
func descend(t *testing.T, g *graph.Graph, params *graph.Params, opt *optim.Optimizer, gradient float32) {
	t.Helper()
	g.Reset()
	var sums []graph.Expr
	for _, p := range params.All() {
		sums = append(sums, g.Param(p).Sum())
	}
	must(t, g.Backward(graph.Sum(sums...).Scale(gradient)))
	must(t, opt.Step())
}

// ownSteps has Adam's first step, which is as long as the rate, come late for some parameters.
func ownSteps(t *testing.T, s setting) {
	start := func() (*graph.Params, *graph.Param, *optim.Optimizer) {
		params := s.params()
		params.Add("early", graph.Dims(2), graph.Constant(0))
		thawed := params.Add("thawed", graph.Dims(2), graph.Constant(0))
		thawed.SetFrozen(true)
		return params, thawed, optim.NewAdam(params, 0.01)
	}
	g := s.graph()
	params, thawed, opt := start()
	for range 300 {
		descend(t, g, params, opt, 1)
	}
	file := written(t, params, checkpoint.Optimizer(opt))
	for range 2 {
		thawed.SetFrozen(false)
		added := params.Add("added", graph.Dims(2), graph.Constant(0))
		descend(t, g, params, opt, 1)
		near(t, "after its first step", slices.Concat(values(t, thawed), values(t, added)), -0.01, -0.01, -0.01, -0.01)

		params, thawed, opt = start()
		must(t, load(t, file, params, checkpoint.Optimizer(opt)))
	}
}

func lateGradients(t *testing.T, s setting) {
	params, g := s.params(), s.graph()
	used := params.Sub("used")
	used.Add("w", graph.Dims(1), graph.Constant(0))
	dense, table := params.Add("dense", graph.Dims(1), graph.Constant(0)), params.AddTable("table", 1, graph.Dims(1), graph.Constant(0))
	opt := optim.NewAdam(params, 0.01)
	for range 300 {
		descend(t, g, used, opt, 1)
	}
	descend(t, g, params, opt, 1)
	near(t, "after the first gradient", slices.Concat(values(t, dense), values(t, table)), -0.01, -0.01)
}

// infiniteWeights has a weight that rules a class out.
func infiniteWeights(t *testing.T, s setting) {
	never := float32(math.Inf(-1))
	params, g := s.params(), s.graph()
	w := params.Add("w", graph.Dims(3), graph.FromValues([]float32{0, 1, never}))
	opt := optim.NewAdamW(params, 0.1, 0.1, optim.WeightDecay(0.01), optim.ExponentialAverage(0.9))
	for range 3 {
		g.Reset()
		must(t, errors.Join(g.Backward(g.Param(w).NegLogSoftmax(0)), opt.Step(), opt.Wait()))
	}
	exactly(t, "the weight", values(t, w)[2:], never)
	must(t, opt.UseAverages(true))
	exactly(t, "its average", values(t, w)[2:], never)
}

func extremeClipping(t *testing.T, s setting) {
	for _, c := range []struct{ unit, threshold float32 }{{1, 1}, {1e19, 1}, {8e37, 1}, {8e37, 1e-20}, {1e-25, 1e-30}} {
		params, g := s.params(), s.graph()
		a, b := params.Add("a", graph.Dims(1), graph.Constant(0)), params.Add("b", graph.Dims(5000), graph.Constant(0))
		opt := optim.NewSGD(params, 1/c.threshold, optim.Clip(c.threshold))
		must(t, g.Backward(g.Param(a).Scale(3*c.unit).Add(g.Param(b).Pick(0, 4999).Scale(4*c.unit))))
		must(t, opt.Step())
		must(t, opt.Wait())
		near(t, fmt.Sprint(c), []float32{values(t, a)[0], values(t, b)[4999]}, -0.6, -0.8)
	}
}

func valuesUnderAverages(t *testing.T, s setting) {
	params, g := s.params(), s.graph()
	w := params.Add("w", graph.Dims(1), graph.Constant(10))
	file, opt := written(t, params), optim.NewSGD(params, 1, optim.CumulativeAverage())
	descend(t, g, params, opt, 1)
	descend(t, g, params, opt, 1)
	must(t, opt.UseAverages(true))
	fails(t, load(t, file, params), graph.ErrArgument, "averages are in use")
	fails(t, w.SetValues([]float32{1}), graph.ErrArgument, "averages are in use")
	exactly(t, "the average", values(t, w), 8.5)
	must(t, opt.UseAverages(false))
	exactly(t, "the weight", values(t, w), 8)

	must(t, load(t, file, params))
	descend(t, g, params, opt, 4)
	descend(t, g, params, opt, 4)
	must(t, opt.UseAverages(true))
	must(t, opt.Close())
	exactly(t, "the average since the load", values(t, w), 4)
	must(t, w.SetValues([]float32{1}))
}
