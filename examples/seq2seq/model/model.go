// Package model is a BiLSTM encoder and an LSTM decoder with global attention and input
// feeding (Luong, Pham and Manning, 2015), written for one sequence. Its searches come last.
package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// Seq2Seq turns one sequence of tokens into another. It is safe for concurrent use.
type Seq2Seq struct {
	Config
	from, to           *nn.Vocab
	end                int // the token before and after every target
	sources, targets   *graph.Param
	encoder            *nn.Bidirectional
	decoder            *nn.RNN
	keys, combine, out *nn.Linear
}

// Config sizes a Seq2Seq, and says how Decode searches.
type Config struct {
	Hidden    int // the size of embeddings and of each LSTM's state
	Beam      int // 1 is greedy
	MaxLength int // of an output, which is cut there
}

// New adds a model from the tokens of one frozen vocabulary to those of another.
func New(params *graph.Params, from, to *nn.Vocab, c Config) *Seq2Seq {
	n, end := c.Hidden, to.Len()
	return &Seq2Seq{
		Config: c, from: from, to: to, end: end,
		sources: params.AddTable("sources", from.Len()+1, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		targets: params.AddTable("targets", end+1, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		encoder: nn.NewBiLSTM(params.Sub("encoder"), n, n),
		decoder: nn.NewLSTM(params.Sub("decoder"), 2*n, n),
		keys:    nn.NewLinear(params.Sub("keys"), 2*n, n),
		combine: nn.NewLinear(params.Sub("combine"), 3*n, n),
		out:     nn.NewLinear(params.Sub("out"), n, end+1),
	}
}

// decoding is a source, and what the decoder has made of a target's first tokens. It
// is a value, so that a search can go on from it in several ways.
type decoding struct {
	memory, keys graph.Expr // a column, and a row, for each token of the source
	state        nn.State
	attended     graph.Expr
}

func (m *Seq2Seq) encode(g *graph.Graph, source []string) decoding {
	xs := make([]graph.Expr, len(source))
	for i, word := range source {
		xs[i] = g.Lookup(m.sources, m.from.ID(word))
	}
	memory := graph.Concat(1, m.encoder.Append(nil, xs)...)
	return decoding{memory: memory, keys: m.keys.Apply(memory).Transpose(), attended: g.Constant(graph.Dims(m.Hidden), 0)}
}

// step takes in a token, and returns the scores of the next.
func (m *Seq2Seq) step(g *graph.Graph, d decoding, token int) (_ decoding, scores graph.Expr) {
	d.state = m.decoder.Step(d.state, graph.Concat(0, g.Lookup(m.targets, token), d.attended))
	context := d.memory.MatMul(d.keys.MatMul(d.state.H).Softmax(0))
	d.attended = m.combine.Apply(graph.Concat(0, d.state.H, context)).Tanh()
	return d, m.out.Apply(d.attended)
}

// Loss returns the negative log-likelihood of a target, whose tokens must be known, and its end.
func (m *Seq2Seq) Loss(g *graph.Graph, source, target []string) graph.Expr {
	d, scores := m.step(g, m.encode(g, source), m.end)
	var losses []graph.Expr
	for _, word := range target {
		token := m.to.ID(word)
		losses = append(losses, scores.NegLogSoftmax(token))
		d, scores = m.step(g, d, token)
	}
	return graph.Sum(append(losses, scores.NegLogSoftmax(m.end))...)
}

// Decode returns the numbers of an output's tokens. It reads values at every step, so it
// batches only inside Graph.Each.
func (m *Seq2Seq) Decode(g *graph.Graph, source []string) ([]int, error) {
	if m.Beam == 1 {
		return m.greedy(g, m.encode(g, source))
	}
	return m.beamSearch(g, m.encode(g, source))
}

// greedy takes the likeliest token at each step.
func (m *Seq2Seq) greedy(g *graph.Graph, d decoding) (tokens []int, err error) {
	for token := m.end; len(tokens) < m.MaxLength; tokens = append(tokens, token) {
		var scores graph.Expr
		d, scores = m.step(g, d, token)
		best, err := scores.Argmax(0).Ints()
		if err != nil || best[0] == m.end {
			return tokens, err
		}
		token = best[0]
	}
	return tokens, nil
}

// hypothesis is the beginning of an output.
type hypothesis struct {
	decoding // before the last token
	tokens   []int
	logProb  float32
}

// beamSearch keeps the likeliest hypotheses at each step, until the best of them has
// ended. No other could overtake it, since a token never raises a probability.
func (m *Seq2Seq) beamSearch(g *graph.Graph, d decoding) ([]int, error) {
	beam := []hypothesis{{decoding: d, tokens: []int{m.end}}}
	for !m.ended(beam[0]) && len(beam[0].tokens) <= m.MaxLength {
		next, err := m.extend(g, beam)
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(next, func(a, b hypothesis) int { return cmp.Compare(b.logProb, a.logProb) })
		beam = next[:min(m.Beam, len(next))]
	}
	return slices.DeleteFunc(beam[0].tokens, func(token int) bool { return token == m.end }), nil
}

func (m *Seq2Seq) ended(h hypothesis) bool {
	return len(h.tokens) > 1 && h.tokens[len(h.tokens)-1] == m.end
}

// extend returns the hypotheses that have ended, and the best continuations of the
// others. One read serves them all.
func (m *Seq2Seq) extend(g *graph.Graph, beam []hypothesis) (next []hypothesis, err error) {
	var open []hypothesis
	var wanted []graph.Expr
	for _, h := range beam {
		if m.ended(h) {
			next = append(next, h)
			continue
		}
		var scores graph.Expr
		h.decoding, scores = m.step(g, h.decoding, h.tokens[len(h.tokens)-1])
		best := scores.TopK(0, min(m.Beam, m.end+1))
		open, wanted = append(open, h), append(wanted, best, scores.LogSoftmax(0).Gather(0, best))
	}
	read, err := graph.Read(wanted...)
	if err != nil {
		return nil, err
	}
	for i, h := range open {
		tokens, logProbs := read[2*i], read[2*i+1]
		for k, token := range tokens {
			if math.IsNaN(float64(token)) {
				return nil, fmt.Errorf("the model's scores are %w", graph.ErrNotFinite)
			}
			next = append(next, hypothesis{h.decoding, append(slices.Clip(h.tokens), int(token)), h.logProb + logProbs[k]})
		}
	}
	return next, nil
}
