// Package model is the gated graph network of Li et al. (2016), written for one graph.
package model

import (
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// rounds is how often messages are passed, and so how many edges away a word can see.
const rounds = 3

// GNN tags words. It sees a sentence's dependency tree as an undirected graph, and not
// the order of the words. It serves one goroutine at a time.
type GNN struct {
	words, tags *nn.Vocab
	embeddings  *graph.Param
	size        int
	message     *nn.Linear
	update      *nn.RNN
	out         *nn.Linear

	// These are reused, so that a training step allocates nothing.
	states, sent []graph.Expr
	inboxes      [][]graph.Expr
}

// New adds a model for some frozen words and tags. Its states and messages have n elements.
func New(params *graph.Params, words, tags *nn.Vocab, n int) *GNN {
	return &GNN{
		words: words, tags: tags,
		embeddings: params.AddTable("words", words.Len()+1, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		size:       n,
		message:    nn.NewLinear(params.Sub("message"), n, n),
		update:     nn.NewGRU(params.Sub("update"), n, n),
		out:        nn.NewLinear(params.Sub("out"), n, tags.Len()),
	}
}

// pass updates every word's state from the sum of its neighbours' messages.
func (m *GNN) pass(g *graph.Graph, s treebank.Sentence) {
	silence := g.Constant(graph.Dims(m.size), 0) // all that a word with no neighbour hears
	m.inboxes = slices.Grow(m.inboxes[:0], len(s.Words))[:len(s.Words)]
	for i := range s.Words {
		m.inboxes[i] = append(m.inboxes[i][:0], silence)
	}
	m.sent = m.sent[:0]
	for _, h := range m.states {
		m.sent = append(m.sent, m.message.Apply(h))
	}
	for i, word := range s.Words {
		if head := word.Head - 1; word.Head == treebank.NoHead {
			g.Fail(fmt.Errorf("the word %q has no head", word.Form))
		} else if head >= 0 {
			m.inboxes[i] = append(m.inboxes[i], m.sent[head])
			m.inboxes[head] = append(m.inboxes[head], m.sent[i])
		}
	}
	for i, h := range m.states {
		m.states[i] = m.update.Step(nn.State{H: h}, graph.Sum(m.inboxes[i]...)).H
	}
}

// Scores returns the scores of the tags for each word. The next call reuses the slice.
func (m *GNN) Scores(g *graph.Graph, s treebank.Sentence) []graph.Expr {
	m.states = m.states[:0]
	for _, word := range s.Words {
		m.states = append(m.states, g.Lookup(m.embeddings, m.words.ID(word.Form)))
	}
	for range rounds {
		m.pass(g, s)
	}
	for i, h := range m.states {
		m.states[i] = m.out.Apply(h)
	}
	return m.states
}

// Loss sums the cross-entropy of every word's tag.
func (m *GNN) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	terms := m.Scores(g, s)
	for i, word := range s.Words {
		terms[i] = terms[i].NegLogSoftmax(m.tags.ID(word.UPOS))
	}
	return graph.Sum(terms...)
}

// Predict reads the number of each word's best tag. It batches inside Graph.Each.
func (m *GNN) Predict(g *graph.Graph, s treebank.Sentence) ([]int, error) {
	return graph.Concat(1, m.Scores(g, s)...).Argmax(0).Ints()
}
