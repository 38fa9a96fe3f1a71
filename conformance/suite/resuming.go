package suite

import (
	"io"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

func otherSettings(t *testing.T, s setting) {
	adam := func(options ...optim.Option) optimizerMaker {
		return func(p *graph.Params) *optim.Optimizer { return optim.NewAdam(p, 0.01, options...) }
	}
	for name, option := range map[string]optim.Option{
		"beta2": optim.Betas(0.9, 0.98), "epsilon": optim.Epsilon(1e-3), "clip": optim.Clip(1),
		"weight_decay": optim.WeightDecay(0.1), "dense_tables": optim.DenseTables(),
		"cyclical": optim.Cyclical(0.1, 0.2, 2, 1), "average": optim.ExponentialAverage(0.9), "schedule": optim.Warmup(3),
	} {
		for _, way := range [][2]optimizerMaker{{adam(option), adam()}, {adam(), adam(option)}} {
			from, to := newLearner(t, s, 1, way[0]).train(1), newLearner(t, s, 2, way[1])
			before := to.file()
			fails(t, load(t, from.file(), to.params, to.state()...), checkpoint.ErrMismatch, name)
			sameBytes(t, "after the mismatch", to.file(), before)

			must(t, load(t, from.file(), to.params, append(to.state(), checkpoint.IgnoreSettings())...))
			sameBytes(t, "with other settings on purpose", to.weights(), from.weights())
			must(t, to.train(1).opt.Wait())
		}
	}
}

func otherFrozenFlags(t *testing.T, s setting) {
	from := newLearner(t, s, 1, clippedAdam)
	from.words.SetFrozen(true)
	to := newLearner(t, s, 2, clippedAdam).load(from.train(1).file())
	must(t, to.g.Backward(to.g.Lookup(to.words, 0).Sum()))
	fails(t, to.opt.Step(), checkpoint.ErrMismatch, `"words" is frozen in the file`)
	to.words.SetFrozen(true)
	sameBytes(t, "once the flag is set", to.train(1).file(), from.train(1).file())
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// stalledWriter trains from within the writer, while most of the file has yet to be read.
func stalledWriter(t *testing.T, s setting) {
	r := newLearner(t, s, 1, func(p *graph.Params) *optim.Optimizer { return optim.NewAdamW(p, 0.01, 0.1) })
	r.params.Add("ballast", graph.Dims(100, 100), graph.Constant(1))
	want := r.train(1).file()
	var got []byte
	must(t, checkpoint.Write(writerFunc(func(p []byte) (int, error) {
		got = append(got, p...)
		r.train(1)
		return len(p), nil
	}), r.params, r.state()...))
	sameBytes(t, "the state of the moment of the call", got, want)
}

func renamingUsesParameters(t *testing.T, s setting) {
	r := newLearner(t, s, 1, clippedAdam)
	rename := checkpoint.Rename(func(name string) string {
		r.words.SetFrozen(r.words.Frozen())
		must(t, r.opt.SetRate(0.5))
		return "old/" + name
	})
	must(t, load(t, written(t, r.params, rename, checkpoint.Optimizer(r.opt)), r.params, rename, checkpoint.Optimizer(r.opt)))
}

func secondSub(t *testing.T, s setting) {
	params := s.params()
	first := params.Sub("encoder")
	nn.NewLinear(first, 2, 2)
	const cause = `keep the first "encoder"`
	fails(t, checkpoint.Write(io.Discard, params.Sub("encoder")), graph.ErrArgument, cause)
	fails(t, load(t, written(t, first), params.Sub("encoder"), checkpoint.IgnoreExtra()), graph.ErrArgument, cause)
	fails(t, optim.NewSGD(params.Sub("encoder"), 1).Step(), graph.ErrArgument, cause)
	second := params.Sub("encoder")
	second.All()
	fails(t, params.Err(), graph.ErrArgument, cause)
	nn.NewLinear(second, 2, 2)
	must(t, params.Err())
}

func forgetBiases(t *testing.T, s setting) {
	build := func(options ...nn.Option) (*graph.Params, func() []float32) {
		params := graph.NewParams(s.dev)
		lstm := nn.NewLSTM(params, 2, 2, options...)
		return params, func() []float32 {
			x := vector(s.graph(), 1, -2)
			return values(t, lstm.Step(lstm.Step(nn.State{}, x), x).H)
		}
	}
	plain, plainOutput := build()
	biased, biasedOutput := build(nn.ForgetBias(1))
	fails(t, load(t, written(t, biased), plain), checkpoint.ErrMismatch, "forget bias")
	fails(t, load(t, written(t, plain), biased), checkpoint.ErrMismatch, "forget bias")
	fails(t, load(t, written(t, biased, checkpoint.DyNet()), plain, checkpoint.DyNet()), checkpoint.ErrMismatch, "nn.ForgetBias(1)")

	must(t, load(t, written(t, plain, checkpoint.DyNet()), biased, checkpoint.DyNet()))
	near(t, "the output under DyNet's default", biasedOutput(), plainOutput()...)
}
