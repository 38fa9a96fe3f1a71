package main

import (
	"context"
	"time"

	"github.com/shoal-ml/shoal/graph"
)

// generation has a minibatch of examples inside Each choose one token a step. Its examples are tokens.
var generation = method{steps: 256, run: timeGeneration}

// generator loads no file. Each example starts from a token of its own.
func generator(_ string, hidden int) (builder, error) {
	return func(p *graph.Params) model {
		m := newGPT(p, bertWidth(hidden))
		return model{generate: func(g *graph.Graph, n, length int) (int, error) { return m.generate(g, n%gptTokens, length) }}
	}, nil
}

// timeGeneration gives the mean token of the warm-up as the first loss. The memory of a token is
// what the device holds at the end, beyond what it held before the first.
func timeGeneration(t trial) (res result, err error) {
	g := t.NewGraph(t.dev, t.passes(), graph.Inference())
	defer g.Close()
	generate := func(length int) (sum int, err error) {
		err = g.Each(context.Background(), t.batch, func(g *graph.Graph, i int) error {
			own, err := t.generate(g, i, length)
			sum += own
			return err
		})
		return sum, err
	}
	sum, err := generate(warmUp)
	if err != nil {
		return res, err
	}
	res.FirstLoss = float32(ratio(sum, warmUp*t.batch))
	g.Reset()
	held, allocated, waited, start := t.dev.Stats().MemoryInUse, allocations(), t.waiting(), time.Now()
	_, err = generate(t.steps)
	elapsed, tokens, s, memory := time.Since(start), float64(t.steps*t.batch), g.Stats(), t.dev.Stats()
	res.ExamplesPerS, res.Allocs, res.HostUS = tokens/elapsed.Seconds(), ratio(allocations()-allocated, t.steps), t.hostTime(elapsed, waited)
	res.Nodes, res.Batches, res.ProductBatches = ratio(s.Nodes, t.steps), ratio(s.Batches, t.steps), ratio(s.ProductBatches, t.steps)
	res.Figures = map[string]float64{
		"device_peak_mb": megabytes(memory.MemoryPeak),
		"kb_per_token":   1024 * megabytes(memory.MemoryInUse-held) / tokens,
	}
	return res, err
}
