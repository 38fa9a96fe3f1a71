// Package model is two layers of the encoder of Vaswani et al. (2017), normalised first,
// and written for one sentence: a matrix with a column for each word, and no padding.
package model

import (
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// Heads is the number of a Transformer's attention heads, which must divide its size.
const Heads = 4

// positions is how many have an embedding. Later words share the last.
const positions = 256

// epsilon is that of the norms. Saved models were trained with it, and under nn's default
// some of their labels would change.
const epsilon = 1e-16

// Transformer labels the root of a tree from its words alone. It serves one goroutine at a time.
type Transformer struct {
	words, labels      *nn.Vocab
	embeddings, places *graph.Param
	layers             [2]encoderLayer
	out                *nn.Linear

	ids, at []int // reused, so that a training step allocates nothing
}

type encoderLayer struct {
	norm1, norm2 *nn.LayerNorm
	attention    *nn.Attention
	up, down     *nn.Linear
}

// New adds a model for some frozen words and labels. Its embeddings have n elements.
func New(params *graph.Params, words, labels *nn.Vocab, n int) *Transformer {
	m := &Transformer{
		words: words, labels: labels,
		embeddings: params.AddTable("words", words.Len()+1, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		places:     params.AddTable("positions", positions, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		out:        nn.NewLinear(params.Sub("out"), n, labels.Len()),
	}
	for i := range m.layers {
		p := params.Sub(fmt.Sprint("layer", i+1))
		m.layers[i] = encoderLayer{
			norm1:     nn.NewLayerNorm(p.Sub("norm1"), n, nn.Epsilon(epsilon)),
			attention: nn.NewAttention(p.Sub("attention"), n, Heads),
			norm2:     nn.NewLayerNorm(p.Sub("norm2"), n, nn.Epsilon(epsilon)),
			up:        nn.NewLinear(p.Sub("up"), n, 4*n),
			down:      nn.NewLinear(p.Sub("down"), 4*n, n),
		}
	}
	return m
}

func (l *encoderLayer) apply(x graph.Expr) graph.Expr {
	normal := l.norm1.Apply(x)
	x = x.Add(l.attention.Apply(normal, normal))
	return x.Add(l.down.Apply(l.up.Apply(l.norm2.Apply(x)).GELU()))
}

// AppendWords appends the numbers of a tree's words.
func (m *Transformer) AppendWords(words []int, t treebank.Tree) []int {
	for node := range t.Nodes() {
		if len(node.Children) == 0 {
			words = append(words, m.words.ID(node.Word))
		}
	}
	return words
}

// Scores returns the scores of the labels for the root.
func (m *Transformer) Scores(g *graph.Graph, t treebank.Tree) graph.Expr {
	m.ids = m.AppendWords(m.ids[:0], t)
	return m.ScoreWords(g, m.ids)
}

// ScoreWords is Scores for the numbers of some words.
func (m *Transformer) ScoreWords(g *graph.Graph, words []int) graph.Expr {
	for len(m.at) < len(words) {
		m.at = append(m.at, min(len(m.at), positions-1))
	}
	x := g.LookupColumns(m.embeddings, words...).Add(g.LookupColumns(m.places, m.at[:len(words)]...))
	for _, layer := range m.layers {
		x = layer.apply(x)
	}
	return m.out.Apply(x.Mean(1))
}

// Loss returns the cross-entropy of the root's label.
func (m *Transformer) Loss(g *graph.Graph, t treebank.Tree) graph.Expr {
	return m.Scores(g, t).NegLogSoftmax(m.labels.ID(t.Label))
}

// Predict reads the number of the root's best label, as the only element. It batches
// inside Graph.Each.
func (m *Transformer) Predict(g *graph.Graph, t treebank.Tree) ([]int, error) {
	return m.Scores(g, t).Argmax(0).Ints()
}
