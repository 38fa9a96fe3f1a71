package suite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/conformance/treebanktest"
	"github.com/shoal-ml/shoal/examples/parser/model"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/treebank"
)

// parsers compares 64 parsers inside Each with each of them alone and unbatched.
func parsers(t *testing.T, open Opener) {
	corpus := treebanktest.Sentences(64)
	sentences := corpus.Examples
	longest := 2 * len(slices.MaxFunc(sentences, func(a, b treebank.Sentence) int { return len(a.Words) - len(b.Words) }).Words)
	config := model.Config{Hidden: 10, Layers: 1}

	ref, alone := unbatched(t), make([]model.Derivation, len(sentences))
	g, params := ref.graph(), ref.params()
	parser := model.New(params, corpus.Words, config)
	for i, sentence := range sentences {
		g.Reset()
		var err error
		alone[i], err = parser.Parse(g, sentence)
		must(t, err)
		must(t, g.Backward(parser.Loss(g, sentence)))
	}
	var want outcome
	want.addGradients(t, params)

	for _, strategy := range []batcher.Strategy{batcher.Depth, batcher.Agenda, batcher.Auto} {
		s := setting{dev: open(t), strategy: strategy}
		g, params := s.graph(), s.params()
		parser := model.New(params, corpus.Words, config)
		each := func(example func(i int) error) {
			g.Reset()
			before := s.dev.Stats()
			must(t, g.Each(t.Context(), len(sentences), func(_ *graph.Graph, i int) error { return example(i) }))
			after := s.dev.Stats()
			if flushes, waits := g.Stats().Flushes, after.Waits-before.Waits; flushes != longest || waits != int64(longest) {
				t.Errorf("%v: %d transitions took %d flushes and %d waits", s, longest, flushes, waits)
			}
		}

		together, losses := make([]model.Derivation, len(sentences)), make([]graph.Expr, len(sentences))
		each(func(i int) (err error) { together[i], err = parser.Parse(g, sentences[i]); return err })
		for i, d := range together {
			if !slices.Equal(d.Transitions, alone[i].Transitions) {
				t.Fatalf("%v: sentence %d takes %v, and alone %v", s, i, d.Transitions, alone[i].Transitions)
			}
			near(t, fmt.Sprint(s, ": the score of sentence ", i), []float32{d.Score}, alone[i].Score)
		}
		each(func(i int) error { losses[i] = parser.Loss(g, sentences[i]); return nil })
		must(t, g.Backward(graph.Sum(losses...)))
		var got outcome
		got.addGradients(t, params)
		got.compare(t, s, Tolerance, want)
	}
}
