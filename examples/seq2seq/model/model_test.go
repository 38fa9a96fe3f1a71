package model

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// exhaustive returns the likeliest way to go on from a token, for at most some steps.
func (m *Seq2Seq) exhaustive(g *graph.Graph, d decoding, token, steps int) (best []int, logProb float32) {
	if steps == 0 {
		return nil, 0
	}
	d, scores := m.step(g, d, token)
	logProbs, err := scores.LogSoftmax(0).Values()
	if err != nil {
		return nil, 0 // it sticks to the graph
	}
	logProb = logProbs[m.end]
	for next := range m.end {
		if rest, p := m.exhaustive(g, d, next, steps-1); logProbs[next]+p > logProb {
			best, logProb = append([]int{next}, rest...), logProbs[next]+p
		}
	}
	return best, logProb
}

func TestBeamsRangeFromGreedyToExhaustive(t *testing.T) {
	dev := exec.NewCPU()
	defer dev.Close()
	var tokens nn.Vocab
	for _, token := range []string{"a", "b", "c"} {
		tokens.Add(token)
	}
	tokens.Freeze()
	const length = 4
	g, differ := graph.New(dev, graph.Inference()), 0
	err := g.Each(t.Context(), 24, func(g *graph.Graph, i int) error {
		params, random := graph.NewParams(dev), rand.New(rand.NewPCG(uint64(i), 0))
		m := New(params, &tokens, &tokens, Config{Hidden: 6, Beam: 1, MaxLength: length})
		for _, p := range params.All() { // large weights make some outputs far likelier than others
			values := make([]float32, p.Shape().Size())
			for k := range values {
				values[k] = float32(random.NormFloat64())
			}
			if err := p.SetValues(values); err != nil {
				return err
			}
		}
		d := m.encode(g, []string{"a", "c", "b"}[:1+i%3])
		greedy, _ := m.greedy(g, d) // Each reports the errors
		narrow, _ := m.beamSearch(g, d)
		m.Beam = 4 * 3 * 3 * 3
		wide, _ := m.beamSearch(g, d)
		best, _ := m.exhaustive(g, d, m.end, length)
		if !slices.Equal(narrow, greedy) || !slices.Equal(wide, best) {
			t.Errorf("model %d: greedy %v, narrow %v; exhaustive %v, wide %v", i, greedy, narrow, best, wide)
		}
		if !slices.Equal(greedy, best) {
			differ++
		}
		return nil
	})
	if err != nil || differ < 3 {
		t.Errorf("greedy search missed the best %d times (%v)", differ, err)
	}
}
