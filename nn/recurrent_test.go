package nn_test

import (
	"errors"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

func openCPU(t *testing.T, options ...exec.Option) *exec.Device {
	dev := exec.NewCPU(options...)
	t.Cleanup(func() { dev.Close() })
	return dev
}

func ones(g *graph.Graph, dims ...int) graph.Expr { return g.Constant(graph.Dims(dims...), 1) }

func wantFailure(t *testing.T, err, kind error, words string) {
	t.Helper()
	_, file, _, _ := runtime.Caller(1)
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) || !strings.HasPrefix(err.Error(), path.Base(file)+":") {
		t.Errorf("got %v\nwant this file's line and %q, of kind %q", err, words, kind)
	}
}

func wantEqual(t *testing.T, what string, got, want graph.Expr) {
	t.Helper()
	a, errA := got.Values()
	b, errB := want.Values()
	near := func(x, y float32) bool { return math.Abs(float64(x-y)) < 1e-6 }
	if err := errors.Join(errA, errB); err != nil || !slices.EqualFunc(a, b, near) {
		t.Errorf("%s: got %v, want %v; error %v", what, a, b, err)
	}
}

func TestBadRecurrentConstructors(t *testing.T) {
	dev, nan := openCPU(t), float32(math.NaN())
	var p *graph.Params
	var x graph.Expr
	step := func(r *nn.RNN) { r.Step(r.Step(nn.State{}, x), x) }
	node := func(tree *nn.TreeLSTM) { tree.Join(tree.Node(x)) }
	for words, use := range map[string]func(){
		"NewLSTM: bad argument: the hidden size is 0": func() { step(nn.NewLSTM(p, 2, 0)) },
		"the input size is -1":                        func() { step(nn.NewGRU(p, -1, 2)) },
		"the number of layers is 0":                   func() { step(nn.NewSimpleRNN(p, 2, 2, nn.Layers(0))) },
		"the number of layers is -1":                  func() { nn.NewBiLSTM(p, 2, 2, nn.Layers(-1)).Encode([]graph.Expr{x}) },
		"dropout are 0.5 and 2":                       func() { step(nn.NewLSTM(p, 2, 2, nn.Dropout(0.5, 2))) },
		"dropout are NaN and 0":                       func() { step(nn.NewLSTM(p, 2, 2, nn.Dropout(nan, 0))) },
		"the forget bias is NaN":                      func() { step(nn.NewLSTM(p, 2, 2, nn.ForgetBias(nan))) },
		"epsilon is 0":                                func() { step(nn.NewLSTM(p, 2, 2, nn.Normalized(), nn.Epsilon(0))) },
		"Epsilon needs Normalized":                    func() { step(nn.NewLSTM(p, 2, 2, nn.Epsilon(1))) },
		"Coupled cannot be combined":                  func() { step(nn.NewLSTM(p, 2, 2, nn.Coupled(), nn.Normalized())) },
		"NoBias cannot be combined":                   func() { step(nn.NewLSTM(p, 2, 2, nn.NoBias(), nn.ForgetBias(1))) },
		"cannot be combined with ForgetBias":          func() { node(nn.NewChildSumTreeLSTM(p, 2, 2, nn.NoBias(), nn.ForgetBias(1))) },
		"the option ForgetBias does not apply":        func() { step(nn.NewGRU(p, 2, 2, nn.ForgetBias(1))) },
		"the option ResetAfter does not apply":        func() { node(nn.NewUnidirectionalTreeLSTM(p, 2, nn.ResetAfter())) },
		"the option Dropout does not apply":           func() { node(nn.NewChildSumTreeLSTM(p, 2, 2, nn.Dropout(0.5, 0))) },
		"the number of positions is 0":                func() { node(nn.NewNaryTreeLSTM(p, 2, 2, 0)) },
		"the size is 1, and must be at least 2":       func() { node(nn.NewBidirectionalTreeLSTM(p, 1)) },
	} {
		g := graph.New(dev, graph.Seed(0))
		p, x = graph.NewParams(dev, graph.Seed(0)), ones(g, 2)
		use()
		wantFailure(t, p.Err(), graph.ErrArgument, words)
		wantFailure(t, g.Err(), graph.ErrArgument, words)
	}
}

func TestBadRecurrentCalls(t *testing.T) {
	dev := openCPU(t)
	g, p := graph.New(dev, graph.Seed(0)), graph.NewParams(dev, graph.Seed(0))
	lstm, deep := nn.NewLSTM(p, 2, 3), nn.NewLSTM(p, 2, 3, nn.Layers(2), nn.Dropout(0.5, 0.5))
	tree, reader := nn.NewChildSumTreeLSTM(p, 2, 3), nn.NewUnidirectionalTreeLSTM(p, 2)
	var start nn.State
	var zero graph.Expr
	x, stale := func() graph.Expr { return ones(g, 2) }, ones(g, 2)
	for _, c := range []struct {
		kind  error
		words string
		call  func()
	}{
		{graph.ErrShape, "RNN.Step: bad shape: the input has shape [5], not [2]", func() { lstm.Step(lstm.Step(start, x()), ones(g, 5)) }},
		{graph.ErrShape, "the input has shape [1], not [2]", func() { deep.Step(deep.Step(start, x()), ones(g, 1)) }},
		{graph.ErrShape, "the input has shape [2 2], not [2]", func() { lstm.Step(lstm.Step(start, x()), ones(g, 2, 2)) }},
		{graph.ErrShape, "the state has shape [1], not [3]", func() {
			s := lstm.Step(start, x())
			s.C = ones(g, 1)
			lstm.Step(s, x())
		}},
		{graph.ErrShape, "the input has shape [2 2], not [2]", func() { lstm.Step(start, ones(g, 2, 2)) }},
		{graph.ErrShape, "the state has shape [1], not [3]", func() { lstm.Step(nn.State{C: ones(g, 1)}, x()) }},
		{graph.ErrShape, "the state has 1 layer(s), not 2", func() { deep.Step(lstm.Step(start, x()), x()) }},
		{graph.ErrShape, "the state has 2 layer(s), not 1", func() { lstm.Step(deep.Step(start, x()), x()) }},
		{graph.ErrShape, "the input has shape [3], not [2]", func() { tree.Node(ones(g, 3)) }},
		{graph.ErrShape, "a child's state has shape [2], not [3]", func() { tree.Join(reader.Node(x())) }},
		{graph.ErrShape, "a child's state has 2 layer(s), not 1", func() { tree.Join(deep.Step(start, x())) }},
		{graph.ErrShape, "shape [1], and must have 3 rows", func() { nn.NewLayerNorm(p, 3).Apply(ones(g, 1)) }},

		{graph.ErrInvalidExpr, "the input is the zero Expr", func() { lstm.Step(lstm.Step(start, x()), zero) }},
		{graph.ErrInvalidExpr, "the state was made of the zero Expr", func() { lstm.Step(lstm.Step(start, zero), x()) }},
		{graph.ErrInvalidExpr, "the input is the zero Expr", func() { tree.Node(zero, tree.Node(x())) }},
		{graph.ErrInvalidExpr, "a child is the zero State", func() { tree.Join(tree.Node(zero), tree.Node(x())) }},
		{graph.ErrInvalidExpr, "a child is the zero State", func() { reader.Node(x(), reader.Join()) }},
		{graph.ErrInvalidExpr, "zero Expr", func() { tree.Join(nn.State{H: ones(g, 3)}) }},
		{graph.ErrInvalidExpr, "zero Expr", func() { nn.NewBiLSTM(p, 2, 2, nn.Layers(2)).Append(nil, []graph.Expr{zero, x()}) }},
		{graph.ErrInvalidExpr, "before a Re", func() { deep.Step(start, stale) }},
		{graph.ErrInvalidExpr, "another graph", func() { lstm.Step(nn.State{H: ones(graph.New(dev, graph.Seed(0)), 3)}, x()) }},

		{graph.ErrArgument, "the collection is nil", func() { nn.NewGRU(nil, 2, 2).Step(start, x()) }},
		{graph.ErrArgument, "a cell is nil", func() { nn.NewBidirectional(lstm, nil).Encode([]graph.Expr{x()}) }},
		{graph.ErrArgument, "not made by a constructor", func() { new(nn.RNN).Step(start, x()) }},
		{graph.ErrArgument, "not made by a constructor", func() { new(nn.TreeLSTM).Node(x()) }},
	} {
		g.Reset()
		c.call()
		wantFailure(t, g.Err(), c.kind, c.words)
	}
}

func TestParameterNames(t *testing.T) {
	p := graph.NewParams(openCPU(t))
	nn.NewBiLSTM(p.Sub("bi"), 5, 1, nn.Layers(2))
	nn.NewGRU(p.Sub("gru"), 5, 2, nn.ResetAfter())
	var got []string
	for _, w := range p.All() {
		got = append(got, w.Name()+w.Shape().String())
	}
	const want = "bi/layer0/forward/wx[4 5] bi/layer0/forward/wh[4 1] bi/layer0/forward/b[4] " +
		"bi/layer0/backward/wx[4 5] bi/layer0/backward/wh[4 1] bi/layer0/backward/b[4] " +
		"bi/layer1/forward/wx[4 2] bi/layer1/forward/wh[4 1] bi/layer1/forward/b[4] " +
		"bi/layer1/backward/wx[4 2] bi/layer1/backward/wh[4 1] bi/layer1/backward/b[4] " +
		"gru/wx[6 5] gru/wh[6 2] gru/b[6] gru/bh[6]"
	if got := strings.Join(got, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// Collections with one seed give the same values to parameters in the same order.
func TestAStackedBiLSTMIsOneBiLSTMOnAnother(t *testing.T) {
	dev := openCPU(t)
	g, p := graph.New(dev, graph.Seed(0)), graph.NewParams(dev, graph.Seed(0))
	stacked, lower, upper := nn.NewBiLSTM(graph.NewParams(dev, graph.Seed(0)), 2, 3, nn.Layers(2)), nn.NewBiLSTM(p, 2, 3), nn.NewBiLSTM(p, 6, 3)
	xs := []graph.Expr{ones(g, 2), ones(g, 2).Scale(-2), ones(g, 2).Scale(3)}
	hs := upper.Append(nil, lower.Append(nil, xs))
	wantEqual(t, "outputs", graph.Concat(0, stacked.Append(nil, xs)...), graph.Concat(0, hs...))
	wantEqual(t, "encoding", stacked.Encode(xs), graph.Concat(0, hs[2].Slice(0, 0, 3), hs[0].Slice(0, 3, 6)))
}

func TestAbsentPartsOfAStateCountAsZeros(t *testing.T) {
	dev := openCPU(t)
	g, p := graph.New(dev, graph.Seed(0)), graph.NewParams(dev, graph.Seed(0))
	x, some, zeros := ones(g, 2), ones(g, 3), ones(g, 3).Scale(0)
	two := nn.Layers(2)
	for _, r := range []*nn.RNN{nn.NewLSTM(p, 2, 3, two), nn.NewLSTM(p, 2, 3, two, nn.Coupled()), nn.NewGRU(p, 2, 3, two)} {
		got := r.Step(nn.Stack(nn.State{H: some}, nn.State{C: some}), x)
		want := r.Step(nn.Stack(nn.State{H: some, C: zeros}, nn.State{H: zeros, C: some}), x)
		wantEqual(t, "output", got.H, want.H)
	}
}

func TestADecoderDoesNotInheritMasks(t *testing.T) {
	dev := openCPU(t)
	g, p := graph.New(dev, graph.Seed(0)), graph.NewParams(dev, graph.Seed(0))
	encoder, decoder := nn.NewLSTM(p, 2, 3, nn.Dropout(1, 1)), nn.NewLSTM(p, 2, 3)
	s := encoder.Step(nn.State{C: ones(g, 3)}, ones(g, 2))
	wantEqual(t, "output", decoder.Step(s, ones(g, 2)).H, decoder.Step(nn.State{H: s.H, C: s.C}, ones(g, 2)).H)
}

func TestTheCostOfRecording(t *testing.T) {
	dev := openCPU(t)
	g, p := graph.New(dev, graph.Seed(0)), graph.NewParams(dev, graph.Seed(0))
	const steps = 10
	sequence := func(r *nn.RNN) func(nn.State, graph.Expr) nn.State { return r.Step }
	tree := func(l *nn.TreeLSTM) func(nn.State, graph.Expr) nn.State {
		return func(s nn.State, x graph.Expr) nn.State {
			if s.H == (graph.Expr{}) {
				return l.Node(x)
			}
			return l.Node(x, s, s, s)
		}
	}
	for name, c := range map[string]struct {
		step   func(nn.State, graph.Expr) nn.State
		allocs float64
	}{
		"LSTM":               {sequence(nn.NewLSTM(p, 4, 4)), 0},
		"normalised LSTM":    {sequence(nn.NewLSTM(p, 4, 4, nn.Normalized())), 0},
		"coupled LSTM":       {sequence(nn.NewLSTM(p, 4, 4, nn.Coupled())), 0},
		"GRU":                {sequence(nn.NewGRU(p, 4, 4)), 0},
		"dropout":            {sequence(nn.NewLSTM(p, 4, 4, nn.Dropout(0.5, 0.5))), 2},
		"stack":              {sequence(nn.NewLSTM(p, 4, 4, nn.Layers(4))), steps},
		"child-sum tree":     {tree(nn.NewChildSumTreeLSTM(p, 4, 4)), 0},
		"n-ary tree":         {tree(nn.NewNaryTreeLSTM(p, 4, 4, 2)), 0},
		"bidirectional tree": {tree(nn.NewBidirectionalTreeLSTM(p, 4)), 0},
	} {
		allocs := testing.AllocsPerRun(5, func() {
			g.Reset()
			var s nn.State
			for range steps {
				s = c.step(s, ones(g, 4))
			}
		})
		if allocs > c.allocs || g.Err() != nil {
			t.Errorf("%s: %d steps make %g allocations, want %g; error %v", name, steps, allocs, c.allocs, g.Err())
		}
	}

	g = graph.New(dev, graph.Autobatch(batcher.None)) // which records every step in full
	lstm, x := nn.NewLSTM(p, 4, 4), ones(g, 4)
	s := lstm.Step(lstm.Step(nn.State{}, x), x)
	before := g.Stats().Nodes
	lstm.Step(s, x)
	if nodes := g.Stats().Nodes - before; nodes != 17 {
		t.Errorf("a step of an LSTM records %d nodes, want 17", nodes)
	}
}

func TestGraphsShareALayer(t *testing.T) {
	dev := openCPU(t)
	lstm := nn.NewBiLSTM(graph.NewParams(dev, graph.Seed(0)), 2, 3, nn.Layers(2), nn.Dropout(0.3, 0.3))
	encode := func() graph.Expr {
		g := graph.New(dev, graph.Seed(0))
		return lstm.Encode(slices.Repeat([]graph.Expr{ones(g, 2)}, 20))
	}
	var wg sync.WaitGroup
	for range 8 {
		want := encode()
		wg.Go(func() { wantEqual(t, "encoding", encode(), want) })
	}
	wg.Wait()
}

func TestAppendMayOverwriteItsInputs(t *testing.T) {
	dev := exec.NewCPU()
	defer dev.Close()
	g, layer := graph.New(dev), nn.NewBiLSTM(graph.NewParams(dev, graph.Seed(1)), 2, 1)
	for to := range 3 {
		all := make([]graph.Expr, 5)
		xs := all[1:4]
		for i := range xs {
			xs[i] = g.Constant(graph.Dims(2), float32(1+i))
		}
		want := graph.Concat(0, layer.Append(nil, xs)...)
		if off, err := graph.Concat(0, layer.Append(all[to:to], xs)...).Sub(want).Abs().Sum().Scalar(); err != nil || off > 1e-6 {
			t.Errorf("written from %d on, the outputs are off by %v: %v", to, off, err)
		}
	}
}

func TestABidirectionalTakesAMatrix(t *testing.T) {
	dev := openCPU(t)
	g, layers := graph.New(dev, graph.Seed(1)), nn.NewBiLSTM(graph.NewParams(dev, graph.Seed(1)), 3, 2, nn.Layers(2))
	for _, n := range []int{1, 4, 130} {
		xs := make([]graph.Expr, n)
		for i := range xs {
			xs[i] = g.RandomNormal(graph.Dims(3), 0, 1)
		}
		wantEqual(t, "outputs", layers.Apply(graph.Concat(1, xs...)), graph.Concat(1, layers.Append(nil, xs)...))
	}
	layers.Apply(ones(g, 3, 2, 2))
	wantFailure(t, g.Err(), graph.ErrShape, "must be a matrix")
	g.Reset()
	layers.Apply(ones(g, 2, 3))
	if !errors.Is(g.Err(), graph.ErrShape) {
		t.Errorf("columns of another size give %v", g.Err())
	}
}
