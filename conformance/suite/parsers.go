package suite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/corpus"
	"github.com/shoal-ml/shoal/internal/models"
	"github.com/shoal-ml/shoal/internal/synthetic"
)

// parsers compares 64 parsers inside Each with each of them alone and unbatched.
func parsers(t *testing.T, open Opener) {
	var lexicon corpus.Lexicon
	sentences := synthetic.Sentences(&lexicon, 64, 1)
	lexicon.Freeze()
	longest := 2 * len(slices.MaxFunc(sentences, func(a, b corpus.Sentence) int { return len(a) - len(b) }))
	config := models.ParserConfig{Hidden: 10, Layers: 1}

	ref, alone := unbatched(t), make([]models.Derivation, len(sentences))
	g, params := ref.graph(), ref.params()
	parser := models.NewParser(params, &lexicon, config)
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
		parser := models.NewParser(params, &lexicon, config)
		each := func(example func(i int) error) {
			g.Reset()
			before := s.dev.Stats()
			must(t, g.Each(t.Context(), len(sentences), func(_ *graph.Graph, i int) error { return example(i) }))
			after := s.dev.Stats()
			if flushes, waits := g.Stats().Flushes, after.Waits-before.Waits; flushes != longest || waits != int64(longest) {
				t.Errorf("%v: %d transitions took %d flushes and %d waits", s, longest, flushes, waits)
			}
		}

		together, losses := make([]models.Derivation, len(sentences)), make([]graph.Expr, len(sentences))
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
