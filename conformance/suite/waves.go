package suite

import (
	"errors"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/nn"
)

// waves tests inference in bounded memory.
func waves(t *testing.T, open Opener) {
	t.Run("random programs", func(t *testing.T) { programsInWaves(t, open(t)) })
	t.Run("memory", func(t *testing.T) { wavesBoundMemory(t, open) })
	t.Run("a small device", func(t *testing.T) { wavesShrink(t, open(t, exec.MemoryLimit(4<<20))) })
	t.Run("late reads", func(t *testing.T) { lateReads(t, open(t)) })
	t.Run("late reads of changed weights", func(t *testing.T) { lateReadsFail(t, open(t)) })
	t.Run("decoders keep their state", func(t *testing.T) { decodersKeepState(t, open(t)) })
	t.Run("caches", func(t *testing.T) { cachesGrowInPlace(t, open) })
	t.Run("revert", func(t *testing.T) { revertInWaves(t, open(t)) })
}

// inWaves sets the elements of one, or with 0 leaves them to the device. It verifies all plans.
func inWaves(elements int64) graph.Option {
	return door.Planning(planning.Config{Verify: true, Stride: stride, Wave: elements}).(graph.Option)
}

func programsInWaves(t *testing.T, dev *exec.Device) {
	must(t, fixSeed())
	ref, s, ctx := unbatched(t), setting{dev: dev, strategy: batcher.Auto}, t.Context()
	rapid.Check(t, func(t *rapid.T) {
		b, wave := branchings().Draw(t, "branching"), rapid.Int64Range(1, 400).Draw(t, "wave")
		run := func(s setting, options ...graph.Option) (o outcome) {
			g, params := s.graph(append(options, graph.Inference())...), s.params()
			defer params.Close()
			defer g.Close()
			read, choosers := make([]outcome, b.Examples), make([]*chooser, b.Examples)
			must(t, g.Each(ctx, b.Examples, func(g *graph.Graph, i int) (err error) {
				choosers[i] = newChooser(g, params)
				_, read[i], err = b.example(choosers[i], i)
				return err
			}))
			for i, c := range choosers {
				o = append(o, read[i]...)
				for _, x := range c.pool {
					o.add("late read", values(t, x))
				}
			}
			return o
		}
		run(s, inWaves(wave)).compare(t, s, Tolerance, run(ref))
	})
}

// stack is some layers on a matrix.
type stack []*nn.Linear

const stackWidth, stackDepth = 32, 8

func newStack(params *graph.Params) (s stack) {
	for i := range stackDepth {
		s = append(s, nn.NewLinear(params.Sub(fmt.Sprint(i)), stackWidth, stackWidth))
	}
	return s
}

// encode returns the output of each layer, and then their last one's mean.
func (s stack) encode(g *graph.Graph, example, columns int) (states []graph.Expr) {
	x := g.RandomUniform(graph.Dims(stackWidth, columns), -1, float32(example))
	for _, layer := range s {
		x = layer.Apply(x).Tanh()
		states = append(states, x)
	}
	return append(states, x.Mean(1))
}

func (s stack) encodeAll(t *testing.T, g *graph.Graph, examples, columns int) (states [][]graph.Expr) {
	for i := range examples {
		states = append(states, s.encode(g, i, columns))
	}
	must(t, g.Forward())
	return states
}

func wavesBoundMemory(t *testing.T, open Opener) {
	const columns, layerBytes = 64, 4 * stackWidth * 64
	peak := func(examples int) int64 {
		dev := open(t)
		s := setting{dev: dev, strategy: batcher.Auto}
		model := newStack(s.params())
		for _, states := range model.encodeAll(t, s.graph(graph.Inference(), inWaves(1<<18)), examples, columns) {
			values(t, states[stackDepth])
		}
		return dev.Stats().MemoryPeak
	}
	if few, many := peak(10), peak(100); few > 10*layerBytes*stackDepth/2 || many-few > 90*layerBytes/8 {
		t.Errorf("10 examples take %d bytes and 100 take %d, where a layer of one has %d", few, many, layerBytes)
	}
}

func wavesShrink(t *testing.T, dev *exec.Device) {
	run := func(s setting, flushes, examples int) (o outcome) {
		model, g := newStack(s.params()), s.graph(graph.Inference())
		defer g.Close()
		for range flushes {
			for _, states := range model.encodeAll(t, g, examples, 256) {
				o.add("mean", values(t, states[stackDepth]))
			}
		}
		return o
	}
	s, ref := setting{dev: dev, strategy: batcher.Auto}, setting{dev: unbatched(t).dev, strategy: batcher.Auto}
	run(s, 1, 96).compare(t, s, Tolerance, run(ref, 1, 96))
	run(s, 24, 1).compare(t, s, Tolerance, run(ref, 24, 1))
}

// lateReads reads a layer that was dropped, example by example.
func lateReads(t *testing.T, dev *exec.Device) {
	const examples, layer = 6, 3
	run := func(s setting, options ...graph.Option) (o outcome, batches [2]int) {
		g := s.graph(append(options, graph.Inference())...)
		all := newStack(s.params()).encodeAll(t, g, examples, 8)
		batches[0] = g.Stats().ProductBatches
		for _, states := range all {
			o.add("state", values(t, states[layer]))
		}
		batches[1] = g.Stats().ProductBatches
		if _, bound := g.LowerBound(); bound != stackDepth {
			t.Errorf("the bound is %d", bound)
		}
		return o, batches
	}
	s := setting{dev: dev, strategy: batcher.Auto}
	got, batches := run(s, inWaves(1<<16))
	want, _ := run(unbatched(t))
	got.compare(t, s, Tolerance, want)
	if batches != [2]int{stackDepth, stackDepth + layer + 1} {
		t.Errorf("the batches of products before and after the reads are %v", batches)
	}
}

func lateReadsFail(t *testing.T, dev *exec.Device) {
	s := setting{dev: dev, strategy: batcher.Auto}
	params, g := s.params(), s.graph(graph.Inference(), inWaves(64))
	model := newStack(params)
	states, twin := model.encodeAll(t, g, 1, 8)[0], model.encodeAll(t, s.graph(), 1, 8)[0]
	changed := params.All()[2*4] // of the fifth layer
	must(t, changed.SetValues(make([]float32, len(values(t, changed)))))
	var got, want outcome
	for _, i := range []int{stackDepth, 3} { // one is kept, and the other needs no weight that has changed
		got.add("state", values(t, states[i]))
		want.add("state", values(t, twin[i]))
	}
	got.compare(t, s, Tolerance, want)
	for _, x := range []graph.Expr{states[5], states[4].Neg(), states[5]} {
		if _, err := x.Values(); !errors.Is(err, graph.ErrWeightsChanged) {
			t.Errorf("a value that needs the former weights gives %v", err)
		}
	}
}

func decodersKeepState(t *testing.T, dev *exec.Device) {
	const examples, steps = 4, 40
	s := setting{dev: dev, strategy: batcher.Auto}
	d := newDecoder(s.params())
	run := func(options ...graph.Option) (got outcome, batches int) {
		g := s.graph(append(options, graph.Inference())...)
		got = make(outcome, examples)
		must(t, g.Each(t.Context(), examples, func(g *graph.Graph, i int) (err error) {
			got[i].data, _, err = d.decode(g, i, steps)
			return err
		}))
		return got, g.Stats().ProductBatches
	}
	want, least := run()
	got, batches := run(inWaves(4096))
	got.compare(t, s, Tolerance, want)
	if batches > least+least/10 {
		t.Errorf("%d batches of products, where keeping all values takes %d", batches, least)
	}
}

// beamSearch extends some caches for some steps, each from one of the step before, and reads their
// sums. At its end it reads a few whole, of which most are of dead beams.
func beamSearch(t *testing.T, g *graph.Graph, width, steps int, afterSteps func()) (o outcome) {
	column := func(step, beam int) graph.Expr { return g.Constant(graph.Dims(256, 1), float32(step%7+beam)) }
	beams, old := []graph.Expr{column(0, 0)}, []graph.Expr(nil)
	for step := 1; step < steps; step++ {
		var next, sums []graph.Expr
		for beam := range width {
			next = append(next, graph.Concat(1, beams[(beam+step)/2%len(beams)], column(step, beam).Softmax(0).Shift(float32(beam))))
			sums = append(sums, next[beam].Mean())
		}
		o.add("means", values(t, graph.Concat(0, sums...)))
		beams = next
		if step%(steps/3) == 0 {
			old = append(old, next...)
		}
	}
	afterSteps()
	for _, cache := range old {
		o.add("an old cache", values(t, cache))
	}
	return o
}

func cachesGrowInPlace(t *testing.T, open Opener) {
	const steps, cacheBytes = 120, 120 * 256 * 4
	for _, width := range []int{1, 4} {
		want := beamSearch(t, unbatched(t).graph(), width, steps, func() {})
		for _, isServed := range []bool{false, true} {
			s := setting{dev: open(t), strategy: batcher.Auto}
			check := func(g *graph.Graph) error {
				beamSearch(t, g, width, steps, func() {
					if peak := s.dev.Stats().MemoryPeak; peak > int64(5*width*cacheBytes) {
						t.Errorf("%d beams take %d bytes, where one cache has %d", width, peak, cacheBytes)
					}
				}).compare(t, s, Tolerance, want)
				return nil
			}
			if isServed {
				must(t, newServer(t, s.dev).Do(t.Context(), check))
			} else {
				must(t, check(s.graph(graph.Inference())))
			}
		}
	}
}

// revertInWaves goes back to before the waves began, and then appends to a cache again and again.
func revertInWaves(t *testing.T, dev *exec.Device) {
	g := setting{dev: dev, strategy: batcher.Auto}.graph(graph.Inference(), inWaves(512))
	cache := vector(g, 1).Shift(1)
	g.Checkpoint()
	exactly(t, "a large sum", values(t, g.Constant(graph.Dims(1024), 1).Add(cache).Sum()), 3072)
	must(t, g.Revert())
	for i := range 5 {
		cache = graph.Concat(1, cache, vector(g, float32(i)))
		values(t, cache)
	}
	var inUse int64
	for i := range 20 {
		g.Checkpoint()
		longer := cache
		for range 1 + i%8 {
			longer = graph.Concat(1, longer, vector(g, float32(i)))
			exactly(t, "the last column", values(t, longer)[longer.Shape().Dim(1)-1:], float32(i))
		}
		must(t, g.Revert())
		exactly(t, "the cache", values(t, cache), 2, 0, 1, 2, 3, 4)
		if i == 8 {
			inUse = dev.Stats().MemoryInUse
		}
	}
	if now := dev.Stats().MemoryInUse; now > inUse {
		t.Errorf("the memory in use has grown from %d to %d bytes", inUse, now)
	}
}
