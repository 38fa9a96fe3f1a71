// Package model is the binary Tree-LSTM of Tai, Socher and Manning (2015), written for one tree.
package model

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// TreeLSTM has a classifier at every node. It serves one goroutine at a time.
type TreeLSTM struct {
	words, labels *nn.Vocab
	embeddings    *graph.Param
	wi, wo, wu    *nn.Linear // a leaf's gates, from its word
	ui, uo, uu    *nn.Linear // an inner node's gates, from both children
	fl, fr        *nn.Linear // its forget gates, each from one child
	out           *nn.Linear

	leaf func(x graph.Expr) state // leafState, or a cell of it
	join func(l, r state) state   // joinedState, likewise

	scores []graph.Expr // reused, so that a training step allocates nothing
}

type state struct{ h, c graph.Expr }

// New adds a model for some frozen words and labels. Its embeddings and states have n elements.
func New(params *graph.Params, words, labels *nn.Vocab, n int) *TreeLSTM {
	gate := func(name string, in int) *nn.Linear { return nn.NewLinear(params.Sub(name), in, n) }
	m := &TreeLSTM{
		words: words, labels: labels,
		embeddings: params.AddTable("words", words.Len()+1, graph.Dims(n), graph.Uniform(-0.1, 0.1)),

		wi: gate("wi", n), wo: gate("wo", n), wu: gate("wu", n),
		ui: gate("ui", 2*n), uo: gate("uo", 2*n), uu: gate("uu", 2*n),
		fl: gate("fl", n), fr: gate("fr", n),

		out: nn.NewLinear(params.Sub("out"), n, labels.Len()),
	}
	m.leaf, m.join = m.leafState, m.joinedState
	return m
}

// NewNamed is New with a [graph.Cell] for the leaf and for the join. It computes the same, and
// records fewer nodes.
func NewNamed(params *graph.Params, words, labels *nn.Vocab, n int) *TreeLSTM {
	m := New(params, words, labels, n)
	join := graph.Cell(func(children [2]state) state { return m.joinedState(children[0], children[1]) })
	m.leaf, m.join = graph.Cell(m.leafState), func(l, r state) state { return join([2]state{l, r}) }
	return m
}

func (m *TreeLSTM) leafState(x graph.Expr) state {
	i, o, u := m.wi.Apply(x).Sigmoid(), m.wo.Apply(x).Sigmoid(), m.wu.Apply(x).Tanh()
	c := i.Mul(u)
	return state{o.Mul(c.Tanh()), c}
}

func (m *TreeLSTM) joinedState(l, r state) state {
	e := graph.Concat(0, l.h, r.h)
	i, o, u := m.ui.Apply(e).Sigmoid(), m.uo.Apply(e).Sigmoid(), m.uu.Apply(e).Tanh()
	fl, fr := m.fl.Apply(l.h).Sigmoid(), m.fr.Apply(r.h).Sigmoid()
	c := i.Mul(u).Add(fl.Mul(l.c)).Add(fr.Mul(r.c))
	return state{o.Mul(c.Tanh()), c}
}

// encode returns the state of a tree's root, and appends the scores of all its
// nodes. More than two children are joined from left to right.
func (m *TreeLSTM) encode(g *graph.Graph, t treebank.Tree) (s state) {
	root := len(m.scores)
	m.scores = append(m.scores, graph.Expr{})
	if len(t.Children) == 0 {
		s = m.leaf(g.Lookup(m.embeddings, m.words.ID(t.Word)))
	}
	for i, child := range t.Children {
		if i == 0 {
			s = m.encode(g, child)
		} else {
			s = m.join(s, m.encode(g, child))
		}
	}
	m.scores[root] = m.out.Apply(s.h)
	return s
}

// Scores returns the scores of the labels for each node, in the order of Tree.Nodes.
// The next call reuses the slice.
func (m *TreeLSTM) Scores(g *graph.Graph, t treebank.Tree) []graph.Expr {
	m.scores = m.scores[:0]
	m.encode(g, t)
	return m.scores
}

// Loss sums the cross-entropy of every node's label.
func (m *TreeLSTM) Loss(g *graph.Graph, t treebank.Tree) graph.Expr {
	terms, i := m.Scores(g, t), 0
	for node := range t.Nodes() {
		terms[i] = terms[i].NegLogSoftmax(m.labels.ID(node.Label))
		i++
	}
	return graph.Sum(terms...)
}

// Predict reads the number of each node's best label. It batches inside Graph.Each.
func (m *TreeLSTM) Predict(g *graph.Graph, t treebank.Tree) ([]int, error) {
	return graph.Concat(1, m.Scores(g, t)...).Argmax(0).Ints()
}
