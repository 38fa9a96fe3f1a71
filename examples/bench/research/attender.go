package research

import (
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// gru is the gated unit of Cho et al. (2014).
type gru struct{ update, reset, candidate gate }

func newGRU(p *graph.Params, in, n int) gru {
	return gru{newGate(p.Sub("update"), n, in, n), newGate(p.Sub("reset"), n, in, n), newGate(p.Sub("candidate"), n, in, n)}
}

func (u gru) step(h, x graph.Expr) graph.Expr {
	z := u.update.apply(x, h).Sigmoid()
	r := u.reset.apply(x, h).Sigmoid()
	candidate := u.candidate.apply(x, r.Mul(h)).Tanh()
	return z.Neg().Shift(1).Mul(h).Add(z.Mul(candidate))
}

// Attender translates a sentence's words into its tags, with the encoder, the decoder and
// the additive attention of Bahdanau, Cho and Bengio (2015). Its readout is tanh, not maxout.
type Attender struct {
	tagging
	forward, backward, decoder gru
	start, readout             gate
	previous                   *graph.Param // embeds the last tag; the last row is for none
	wa, ua, va                 *graph.Param // the alignment model

	xs, annotations, outputs []graph.Expr
}

// NewAttender adds a model for some frozen words and tags. Its states have n elements.
func NewAttender(p *graph.Params, words, tags *nn.Vocab, n int) *Attender {
	return &Attender{
		tagging:  newTagging(p, words, tags, n),
		forward:  newGRU(p.Sub("forward"), n, n),
		backward: newGRU(p.Sub("backward"), n, n),
		decoder:  newGRU(p.Sub("decoder"), 3*n, n),
		start:    newGate(p.Sub("start"), n, n),
		readout:  newGate(p.Sub("readout"), n, n, n, 2*n),
		previous: newTable(p, "tags", tags.Len()+1, n),
		wa:       p.Add("Wa", graph.Dims(n, n), graph.Glorot()),
		ua:       p.Add("Ua", graph.Dims(n, 2*n), graph.Glorot()),
		va:       p.Add("va", graph.Dims(1, n), graph.Glorot()),
	}
}

// encode returns a matrix with a column for each word, and the decoder's first state.
func (m *Attender) encode(g *graph.Graph, s treebank.Sentence) (annotations, state graph.Expr) {
	m.xs, m.annotations = m.xs[:0], m.annotations[:0]
	left, right := m.zero(g), m.zero(g)
	for j, word := range s.Words {
		m.xs = append(m.xs, m.embed(g, word))
		left = m.forward.step(left, m.xs[j])
		m.annotations = append(m.annotations, left)
	}
	for j, x := range slices.Backward(m.xs) {
		right = m.backward.step(right, x)
		m.annotations[j] = graph.Concat(0, m.annotations[j], right)
	}
	return graph.Concat(1, m.annotations...), m.start.apply(right).Tanh()
}

// Loss sums the cross-entropy of every tag, given the gold tags before it.
func (m *Attender) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	annotations, state := m.encode(g, s)
	keys, tag := g.Param(m.ua).MatMul(annotations), m.tags.Len()
	m.outputs = m.outputs[:0]
	for _, word := range s.Words {
		energies := g.Param(m.va).MatMul(keys.Add(g.Param(m.wa).MatMul(state)).Tanh())
		alpha := energies.Reshape(graph.Dims(len(s.Words))).Softmax(0)
		context, y := annotations.MatMul(alpha), g.Lookup(m.previous, tag)
		state = m.decoder.step(state, graph.Concat(0, y, context))
		m.outputs = append(m.outputs, m.readout.apply(state, y, context).Tanh())
		tag = m.tags.ID(word.UPOS)
	}
	return m.crossEntropy(s, m.outputs)
}
