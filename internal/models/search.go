package models

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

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
