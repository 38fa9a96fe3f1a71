package nn_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

func TestBadStructuredConstructors(t *testing.T) {
	dev := openCPU(t)
	var p *graph.Params
	var x graph.Expr
	for words, use := range map[string]func(){
		"NewAttention: bad argument: the size is 0": func() { nn.NewAttention(p, 0, 1).Apply(x, x) },
		"the number of heads is 0":                  func() { nn.NewAttention(p, 2, 0).Apply(x, x) },
		"3 heads cannot share a size of 2":          func() { nn.NewAttention(p, 2, 3).Apply(x, x) },
		"the size of the memory is 0":               func() { nn.NewAttention(p, 2, 1, nn.MemorySize(0)).Apply(x, x) },
		"4 heads cannot share 3 key heads":          func() { nn.NewAttention(p, 4, 4, nn.KeyHeads(3)).Apply(x, x) },
		"1 heads cannot share 2 key heads":          func() { nn.NewAttention(p, 2, 1, nn.KeyHeads(2)).Apply(x, x) },
		"the number of key heads is 0":              func() { nn.NewAttention(p, 2, 1, nn.KeyHeads(0)).Apply(x, x) },
		"the window is 0":                           func() { nn.NewAttention(p, 2, 1, nn.Window(0)).Apply(x, x) },
		"the base is 0.5":                           func() { nn.NewAttention(p, 2, 1, nn.Rotary(0.5)).Apply(x, x) },
		"heads of an even size, and not 1":          func() { nn.NewAttention(p, 2, 2, nn.Rotary(100)).Apply(x, x) },
		"the probability of dropout is 2":           func() { nn.NewAttention(p, 2, 1, nn.AttentionDropout(2)).Apply(x, x) },
		"NewRMSNorm: bad argument: the size is 0":   func() { nn.NewRMSNorm(p, 0).Apply(x) },
		"the option NoBias does not apply":          func() { nn.NewRMSNorm(p, 2, nn.NoBias()).Apply(x) },
		"the option Window does not apply":          func() { nn.NewLinear(p, 2, 2, nn.Window(1)).Apply(x) },
		"the number of tags is -1":                  func() { nn.NewCRF(p, -1).Loss([]graph.Expr{x}, []int{0}) },
		"the option Causal does not apply":          func() { nn.NewCRF(p, 2, nn.Causal()).Decode([]graph.Expr{x}) },
		"the number of words is 0":                  func() { nn.NewClassFactoredSoftmax(p, 2, nil).Loss(x, 0) },
		"the input size is 0":                       func() { nn.NewHierarchicalSoftmax(p, 0, [][]int{{}}).LogProbs(x) },
	} {
		g := graph.New(dev)
		p, x = graph.NewParams(dev), ones(g, 2)
		use()
		wantFailure(t, p.Err(), graph.ErrArgument, words)
		wantFailure(t, g.Err(), graph.ErrArgument, words)
	}
}

func TestBadStructuredCalls(t *testing.T) {
	dev := openCPU(t)
	g, p := graph.New(dev), graph.NewParams(dev)
	causal, crf, softmax := nn.NewAttention(p, 2, 2, nn.Causal()), nn.NewCRF(p, 2), nn.NewClassFactoredSoftmax(p, 2, []int{0, 0, 1})
	var zero graph.Expr
	x, stale := func() graph.Expr { return ones(g, 2) }, ones(g, 2)
	batched := func() graph.Expr { return g.Constant(graph.Dims(2).Batched(3), 1) }
	list := func(xs ...graph.Expr) []graph.Expr { return xs }
	for _, c := range []struct {
		kind  error
		words string
		call  func()
	}{
		{graph.ErrShape, "the input has shape [3 2]", func() { causal.Apply(ones(g, 3, 2), x()) }},
		{graph.ErrShape, "the memory has shape [2 2 2]", func() { causal.Apply(x(), ones(g, 2, 2, 2)) }},
		{graph.ErrShape, "[2]×3 and the memory's keys [2] differ", func() { causal.Apply(batched(), x()) }},
		{graph.ErrShape, "is longer than the memory", func() { causal.Apply(ones(g, 2, 4), ones(g, 2, 3)) }},
		{graph.ErrShape, "is longer than the memory", func() { nn.NewAttention(p, 2, 1, nn.Window(2)).Apply(ones(g, 2, 2), x()) }},
		{graph.ErrShape, "is longer than the memory", func() { nn.NewAttention(p, 2, 1, nn.Rotary(100)).Apply(ones(g, 2, 2), x()) }},
		{graph.ErrShape, "[2 3] cannot be broadcast to [3 2 2]", func() { causal.WithBias(ones(g, 2, 3)).Apply(ones(g, 2, 2), ones(g, 2, 3)) }},
		{graph.ErrShape, "shape [1], and must have 2 rows", func() { nn.NewRMSNorm(p, 2).Apply(ones(g, 1)) }},
		{graph.ErrShape, "scores has shape [1], not [2]", func() { crf.Decode(list(x(), ones(g, 1))) }},
		{graph.ErrShape, "must have no minibatch", func() { crf.Loss(list(batched()), []int{0}) }},
		{graph.ErrShape, "0 tags for 1 positions", func() { crf.Loss(list(x()), nil) }},
		{graph.ErrShape, "the input has shape [1 2], not [2]", func() { softmax.LogProbs(ones(g, 1, 2)) }},
		{graph.ErrShape, "must have no minibatch", func() { _, _ = softmax.Sample(batched()) }},

		{graph.ErrIndex, "the tag at position 1 is 2", func() { crf.Loss(list(x(), x()), []int{0, 2}) }},
		{graph.ErrIndex, "the tag at position 0 is -1", func() { crf.Loss(list(x()), []int{-1}) }},
		{graph.ErrIndex, "the word is 3, and there are 3", func() { softmax.Loss(x(), 3) }},
		{graph.ErrIndex, "the word is -1", func() { softmax.Loss(x(), -1) }},

		{graph.ErrInvalidExpr, "zero Expr", func() { causal.Apply(zero, x()) }},
		{graph.ErrInvalidExpr, "zero Expr", func() { causal.Apply(ones(g, 2, 3), zero) }},
		{graph.ErrInvalidExpr, "zero Expr", func() { crf.Loss(list(zero, x()), []int{0, 0}) }},
		{graph.ErrInvalidExpr, "zero Expr", func() { crf.Decode(list(x(), zero)) }},
		{graph.ErrInvalidExpr, "before a Re", func() { causal.Apply(stale, stale) }},
		{graph.ErrInvalidExpr, "before a Re", func() { causal.WithBias(stale).Apply(x(), x()) }},
		{graph.ErrInvalidExpr, "before a Re", func() { softmax.Loss(stale, 0) }},
		{graph.ErrInvalidExpr, "another graph", func() { causal.Apply(x(), ones(graph.New(dev), 2)) }},

		{graph.ErrArgument, "the collection is nil", func() { nn.NewCRF(nil, 2).Decode(list(x())) }},
		{graph.ErrArgument, "not made by a constructor", func() { new(nn.Attention).Apply(x(), x()) }},
		{graph.ErrArgument, "not made by a constructor", func() { new(nn.CRF).Decode(list(x())) }},
		{graph.ErrArgument, "not made by a constructor", func() { new(nn.HierarchicalSoftmax).Loss(x(), 0) }},
	} {
		g.Reset()
		c.call()
		wantFailure(t, g.Err(), c.kind, c.words)
	}
	for i, y := range list(causal.Apply(zero, zero), crf.Loss(nil, nil), crf.Decode(nil), softmax.Loss(zero, 0), softmax.LogProbs(zero)) {
		if y != zero {
			t.Errorf("call %d has no graph, and yet a result", i)
		}
	}
	if _, err := softmax.Sample(zero); !errors.Is(err, graph.ErrInvalidExpr) {
		t.Errorf("a sample of the zero Expr gives %v", err)
	}
}

func TestLoneWordIsCertain(t *testing.T) {
	dev := openCPU(t)
	g, softmax := graph.New(dev), nn.NewHierarchicalSoftmax(graph.NewParams(dev), 2, [][]int{{4, 2}})
	wantEqual(t, "loss", softmax.Loss(ones(g, 2), 0), g.Constant(graph.Dims(1), 0))
}

func TestDecodingBatchesAcrossLengths(t *testing.T) {
	dev := openCPU(t)
	g, crf := graph.New(dev, graph.Inference()), nn.NewCRF(graph.NewParams(dev), 3)
	steps := func(lengths ...int) int {
		g.Reset()
		for _, n := range lengths {
			crf.Decode(slices.Repeat([]graph.Expr{g.OneHot(3, n%3)}, n))
		}
		if err := g.Forward(); err != nil {
			t.Fatal(err)
		}
		return g.Stats().Steps
	}
	const longest = 30
	var lengths []int
	for n := range 4 * longest {
		lengths = append(lengths, 1+n%longest)
	}
	// At each position some sequences go on while others trace their path back.
	if one, all := steps(longest), steps(lengths...); all > 2*one {
		t.Errorf("%d sequences take %d steps, and the longest takes %d", len(lengths), all, one)
	}
}

func TestWordsOfABinaryTreeBatch(t *testing.T) {
	const depth = 8
	paths := make([][]int, 1<<depth)
	for word := range paths {
		for bit := range depth {
			paths[word] = append(paths[word], word>>bit&1)
		}
	}
	dev := openCPU(t, exec.Threads(1)) // with more, the buffers of its queue warm up when they please
	g, softmax := graph.New(dev), nn.NewHierarchicalSoftmax(graph.NewParams(dev), 4, paths)
	losses := make([]graph.Expr, len(paths))
	batches := func(words int) int {
		g.Reset()
		for word := range words {
			losses[word] = softmax.Loss(ones(g, 4), word)
		}
		if err := g.Backward(graph.Sum(losses[:words]...)); err != nil {
			t.Fatal(err)
		}
		return g.Stats().Batches
	}
	if two, all := batches(2), batches(len(paths)); all != two {
		t.Errorf("all words take %d batches, and two take %d", all, two)
	}
	if allocs := testing.AllocsPerRun(10, func() { batches(len(paths)) }); allocs > 0 {
		t.Errorf("a warm step allocates %g times", allocs)
	}
}

func TestWithBiasLeavesTheLayerAloneAndAllocatesNothing(t *testing.T) {
	dev := openCPU(t)
	g, a := graph.New(dev), nn.NewAttention(graph.NewParams(dev, graph.Seed(1)), 2, 1)
	data, hidden := []float32{1, 2, 3, 4}, []float32{0, float32(math.Inf(-1))}
	x, mask := g.Input(graph.Dims(2, 2), data), g.Input(graph.Dims(2), hidden)
	read, err := graph.Read(a.Apply(x, x), a.WithBias(mask).Apply(x, x), a.Apply(x, x), a.Apply(x, x.Slice(1, 0, 1)))
	if err != nil {
		t.Fatal(err)
	}
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }
	if !slices.Equal(read[0], read[2]) || !slices.EqualFunc(read[1], read[3], near) || slices.EqualFunc(read[0], read[1], near) {
		t.Errorf("before, with and after a mask, and on the first position alone: %v", read)
	}
	if allocs := testing.AllocsPerRun(10, func() {
		g.Reset()
		x := g.Input(graph.Dims(2, 2), data)
		a.WithBias(g.Input(graph.Dims(2), hidden)).Apply(x, x)
	}); allocs > 0 {
		t.Errorf("a call allocates %v times", allocs)
	}
}
