package suite

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// wordPaths has a word at the root, a cluster with a word and a cluster in it, a
// word alone in a chain of clusters, and a cluster wide enough for a map of its own.
var wordPaths = append([][]int{{7, 1}, {}, {7}, {-2, 0, 0}, {7, 1}, {7, 1}}, slices.Repeat([][]int{{3, 3}}, 16)...)

func hierarchicalSoftmax(t *testing.T, open Opener) {
	s := setting{dev: open(t), strategy: batcher.Auto}
	runScenarios(t, s.dev, []scenario{{"formula", hierarchyFormula}})
	t.Run("samples", func(t *testing.T) { hierarchySamples(t, s) })
	network{"hierarchical softmax", func(p *graph.Params) func([]graph.Expr) graph.Expr {
		softmax := nn.NewHierarchicalSoftmax(p, networkSize, wordPaths)
		return func(xs []graph.Expr) graph.Expr {
			terms := []graph.Expr{softmax.LogProbs(xs[0]).Mean().Neg()}
			for i, x := range xs {
				terms = append(terms, softmax.Loss(x, 2*i%len(wordPaths)))
			}
			return asScores(graph.Mean(terms...))
		}
	}}.check(t, s, unbatched(t))
}

func hierarchyFormula(t *testing.T, s setting) {
	const in = 3
	g, params, random := s.graph(), s.params(), rand.New(rand.NewPCG(1, 3))
	softmax := nn.NewHierarchicalSoftmax(params, in, wordPaths)
	w, x := scramble(t, params, random), scattered(random, in)
	// choice returns the softmax of n scores, the weight of whose input k is given.
	choice := func(n int, bias []float32, weight func(i, k int) float32) []float64 {
		p, total := make([]float64, n), 0.0
		for i := range p {
			score := float64(bias[i])
			for k, v := range x {
				score += float64(weight(i, k)) * float64(v)
			}
			p[i], total = math.Exp(score), total+math.Exp(score)
		}
		for i := range p {
			p[i] /= total
		}
		return p
	}
	narrow := func(row, n int) []float64 {
		return choice(n, w["b"][row:], func(i, k int) float32 { return w["w"][(row+i)*in+k] })
	}
	root, seven, sevenOne := narrow(0, 4), narrow(4, 2), narrow(6, 3)
	deep := root[0] * seven[0]
	probs := []float64{deep * sevenOne[0], root[1], root[0] * seven[1], root[2], deep * sevenOne[1], deep * sevenOne[2]}
	for _, p := range choice(16, w["fork/b"], func(i, k int) float32 { return w["fork/w"][i+16*k] }) {
		probs = append(probs, root[3]*p)
	}

	var losses []graph.Expr
	var want []float32
	for word, p := range probs {
		losses, want = append(losses, softmax.Loss(vector(g, x...), word)), append(want, float32(math.Log(p)))
	}
	logProbs := softmax.LogProbs(vector(g, x...))
	near(t, "LogProbs", values(t, logProbs), want...)
	near(t, "negated losses", values(t, graph.Concat(0, losses...).Neg()), want...)
	near(t, "total probability", values(t, logProbs.Exp().Sum()), 1)
}

func hierarchySamples(t *testing.T, s setting) {
	const draws = 400
	g, params := s.graph(), s.params()
	softmax := nn.NewClassFactoredSoftmax(params, 1, []int{5, 0, 5, 9, 0})
	setWeights(t, params, map[string][]float32{"w": {1, 0, -1, -1, 1, 1, 0}, "b": make([]float32, 7)})
	x, counts := vector(g, 1), make([]float64, 5)
	for range draws {
		word, err := softmax.Sample(x)
		must(t, err)
		counts[word]++
	}
	for word, p := range widened(values(t, softmax.LogProbs(x).Exp())) {
		if math.Abs(counts[word]-draws*p) > 4*math.Sqrt(draws*p*(1-p)) {
			t.Errorf("word %d has probability %.3f, and was drawn %g times of %d", word, p, counts[word], draws)
		}
	}
}
