package research

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// ChildSum tags each word from its subtree, with the child-sum Tree-LSTM of Tai, Socher
// and Manning (2015).
type ChildSum struct {
	tagging
	input, forget, output, update gate

	tree        tree
	h, c, terms []graph.Expr
}

// NewChildSum adds a model for some frozen words and tags. Its states have n elements.
func NewChildSum(p *graph.Params, words, tags *nn.Vocab, n int) *ChildSum {
	return &ChildSum{
		tagging: newTagging(p, words, tags, n),
		input:   newGate(p.Sub("input"), n, n, n),
		forget:  newGate(p.Sub("forget"), n, n, n),
		output:  newGate(p.Sub("output"), n, n, n),
		update:  newGate(p.Sub("update"), n, n, n),
	}
}

// node returns the state and the memory of a word whose children have theirs.
func (m *ChildSum) node(x graph.Expr, children []int) (h, c graph.Expr) {
	m.terms = m.terms[:0]
	for _, k := range children {
		m.terms = append(m.terms, m.h[k])
	}
	if len(children) == 0 {
		m.terms = append(m.terms, m.zero(x.Graph()))
	}
	sum := graph.Sum(m.terms...)
	i := m.input.apply(x, sum).Sigmoid()
	o := m.output.apply(x, sum).Sigmoid()
	u := m.update.apply(x, sum).Tanh()
	m.terms = append(m.terms[:0], i.Mul(u))
	for _, k := range children {
		f := m.forget.apply(x, m.h[k]).Sigmoid()
		m.terms = append(m.terms, f.Mul(m.c[k]))
	}
	c = graph.Sum(m.terms...)
	return o.Mul(c.Tanh()), c
}

// Loss sums the cross-entropy of every word's tag.
func (m *ChildSum) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	m.tree.read(s)
	m.h, m.c = resized(m.h, len(s.Words)), resized(m.c, len(s.Words))
	for _, j := range m.tree.bottomUp {
		m.h[j], m.c[j] = m.node(m.embed(g, s.Words[j]), m.tree.children[j])
	}
	return m.crossEntropy(s, m.h)
}
