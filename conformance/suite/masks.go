package suite

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

var inf, nan = float32(math.Inf(1)), float32(math.NaN())

// masksAndExtremes has the cases in which masks, or values far from 1, trip up models.
func masksAndExtremes(t *testing.T, open Opener) {
	s := setting{dev: open(t), strategy: batcher.Auto}
	runScenarios(t, s.dev, []scenario{
		{"LogSumExp of a masked term", maskedLogSumExp},
		{"unread quotient", unreadQuotient},
		{"clamped root", clampedRoot},
		{"unread softmax", unreadSoftmax},
		{"NaN reaches the gradient", nanReachesTheGradient},
		{"SparsemaxLoss of a masked class", maskedSparsemaxLoss},
		{"activations of infinity", activationsOfInfinity},
		{"LayerNorm of a constant", layerNormOfAConstant},
		{"LayerNorm as in PyTorch", layerNormAsInPyTorch},
		{"normalized LSTM of zeros", normalizedLSTMOfZeros},
		{"Norm of huge and tiny values", extremeNorms},
		{"BinaryLogLoss of a wrong certainty", wrongCertainty},
		{"BinaryLogLoss of no probability", noProbability},
		{"no index", noIndex},
		{"Sample of large scores", sampleOfLargeScores},
		{"Gather at a bad index", gatherAtABadIndex},
		{"bounds that sum below 1", boundsBelowOne},
		{"singular matrices", singularMatrices},
		{"CRF with forbidden moves", crfWithForbiddenMoves},
		{"CRF with huge scores", crfWithHugeScores},
	})
	t.Run("Max of a long axis", func(t *testing.T) { maxOfALongAxis(t, s) })
}

func isNaN(v float32) bool { return math.IsNaN(float64(v)) }

func nonFinite(v float32) bool { return isNaN(v - v) }

func allNaN(t *testing.T, what string, got []float32) {
	t.Helper()
	if slices.ContainsFunc(got, func(v float32) bool { return !isNaN(v) }) {
		t.Errorf("%s: got %v, want NaN", what, got)
	}
}

// slope returns the gradient that a loss gives x.
func slope(t *testing.T, loss, x graph.Expr) []float32 {
	t.Helper()
	must(t, loss.Graph().Backward(loss))
	return gradient(t, x)
}

func maskedLogSumExp(t *testing.T, s setting) {
	g := s.graph()
	p := vector(g, 1, 2)
	loss := graph.LogSumExp(p.Add(vector(g, -inf, -inf)).LogSumExp(), p.Sum())
	near(t, "loss", values(t, loss), 3)
	near(t, "gradient", slope(t, loss, p), 1, 1)
}

func unreadQuotient(t *testing.T, s setting) {
	g := s.graph()
	x, y := vector(g, 1, 2), vector(g, 0, 4)
	exactly(t, "dividend", slope(t, x.Div(y).Pick(0, 1), x), 0, 0.25)
	exactly(t, "divisor", gradient(t, y), 0, -0.125)
}

func clampedRoot(t *testing.T, s setting) {
	g := s.graph()
	x := vector(g, 0, 0)
	exactly(t, "gradient", slope(t, graph.Max(x.SquaredNorm().Sqrt(), vector(g, 1e-10)), x), 0, 0)
}

func unreadSoftmax(t *testing.T, s setting) {
	for _, n := range []int{2, 300} {
		for _, softmax := range []func(graph.Expr, int) graph.Expr{graph.Expr.Softmax, graph.Expr.LogSoftmax} {
			g := s.graph()
			x := g.Constant(graph.Dims(n, 2), 1).Mul(vector(g, 1))
			masked := x.Add(g.Input(graph.Dims(1, 2), []float32{0, -inf}))
			grad := slope(t, softmax(masked, 0).Pick(1, 0).Pick(0, 0), x)
			exactly(t, "masked column", grad[n:], make([]float32, n)...)
			near(t, "other column", grad[:n], slope(t, softmax(x, 0).Pick(1, 0).Pick(0, 0), x)[:n]...)
		}
	}
}

// A loop that never reads its loss learns of a NaN only from the gradient.
func nanReachesTheGradient(t *testing.T, s setting) {
	for name, f := range map[string]func(graph.Expr) graph.Expr{
		"Log":   graph.Expr.Log,
		"Atanh": graph.Expr.Atanh,
		"Max":   func(x graph.Expr) graph.Expr { return graph.Max(x.Sqrt(), x) },
		"Min":   func(x graph.Expr) graph.Expr { return graph.Min(x.Sqrt(), x) },
		"ReLU":  func(x graph.Expr) graph.Expr { return x.Sqrt().ReLU() },
		"Norm":  func(x graph.Expr) graph.Expr { return x.Sqrt().Norm() },
	} {
		x := vector(s.graph(), -2)
		allNaN(t, name, values(t, f(x)))
		if grad := slope(t, f(x), x); !nonFinite(grad[0]) {
			t.Errorf("%s: the loss is NaN, and the gradient %v", name, grad)
		}
	}
}

func maskedSparsemaxLoss(t *testing.T, s setting) {
	x := vector(s.graph(), 0.5, -inf, 0)
	loss := x.SparsemaxLoss(0)
	near(t, "loss", values(t, loss), 0.0625)
	near(t, "gradient", slope(t, loss, x), -0.25, 0, 0.25)
}

func activationsOfInfinity(t *testing.T, s setting) {
	x := vector(s.graph(), -inf, inf)
	exactly(t, "GELU", values(t, x.GELU()), 0, inf)
	exactly(t, "its gradient", slope(t, x.GELU().Sum(), x), 0, 1)
	exactly(t, "SiLU", values(t, x.SiLU(1)), 0, inf)
	exactly(t, "its gradient", slope(t, x.SiLU(1).Sum(), x), 0, 1)
	exactly(t, "Softsign", values(t, x.Softsign()), -1, 1)
	exactly(t, "its gradient", slope(t, x.Softsign().Sum(), x), 0, 0)
}

func layerNormOfAConstant(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	for _, n := range []int{768, 1, 3, 70_001} {
		norm := nn.NewLayerNorm(params, n)
		for _, v := range []float32{0.7, -1e9 / 3, 3e38, 1e-40} {
			what, x := fmt.Sprintf("%d times %g", n, v), g.Constant(graph.Dims(n), v)
			exactly(t, what, values(t, norm.Apply(x)), make([]float32, n)...)
			exactly(t, what+": Std", values(t, x.Std()), 0)
		}
	}
	x := g.Constant(graph.Dims(7, 2, 11), 0.7)
	exactly(t, "two separate axes", values(t, x.LayerNorm(vector(g, 5), vector(g, 2), 0, 2)), slices.Repeat([]float32{2}, 7*2*11)...)
}

func layerNormAsInPyTorch(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	norm, blunt := nn.NewLayerNorm(params, 2), nn.NewLayerNorm(params, 2, nn.Epsilon(3e-6))
	x := vector(g, 0.001, -0.001)
	near(t, "layer", values(t, norm.Apply(x)), 0.30151, -0.30151)
	near(t, "method", values(t, x.LayerNorm(vector(g, 1), vector(g, 0))), 0.30151, -0.30151)
	near(t, "another epsilon", values(t, blunt.Apply(x)), 0.5, -0.5)
}

func normalizedLSTMOfZeros(t *testing.T, s setting) {
	const n = 8
	g, params := s.graph(), s.params()
	lstm := nn.NewLSTM(params, n, n, nn.Normalized())
	var state nn.State
	for range 50 {
		state = lstm.Step(state, g.Constant(graph.Dims(n), 0))
	}
	state = lstm.Step(state, vector(g, scattered(rand.New(rand.NewPCG(1, 2)), n)...))
	must(t, g.Backward(state.H.NegLogSoftmax(0)))
	for _, p := range params.All() {
		if slices.ContainsFunc(gradient(t, p), nonFinite) {
			t.Errorf("the gradient of %s is not finite", p.Name())
		}
	}
	adam := optim.NewAdam(params, 0.001)
	must(t, errors.Join(adam.Step(), adam.Close()))
}

func extremeNorms(t *testing.T, s setting) {
	for _, unit := range []float32{1e20, 1e-25, 1e37} {
		g := s.graph()
		what, x := fmt.Sprint("in units of ", unit), vector(g, 3*unit, 4*unit)
		near(t, what, []float32{scalar(t, x.Norm()) / unit, scalar(t, x.Std()) / unit}, 5, 0.5)
		near(t, what+": gradient", slope(t, x.Norm(), x), 0.6, 0.8)
		near(t, what+": WeightNorm", values(t, x.WeightNorm(vector(g, 10))), 6, 8)
	}
}

func maxOfALongAxis(t *testing.T, s setting) {
	const n = 1<<24 + 3
	g := s.graph(graph.Inference())
	defer g.Close()
	long := graph.Concat(0, g.Constant(graph.Dims(n-2), -1), vector(g, 7, 2), vector(g, 5), g.Constant(graph.Dims(n-1), 1))
	exactly(t, "columns", values(t, long.Reshape(graph.Dims(n, 2)).Max(0)), 7, 5)
	exactly(t, "vector", values(t, long.Max()), 7)
}

func wrongCertainty(t *testing.T, s setting) {
	g := s.graph()
	x := vector(g, 0, 1, 0, 1)
	near(t, "gradient", slope(t, x.BinaryLogLoss(vector(g, 1, 0, 0, 1)).Scale(64), x), -64e12, 64e12, 64, -64)
}

func noProbability(t *testing.T, s setting) {
	g := s.graph()
	for _, c := range [][2]float32{{2.5, 1}, {-0.5, 0}, {0.5, 2}, {0.5, -1}} {
		x := vector(g, c[0])
		loss := x.BinaryLogLoss(vector(g, c[1]))
		allNaN(t, fmt.Sprint("loss of ", c), values(t, loss))
		allNaN(t, fmt.Sprint("gradient of ", c), slope(t, loss, x))
	}
}

func noIndex(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	crf, tree := nn.NewCRF(params, 2), nn.NewClassFactoredSoftmax(params, 2, []int{0, 0, 1, 1})
	for _, data := range [][]float32{{nan, nan}, {1, nan}, {-inf, -inf}} {
		x, fine := vector(g, data...), vector(g, 1, 2)
		for name, indices := range map[string]graph.Expr{
			"Argmax": x.Argmax(0), "Sample": x.Sample(0), "TopK": x.TopK(0, 2), "Hardmax": x.Hardmax(0),
			"Decode": crf.Decode([]graph.Expr{fine, x, fine}),
		} {
			allNaN(t, fmt.Sprint(name, data), values(t, indices))
			_, err := indices.Ints()
			fails(t, err, graph.ErrNotFinite, "no index")
		}
		_, err := tree.Sample(x)
		fails(t, err, graph.ErrNotFinite, "no index")
	}
	exactly(t, "TopK with some masked", values(t, vector(g, -inf, 1).TopK(0, 2)), 1, 0)
}

func sampleOfLargeScores(t *testing.T, s setting) {
	const draws = 1000
	mean := scalar(t, s.graph().Constant(graph.Dims(2, draws), -1e9).Sample(0).Mean())
	if mean < 0.4 || mean > 0.6 {
		t.Errorf("the second of two equal classes is drawn with probability %g", mean)
	}
}

func gatherAtABadIndex(t *testing.T, s setting) {
	for _, index := range []float32{3, -1, 0.5, -0.5, inf, nan} {
		g := s.graph()
		what, x := fmt.Sprint("index ", index), vector(g, 4, 5, 6)
		y := x.Gather(0, vector(g, index, 2))
		allNaN(t, what, values(t, y)[:1])
		exactly(t, what+", unread", slope(t, y.Pick(0, 1), x), 0, 0, 1)
		if grad := slope(t, y.Sum(), x); !slices.ContainsFunc(grad, isNaN) {
			t.Errorf("%s: the gradient is %v", what, grad)
		}
	}
}

func boundsBelowOne(t *testing.T, s setting) {
	g := s.graph()
	allNaN(t, "too low", values(t, vector(g, 1, 2).ConstrainedSoftmax(vector(g, 0.25, 0.5))))
	allNaN(t, "masked", values(t, vector(g, 1, -inf).ConstrainedSoftmax(vector(g, 0.5, 1))))
	near(t, "just enough", values(t, vector(g, 1, 2, 3, 4).ConstrainedSoftmax(vector(g, 0.7, 0.1, 0.2, -1e-8))), 0.7, 0.1, 0.2, 0)
}

// Each matrix is a product of thinner ones, in whole numbers. Rounding hides the zero
// pivot of most.
func singularMatrices(t *testing.T, s setting) {
	g, random := s.graph(), rand.New(rand.NewPCG(1, 2))
	var inverses, logDets []graph.Expr
	for i := range 40 {
		n := 3 + i%5
		data := make([]float32, n*n)
		for range n - 1 {
			column, row := random.Perm(20), random.Perm(20)
			for e := range data {
				data[e] += float32((column[e%n] - 9) * (row[e/n] - 9))
			}
		}
		x := g.Input(graph.Dims(n, n), data)
		inverses, logDets = append(inverses, x.Inverse().Sum()), append(logDets, x.LogDet())
	}
	allNaN(t, "Inverse", values(t, graph.Concat(0, inverses...)))
	if got := values(t, graph.Concat(0, logDets...)); slices.ContainsFunc(got, func(v float32) bool { return v > -inf }) {
		t.Errorf("LogDet: got %v", got)
	}
	near(t, "badly scaled", values(t, g.Input(graph.Dims(2, 2), []float32{1e-10, 0, 1, 1e10}).Inverse()), 1e10, 0, -1, 1e-10)
}

func crfWithForbiddenMoves(t *testing.T, s setting) {
	params := s.params()
	crf := nn.NewCRF(params, 3)
	weights := scramble(t, params, rand.New(rand.NewPCG(1, 2)))
	// Tag 2 follows only tag 1, which cannot start: no path reaches it at position 1.
	weights["transitions"][6], weights["transitions"][8], weights["start"][1] = -inf, -inf, -inf
	for _, p := range params.All() {
		must(t, p.SetValues(weights[p.Name()]))
	}
	data, tags := []float32{1, 2, 3, 0, 1, 5, 2, 0, 4}, []int{0, 1, 2}
	want := enumeratePaths(weights, data, tags)
	for _, options := range [][]graph.Option{nil, {graph.Debug()}} {
		g := s.graph(options...)
		all := g.Input(graph.Dims(3, 3), data)
		scores := []graph.Expr{all.Pick(1, 0), all.Pick(1, 1), all.Pick(1, 2)}
		loss := crf.Loss(scores, tags)
		near(t, "loss", values(t, loss), want.loss)
		near(t, "gradient", slope(t, loss, all), want.gradient...)
		exactly(t, "best path", values(t, crf.Decode(scores)), want.best...)
	}
}

func crfWithHugeScores(t *testing.T, s setting) {
	params := s.params()
	crf := nn.NewCRF(params, 2)
	g := s.graph()
	huge := vector(g, -1e9, -1e9)
	exactly(t, "path", values(t, crf.Decode([]graph.Expr{huge, vector(g, 0, 3), vector(g, 0, 3)})), 0, 1, 1)

	// A number that is added to all scores of a position changes nothing.
	scramble(t, params, rand.New(rand.NewPCG(3, 4)))
	g = s.graph()
	results := func(level float32) []float32 {
		flat := vector(g, level, level)
		scores := []graph.Expr{flat, vector(g, 0, 0.125), flat, flat}
		return values(t, graph.Concat(0, crf.Loss(scores, []int{0, 1, 1, 0}), crf.Decode(scores)))
	}
	near(t, "loss and path", results(-1e9), results(0)...)
}
