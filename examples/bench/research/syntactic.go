package research

import (
	"strconv"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// kinds is the number of kinds of tree node. Relations beyond so many share with earlier ones.
const kinds = 50

// Syntactic tags each word from its subtree, with a recursive network that is syntactically
// untied, after Socher et al. (2013): a word's dependency relation chooses its weights.
type Syntactic struct {
	tagging
	relations nn.Vocab
	compose   [kinds]*nn.Linear

	tree        tree
	h, children []graph.Expr
}

// NewSyntactic adds a model for some frozen words and tags, and for the relations of some
// sentences. Its states have n elements.
func NewSyntactic(p *graph.Params, words, tags *nn.Vocab, n int, sentences []treebank.Sentence) *Syntactic {
	m := &Syntactic{tagging: newTagging(p, words, tags, n)}
	for kind := range m.compose {
		m.compose[kind] = nn.NewLinear(p.Sub("kind"+strconv.Itoa(kind)), 2*n, n)
	}
	for _, s := range sentences {
		for _, word := range s.Words {
			m.relations.Add(word.Deprel)
		}
	}
	m.relations.Freeze()
	return m
}

// pool returns the mean state of some words, or zeros if there are none.
func (m *Syntactic) pool(g *graph.Graph, children []int) graph.Expr {
	if len(children) == 0 {
		return m.zero(g)
	}
	m.children = m.children[:0]
	for _, k := range children {
		m.children = append(m.children, m.h[k])
	}
	return graph.Mean(m.children...)
}

// Loss sums the cross-entropy of every word's tag.
func (m *Syntactic) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	m.tree.read(s)
	m.h = resized(m.h, len(s.Words))
	for _, j := range m.tree.bottomUp {
		word := s.Words[j]
		compose := m.compose[m.relations.ID(word.Deprel)%kinds]
		m.h[j] = compose.Apply(graph.Concat(0, m.embed(g, word), m.pool(g, m.tree.children[j]))).Tanh()
	}
	return m.crossEntropy(s, m.h)
}
