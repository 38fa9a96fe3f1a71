package graph_test

import (
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// BenchmarkDecoding reads a value at every step. The time per step should not
// depend on the number of steps.
func BenchmarkDecoding(b *testing.B) {
	for _, steps := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			dev := newDevice(b)
			g, params := graph.New(dev, graph.Inference()), graph.NewParams(dev)
			words, lstm := params.AddTable("words", 32, graph.Dims(32), graph.Glorot()), nn.NewLSTM(params, 32, 32)
			for b.Loop() {
				g.Reset()
				var state nn.State
				word := []int{0}
				for range steps {
					state = lstm.Step(state, g.Lookup(words, word...))
					var err error
					word, err = state.H.Argmax(0).Ints()
					must(b, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*steps), "ns/step")
		})
	}
}

// BenchmarkChain differentiates a chain in which nothing can batch. Time and
// memory per node should not depend on its length.
func BenchmarkChain(b *testing.B) {
	for _, nodes := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			dev := newDevice(b)
			g, params := graph.New(dev), graph.NewParams(dev)
			layer := nn.NewLinear(params, 16, 16)
			for b.Loop() {
				g.Reset()
				x := g.Constant(graph.Dims(16), 1)
				for range nodes / 3 {
					x = layer.Apply(x).Tanh()
				}
				must(b, g.Backward(x.Sum()))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*nodes), "ns/node")
			b.ReportMetric(float64(dev.Stats().MemoryPeak)/float64(nodes), "device-B/node")
		})
	}
}

// BenchmarkReadsAmongManyWeights reads a value after each product, and each has its own weight.
// The time per weight should not depend on their number.
func BenchmarkReadsAmongManyWeights(b *testing.B) {
	for _, n := range []int{10_000, 20_000, 40_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			dev := newDevice(b)
			g, params := graph.New(dev), graph.NewParams(dev)
			for i := range n {
				params.Add(fmt.Sprint(i), graph.Dims(8, 8), graph.Glorot())
			}
			weights := params.All()
			for b.Loop() {
				g.Reset()
				x := g.Constant(graph.Dims(8), 1)
				for _, w := range weights {
					_, err := g.Param(w).MatMul(x).Values()
					must(b, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/weight")
		})
	}
}

// BenchmarkBackwardForEachExample differentiates independent examples one by one, in one graph.
// The time per example should not depend on their number.
func BenchmarkBackwardForEachExample(b *testing.B) {
	for _, n := range []int{500, 1000, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			dev := newDevice(b)
			g, params := graph.New(dev), graph.NewParams(dev)
			words, lstm := params.AddTable("words", 32, graph.Dims(16), graph.Glorot()), nn.NewLSTM(params, 16, 16)
			for b.Loop() {
				g.Reset()
				for i := range n {
					var state nn.State
					for k := range 10 {
						state = lstm.Step(state, g.Lookup(words, (i+k)%32))
					}
					must(b, g.Backward(state.H.NegLogSoftmax(0)))
				}
				must(b, dev.Wait())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/example")
		})
	}
}
