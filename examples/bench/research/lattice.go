package research

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// Lattice tags words with the lattice LSTM of Zhang and Yang (2018), from left to right and
// with no CRF. Words stand for the paper's characters, and common phrases for its words.
type Lattice struct {
	tagging
	lexicon                                 map[phrase]int
	phrases                                 *graph.Param
	input, forget, output, update           gate
	phraseInput, phraseForget, phraseUpdate gate
	link                                    gate

	h, c           []graph.Expr
	cells, weights []graph.Expr // of all that flows into one word's memory
}

// NewLattice adds a model for some frozen words and tags, and for the common phrases of
// some sentences. Its states have n elements.
func NewLattice(p *graph.Params, words, tags *nn.Vocab, n int, sentences []treebank.Sentence) *Lattice {
	lexicon := commonPhrases(sentences)
	named := func(name string) gate { return newGate(p.Sub(name), n, n, n) }
	return &Lattice{
		tagging: newTagging(p, words, tags, n),
		lexicon: lexicon, phrases: newTable(p, "phrases", max(1, len(lexicon)), n),
		input: named("input"), forget: named("forget"), output: named("output"), update: named("update"),
		phraseInput: named("phraseInput"), phraseForget: named("phraseForget"), phraseUpdate: named("phraseUpdate"),
		link: named("link"),
	}
}

// phraseCell returns the memory of a phrase that begins at word b.
func (m *Lattice) phraseCell(x graph.Expr, b int) graph.Expr {
	i := m.phraseInput.apply(x, m.h[b]).Sigmoid()
	f := m.phraseForget.apply(x, m.h[b]).Sigmoid()
	u := m.phraseUpdate.apply(x, m.h[b]).Tanh()
	return f.Mul(m.c[b]).Add(i.Mul(u))
}

// merge averages a word's candidate u and the memories of the phrases that end at it, by a
// softmax over their gates.
func (m *Lattice) merge(x, i, u graph.Expr) graph.Expr {
	m.weights = m.weights[:0]
	for _, cell := range m.cells {
		m.weights = append(m.weights, m.link.apply(x, cell).Sigmoid().Exp())
	}
	m.cells, m.weights = append(m.cells, u), append(m.weights, i.Exp())
	total := graph.Sum(m.weights...)
	for k, weight := range m.weights {
		m.cells[k] = weight.Div(total).Mul(m.cells[k])
	}
	return graph.Sum(m.cells...)
}

// Loss sums the cross-entropy of every word's tag.
func (m *Lattice) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	m.h, m.c = m.h[:0], m.c[:0]
	h, c := m.zero(g), m.zero(g)
	for e, word := range s.Words {
		m.cells = m.cells[:0]
		for b := max(0, e+1-maxPhraseWords); b < e; b++ {
			if id, ok := m.lexicon[phraseOf(s.Words[b:e+1])]; ok {
				m.cells = append(m.cells, m.phraseCell(g.Lookup(m.phrases, id), b))
			}
		}
		x := m.embed(g, word)
		i := m.input.apply(x, h).Sigmoid()
		o := m.output.apply(x, h).Sigmoid()
		u := m.update.apply(x, h).Tanh()
		if len(m.cells) > 0 {
			c = m.merge(x, i, u)
		} else {
			c = m.forget.apply(x, h).Sigmoid().Mul(c).Add(i.Mul(u))
		}
		h = o.Mul(c.Tanh())
		m.h, m.c = append(m.h, h), append(m.c, c)
	}
	return m.crossEntropy(s, m.h)
}
