package cuda

import (
	"errors"
	"math/rand/v2"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

// trainee is a small tagger with dropout, which learns from random sentences.
type trainee struct {
	params *graph.Params
	words  *graph.Param
	lstm   *nn.Bidirectional
	out    *nn.Linear
	opt    *optim.Optimizer
	g      *graph.Graph
	random *rand.Rand

	sentences, length int // of a minibatch, and the most words in one
}

const vocabulary, tags = 11, 5

func newTrainee(dev *exec.Device, hidden int) *trainee {
	params := graph.NewParams(dev, graph.Seed(1))
	return &trainee{
		params: params, words: params.AddTable("words", vocabulary, graph.Dims(hidden), graph.Glorot()),
		lstm: nn.NewBiLSTM(params, hidden, hidden), out: nn.NewLinear(params, 2*hidden, tags),
		opt: optim.NewAdam(params, 0.01), g: graph.New(dev, graph.Seed(2), graph.Rank(0)), random: rand.New(rand.NewPCG(3, 4)),
		sentences: 4, length: 6,
	}
}

// record returns the loss of the next minibatch.
func (m *trainee) record() graph.Expr {
	m.g.Reset()
	var losses []graph.Expr
	for range m.sentences {
		var xs []graph.Expr
		for range 1 + m.random.IntN(m.length) {
			xs = append(xs, m.g.Lookup(m.words, m.random.IntN(vocabulary)).Dropout(0.1))
		}
		for _, h := range m.lstm.Append(nil, xs) {
			losses = append(losses, m.out.Apply(h).NegLogSoftmax(m.random.IntN(tags)))
		}
	}
	return graph.Sum(losses...)
}

// train returns the loss of each step.
func (m *trainee) train(steps int) (losses []float32, err error) {
	for range steps {
		loss := m.record()
		value, err := loss.Scalar()
		if err = errors.Join(err, m.g.Backward(loss), m.opt.Step()); err != nil {
			return nil, err
		}
		losses = append(losses, value)
	}
	return losses, nil
}
