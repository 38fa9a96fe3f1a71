package batcher_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

// Every step has new examples, as in training, so no plan is like an earlier one.
func TestAWarmTrainingStepHardlyAllocates(t *testing.T) {
	const size, vocabulary, examples, longest, most = 8, 50, 16, 20, 50
	dev := exec.NewCPU(exec.Threads(1)) // with more, the buffers of its queue warm up when they please
	defer dev.Close()
	g, params, random := graph.New(dev), graph.NewParams(dev), rand.New(rand.NewPCG(1, 2))
	words := params.AddTable("words", vocabulary, graph.Dims(size), graph.Glorot())
	treeLSTM, label := nn.NewNaryTreeLSTM(params, size, size, 2), nn.NewLinear(params, size, 5)
	biLSTM, tag := nn.NewBiLSTM(params, size, size), nn.NewLinear(params, 2*size, 5)
	opt := optim.NewAdam(params, 0.01)

	var losses, xs, hs []graph.Expr
	var tree func(leaves int) nn.State
	tree = func(leaves int) (s nn.State) {
		if leaves == 1 {
			s = treeLSTM.Node(g.Lookup(words, random.IntN(vocabulary)))
		} else {
			left := 1 + random.IntN(leaves-1)
			s = treeLSTM.Join(tree(left), tree(leaves-left))
		}
		losses = append(losses, label.Apply(s.H).NegLogSoftmax(random.IntN(5)))
		return s
	}
	sentence := func(length int) {
		xs = xs[:0]
		for range length {
			xs = append(xs, g.Lookup(words, random.IntN(vocabulary)))
		}
		hs = biLSTM.Append(hs[:0], xs)
		for _, h := range hs {
			losses = append(losses, tag.Apply(h).NegLogSoftmax(random.IntN(5)))
		}
	}
	for _, model := range []struct {
		name    string
		example func(words int)
	}{{"Tree-LSTM", func(leaves int) { tree(leaves) }}, {"BiLSTM tagger", sentence}} {
		step := func() {
			g.Reset()
			losses = losses[:0]
			for range examples {
				model.example(1 + random.IntN(longest))
			}
			loss := graph.Sum(losses...)
			_, err := loss.Scalar()
			if err := errors.Join(err, g.Backward(loss), opt.Step()); err != nil {
				t.Fatal(err)
			}
		}
		for range 5 {
			step()
		}
		if allocs := testing.AllocsPerRun(10, step); allocs > most {
			t.Errorf("%s: a step allocates %g times, want at most %d", model.name, allocs, most)
		}
	}
}
