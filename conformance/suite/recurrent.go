package suite

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// recurrentLayers tests the layers and options that DyNet's results do not cover.
func recurrentLayers(t *testing.T, open Opener) {
	s, ref := setting{dev: open(t), strategy: batcher.Auto}, unbatched(t)
	for _, n := range networks {
		t.Run(n.name, func(t *testing.T) { n.check(t, s, ref) })
	}
	for _, c := range []scenario{
		{"child-sum follows its formula", childSumFormula},
		{"ResetAfter follows its formula", resetAfterFormula},
		{"a sequence keeps its masks", sameMasks},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, s) })
	}
}

var networks = func() []network {
	const n = networkSize
	two, dropout := nn.Layers(2), nn.Dropout(0.25, 0.25)
	type reader = func([]graph.Expr) graph.Expr
	return []network{
		{"simple RNN with dropout", func(p *graph.Params) reader { return lastOutput(nn.NewSimpleRNN(p, n, 3, two, dropout)) }},
		{"GRU with dropout", func(p *graph.Params) reader { return lastOutput(nn.NewGRU(p, n, 3, dropout)) }},
		{"GRU that resets after", func(p *graph.Params) reader { return lastOutput(nn.NewGRU(p, n, 3, two, dropout, nn.ResetAfter())) }},
		{"coupled LSTM with dropout", func(p *graph.Params) reader { return lastOutput(nn.NewLSTM(p, n, 3, dropout, nn.Coupled())) }},
		{"stacked BiLSTM with dropout", func(p *graph.Params) reader { return nn.NewBiLSTM(p, n, 3, two, dropout).Encode }},
		{"child-sum tree", func(p *graph.Params) reader {
			return rootOutput(nn.NewChildSumTreeLSTM(p, n, 3, two, nn.ForgetBias(1)))
		}},
		{"n-ary tree", func(p *graph.Params) reader { return rootOutput(nn.NewNaryTreeLSTM(p, n, 3, 2)) }},
		{"bidirectional tree", func(p *graph.Params) reader { return rootOutput(nn.NewBidirectionalTreeLSTM(p, n, dropout)) }},
	}
}()

func lastOutput(rnn *nn.RNN) func([]graph.Expr) graph.Expr {
	return func(xs []graph.Expr) graph.Expr {
		var s nn.State
		for _, x := range xs {
			s = rnn.Step(s, x)
		}
		return s.H
	}
}

// rootOutput joins a leaf and a node whose children are all the other inputs.
func rootOutput(tree *nn.TreeLSTM) func([]graph.Expr) graph.Expr {
	return func(xs []graph.Expr) graph.Expr {
		var leaves []nn.State
		for _, x := range xs[1:] {
			leaves = append(leaves, tree.Node(x))
		}
		return tree.Join(tree.Node(xs[0], leaves...), tree.Node(xs[0])).H
	}
}

// setWeights gives the parameters their values, by name.
func setWeights(t *testing.T, params *graph.Params, weights map[string][]float32) {
	for _, p := range params.All() {
		must(t, p.SetValues(weights[p.Name()]))
	}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func childSumFormula(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	tree := nn.NewChildSumTreeLSTM(params, 1, 1, nn.ForgetBias(0.5))
	setWeights(t, params, map[string][]float32{
		"wx": {0.1, 0.2, 0.3, 0.4}, "b": {-0.5, 0.6, 0.7, -0.8}, "wh": {0.9, -1.1, 1.2}, "wf": {1.3},
	})
	left, right := nn.State{H: vector(g, 0.25), C: vector(g, 2)}, nn.State{H: vector(g, -0.75), C: vector(g, 3)}
	for x, got := range map[float64]nn.State{0: tree.Join(left, right), 1.5: tree.Node(vector(g, 1.5), right, left)} {
		const sum = 0.25 - 0.75
		f := 0.2*x + 0.6 + 0.5
		c := sigmoid(0.1*x-0.5+0.9*sum)*math.Tanh(0.4*x-0.8+1.2*sum) + sigmoid(f+1.3*0.25)*2 + sigmoid(f-1.3*0.75)*3
		h := sigmoid(0.3*x+0.7-1.1*sum) * math.Tanh(c)
		near(t, fmt.Sprint("h and c for the input ", x), values(t, graph.Concat(0, got.H, got.C)), float32(h), float32(c))
	}
}

func resetAfterFormula(t *testing.T, s setting) {
	g, params := s.graph(), s.params()
	gru := nn.NewGRU(params, 1, 1, nn.ResetAfter())
	setWeights(t, params, map[string][]float32{
		"wx": {0.1, 0.2, 0.3}, "b": {-0.4, 0.5, 0.6}, "wh": {0.7, -0.8, 0.9}, "bh": {1.1, -1.2, 1.3},
	})
	var state nn.State
	h := 0.0
	for _, x := range []float64{1, -2, 0.5} {
		r, z := sigmoid(0.1*x-0.4+0.7*h+1.1), sigmoid(0.2*x+0.5-0.8*h-1.2)
		h = (1-z)*math.Tanh(0.3*x+0.6+r*(0.9*h+1.3)) + z*h
		state = gru.Step(state, vector(g, float32(x)))
		near(t, "h", values(t, state.H), float32(h))
	}
}

// sameMasks reads the masks off a stack whose layers compute tanh(b + x) or
// tanh(b + h), in which a dropped element leaves tanh(b).
func sameMasks(t *testing.T, s setting) {
	const n, batch, b, p = 64, 2, 0.125, 0.5
	for through, dropout := range map[string]nn.Option{"wx": nn.Dropout(p, 0), "wh": nn.Dropout(0, p)} {
		g, params := s.graph(), s.params()
		rnn := nn.NewSimpleRNN(params, n, n, nn.Layers(2), dropout)
		identity, weights := values(t, s.params().Add("i", graph.Dims(n, n), graph.Identity())), map[string][]float32{}
		for _, layer := range []string{"layer0/", "layer1/"} {
			weights[layer+"wx"], weights[layer+"wh"] = make([]float32, n*n), make([]float32, n*n)
			weights[layer+through], weights[layer+"b"] = identity, slices.Repeat([]float32{b}, n)
		}
		setWeights(t, params, weights)
		x := g.Constant(graph.Dims(n).Batched(batch), 0.25)
		// step returns the next state, and the masks that it used.
		step := func(prev nn.State) (next nn.State, masks []float32) {
			next = rnn.Step(prev, x)
			read := []graph.Expr{x, next.Unstack()[0].H}
			if through == "wh" {
				read = []graph.Expr{prev.Unstack()[0].H, prev.H}
			}
			for i, layer := range next.Unstack() {
				before := values(t, read[i])
				for e, h := range values(t, layer.H) {
					masks = append(masks, float32(math.Round((math.Atanh(float64(h))-b)/float64(before[e]))))
				}
			}
			return next, masks
		}
		start := nn.Stack(nn.State{H: x}, nn.State{H: x})
		first, want := step(start)
		second, later := step(first)
		_, branch := step(first)
		_, other := step(start)
		exactly(t, through+": masks of the next step", later, want...)
		exactly(t, through+": masks of a branch", branch, want...)

		// Each layer, element of the minibatch and sequence has its own.
		seen := map[[n]float32]bool{}
		for mask := range slices.Chunk(slices.Concat(want, other), n) {
			if seen[[n]float32(mask)] || slices.Min(mask) != 0 || slices.Max(mask) != 1/(1-p) {
				t.Errorf("%s: the mask %v is a repeat, or is not of 0 and %g", through, mask, 1/(1-p))
			}
			seen[[n]float32(mask)] = true
		}
		g.SetDropout(false)
		_, off := step(second)
		exactly(t, through+": masks with dropout off", off, slices.Repeat([]float32{1}, len(want))...)
	}
}
