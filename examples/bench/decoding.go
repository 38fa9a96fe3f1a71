package main

import (
	"context"
	"time"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// decoding times the first and the last tenth of the steps of one long decoder, inside
// Each and as a request. Its examples are steps.
var decoding = method{steps: 10_000, run: timeDecoding}

// decoder loads no file. Its model is an LSTM that reads back its own best symbol, of
// as many as it has units.
func decoder(_ string, hidden int) (builder, error) {
	return func(p *graph.Params) model {
		symbols := p.AddTable("symbols", hidden, graph.Dims(hidden), graph.Glorot())
		lstm, out := nn.NewLSTM(p.Sub("lstm"), hidden, hidden), nn.NewLinear(p.Sub("out"), hidden, hidden)
		return model{decode: func(g *graph.Graph, times []time.Duration) (err error) {
			state, symbol := nn.State{}, []int{0}
			for i := 0; i < len(times) && err == nil; i++ {
				start := time.Now()
				state = lstm.Step(state, g.Lookup(symbols, symbol...))
				symbol, err = out.Apply(state.H).Argmax(0).Ints()
				times[i] = time.Since(start)
			}
			return err
		}}
	}, nil
}

func timeDecoding(t trial) (res result, err error) {
	g, server := t.NewGraph(t.dev, t.passes(), graph.Inference()), t.newServer()
	defer g.Close()
	defer server.Close()
	times, tenth := make([]time.Duration, t.steps), (t.steps+9)/10
	res.Figures = map[string]float64{}
	note := func(name string) {
		res.Figures[name+"_first_us"] = microseconds(mean(times[:tenth]))
		res.Figures[name+"_last_us"] = microseconds(mean(times[t.steps-tenth:]))
	}
	if err := t.decode(g, make([]time.Duration, warmUp)); err != nil {
		return res, err
	}
	g.Reset()
	allocated, waited := allocations(), t.waiting()
	if err := g.Each(context.Background(), 1, func(g *graph.Graph, _ int) error { return t.decode(g, times) }); err != nil {
		return res, err
	}
	note("each")
	res.HostUS = t.hostTime(mean(times)*time.Duration(t.steps), waited)
	res.ExamplesPerS, res.Allocs = 1/mean(times).Seconds(), ratio(allocations()-allocated, t.steps)
	g.Reset()
	err = server.Do(context.Background(), func(g *graph.Graph) error { return t.decode(g, times) })
	note("served")
	return res, err
}

func mean(times []time.Duration) (sum time.Duration) {
	for _, t := range times {
		sum += t
	}
	return sum / time.Duration(len(times))
}
