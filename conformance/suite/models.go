package suite

import (
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/corpus"
	"github.com/shoal-ml/shoal/internal/models"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/synthetic"
)

// minibatch records a new model of a size on some examples. It returns the scores
// of all their parts, and the loss.
type minibatch func(g *graph.Graph, params *graph.Params, hidden, examples int) (scores []graph.Expr, loss graph.Expr)

func minibatchOf[E any, M models.Model[E]](
	generate func(*corpus.Lexicon, int, uint64) []E,
	newModel func(*graph.Params, *corpus.Lexicon, int) M,
) minibatch {
	return func(g *graph.Graph, params *graph.Params, hidden, n int) (scores []graph.Expr, loss graph.Expr) {
		var lexicon corpus.Lexicon
		examples := generate(&lexicon, n, 1)
		lexicon.Freeze()
		m := newModel(params, &lexicon, hidden)
		var losses []graph.Expr
		for _, e := range examples {
			scores = append(scores, m.Scores(g, e)...)
			losses = append(losses, m.Loss(g, e))
		}
		return scores, graph.Sum(losses...)
	}
}

func tagger(config models.TaggerConfig) minibatch {
	return minibatchOf(synthetic.Sentences, func(p *graph.Params, l *corpus.Lexicon, hidden int) models.Model[corpus.Sentence] {
		sized := config
		sized.Hidden = hidden
		return models.NewTagger(p, l, sized)
	})
}

var minibatches = []struct {
	name   string
	record minibatch
}{
	{"tagger", tagger(models.TaggerConfig{})},
	{"chartagger", tagger(models.TaggerConfig{Chars: true})},
	{"tagger-plain", tagger(models.TaggerConfig{Plain: true})},
	{"crf", tagger(models.TaggerConfig{Layers: 1, CRF: true})},
	{"treelstm", minibatchOf(synthetic.Trees, models.NewTreeLSTM)},
	{"transformer", minibatchOf(synthetic.Trees, models.NewTransformer)},
	{"gnn", minibatchOf(synthetic.Sentences, models.NewGNN)},
}

// wholeModels compares the models of the examples with the reference, under every
// strategy and without each pass, and their gradients with finite differences.
func wholeModels(t *testing.T, open Opener) {
	dev, ref := open(t), unbatched(t)
	var settings []setting
	for _, strategy := range strategies {
		settings = append(settings, setting{dev: dev, strategy: strategy})
	}
	for pass := planning.Pass(1); pass < planning.AllPasses; pass <<= 1 {
		settings = append(settings, setting{dev: dev, strategy: batcher.Auto, off: pass})
	}
	for _, m := range minibatches {
		t.Run(m.name, func(t *testing.T) {
			want := m.record.run(t, ref)
			for _, s := range settings {
				m.record.run(t, s).compare(t, s, Tolerance, want)
			}
			checkGradient(t, m.name, setting{dev: dev, strategy: batcher.Auto}, func(g *graph.Graph, params *graph.Params) graph.Expr {
				_, loss := m.record(g, params, 4, 1)
				return loss
			})
		})
	}
}

func (record minibatch) run(t *testing.T, s setting) (o outcome) {
	const hidden, examples = 20, 9 // neither fills whole SIMD registers
	g, params := s.graph(), s.params()
	defer params.Close()
	defer g.Close()
	if s.strategy == batcher.Auto { // a warm graph has stencils
		others := s.params()
		defer others.Close()
		record(g, others, hidden, examples/2)
		must(t, g.Forward())
		g.Reset()
	}
	scores, loss := record(g, params, hidden, examples)
	o.add("loss", values(t, loss))
	must(t, g.Backward(loss))
	o.addGradients(t, params)
	for i, x := range scores {
		o.add(fmt.Sprint("scores ", i), values(t, x))
	}
	return o
}
