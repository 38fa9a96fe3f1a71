package train_test

import (
	"slices"
	"testing"

	classifier "github.com/shoal-ml/shoal/examples/classifier/model"
	gnn "github.com/shoal-ml/shoal/examples/gnn/model"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	tagger "github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/treebank"
)

func TestStepsFollowTheLongestExample(t *testing.T) {
	dev := exec.NewCPU(exec.Threads(1)) // with more, the buffers of its queue warm up when they please
	defer dev.Close()
	var lexicon corpus.Lexicon
	sentences, trees := synthetic.Sentences(&lexicon, 128, 1), synthetic.Trees(&lexicon, 128, 1)
	lexicon.Freeze()
	params := graph.NewParams(dev)
	words, labels := &lexicon.Words, &lexicon.Labels
	length := func(s treebank.Sentence) int { return len(s.Words) }
	size := func(t treebank.Tree) int { return len(slices.Collect(t.Nodes())) }
	crf := tagger.New(params, words, labels, tagger.Config{Hidden: 8, Layers: 1, CRF: true})
	t.Run("crf", func(t *testing.T) { checkBatching(t, dev, crf.Loss, sentences, length) })
	t.Run("gnn", func(t *testing.T) { checkBatching(t, dev, gnn.New(params, words, labels, 8).Loss, sentences, length) })
	t.Run("transformer", func(t *testing.T) { checkBatching(t, dev, classifier.New(params, words, labels, 8).Loss, trees, size) })
}

// checkBatching compares the steps of a whole minibatch with those of its longest
// example, and checks that it allocates nothing once warm.
func checkBatching[E any](t *testing.T, dev *exec.Device, loss func(*graph.Graph, E) graph.Expr, examples []E, length func(E) int) {
	g := graph.New(dev)
	var losses []graph.Expr
	steps := func(examples ...E) int {
		g.Reset()
		losses = losses[:0]
		for _, e := range examples {
			losses = append(losses, loss(g, e))
		}
		if err := g.Backward(graph.Sum(losses...)); err != nil {
			t.Fatal(err)
		}
		return g.Stats().Steps
	}
	longest := slices.MaxFunc(examples, func(a, b E) int { return length(a) - length(b) })
	// Sharing adds a few steps that sum gradients.
	if one, all := steps(longest), steps(examples...); all > one+4 {
		t.Errorf("%d examples take %d steps, and the longest takes %d", len(examples), all, one)
	}
	if allocs := testing.AllocsPerRun(10, func() { steps(examples...) }); allocs > 0 {
		t.Errorf("a warm step allocates %g times", allocs)
	}
}
