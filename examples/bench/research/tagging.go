package research

import (
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// tagging is the two ends of a tagger: the words' embeddings, and a softmax over the tags.
type tagging struct {
	words, tags *nn.Vocab
	embeddings  *graph.Param
	out         *nn.Linear
	size        int

	losses []graph.Expr
}

// newTagging embeds words in n elements, and predicts tags from vectors of as many.
func newTagging(p *graph.Params, words, tags *nn.Vocab, n int) tagging {
	return tagging{
		words: words, tags: tags, size: n,
		embeddings: newTable(p, "words", words.Len()+1, n),
		out:        nn.NewLinear(p.Sub("out"), n, tags.Len()),
	}
}

func newTable(p *graph.Params, name string, rows, n int) *graph.Param {
	return p.AddTable(name, rows, graph.Dims(n), graph.Uniform(-0.1, 0.1))
}

func (t *tagging) embed(g *graph.Graph, word treebank.Token) graph.Expr {
	return g.Lookup(t.embeddings, t.words.ID(word.Form))
}

func (t *tagging) zero(g *graph.Graph) graph.Expr { return g.Constant(graph.Dims(t.size), 0) }

// crossEntropy sums the losses of a sentence's tags, given a vector for each word.
func (t *tagging) crossEntropy(s treebank.Sentence, vectors []graph.Expr) graph.Expr {
	t.losses = t.losses[:0]
	for i, word := range s.Words {
		t.losses = append(t.losses, t.out.Apply(vectors[i]).NegLogSoftmax(t.tags.ID(word.UPOS)))
	}
	return graph.Sum(t.losses...)
}

// resized returns n elements, in the memory of s if they fit. The caller overwrites them.
func resized[E any](s []E, n int) []E { return slices.Grow(s[:0], n)[:n] }
