package cuda

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/conformance/suite"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/nn"
)

// onAllPaths runs a test with cooperative launches, with plain ones and cuBLAS, and in the background.
func onAllPaths(t *testing.T, test func(*testing.T, rig)) {
	onBoth(t, func(t *testing.T, r rig) {
		t.Run("cooperative", func(t *testing.T) { test(t, r) })
		t.Run("plain", func(t *testing.T) { test(t, r.plain()) })
		t.Run("background", func(t *testing.T) { test(t, r.inBackground()) })
	})
}

func TestTablesArriveBeforeTheirKernels(t *testing.T) {
	onAllPaths(t, func(t *testing.T, r rig) { shuffles(t, r.twoSlots(), scaled(1000, 100), 64) })
}

func TestATableLargerThanTheRing(t *testing.T) {
	onAllPaths(t, func(t *testing.T, r rig) { shuffles(t, r.twoSlots(), 5, 10_000) })
}

// shuffles queues plans behind a stalled stream. Each shuffles some numbers in its own
// way, twice over so that it has two phases.
func shuffles(t *testing.T, r rig, plans, rows int) {
	d := r.openStalling(t)
	rt, random := door.Runtime(d.Device), rand.New(rand.NewPCG(1, 2))
	block, err := rt.Alloc((1 + plans) * rows)
	must(t, err)
	want := make([]float32, (1+plans)*rows)
	for i := range rows {
		want[i] = float32(1 + i)
	}
	must(t, device.Write(rt, block.Addr, want))

	before := d.Stats()
	var p plan.Plan
	var g plan.Gatherer
	for n := 1; n <= plans; n++ {
		p.Reset()
		between, first, second := p.NewBuffer(rows, false), random.Perm(rows), random.Perm(rows)
		for i, from := range first {
			g.Copy(between.Plus(i), block.Addr.Plus(from), 1)
		}
		g.AddTo(&p)
		for i, from := range second {
			g.Copy(block.Addr.Plus(n*rows+i), between.Plus(from), 1)
			want[n*rows+i] = want[first[from]]
		}
		g.AddTo(&p)
		if n%10 == 1 {
			d.stall()
		}
		_, err := rt.Run(&p)
		must(t, err)
	}
	after, got := d.Stats(), make([]float32, len(want))
	must(t, device.Read(rt, block.Addr, got))
	must(t, differ(got, want, 0))
	// Whether the host outruns a real card is a matter of timing.
	if after.Stalls == before.Stalls && !r.real || after.Waits != before.Waits {
		t.Errorf("want the ring to fill up and nothing else to wait, but the statistics went from %+v to %+v", before, after)
	}
}

func TestAStepWaitsOnlyForItsLoss(t *testing.T) {
	onAllPaths(t, func(t *testing.T, r rig) {
		const steps = 20
		d := r.open(t)
		m := newTrainee(d.Device, 16)
		_, err := m.train(5)
		must(t, err)
		before := d.Stats()
		_, err = m.train(steps)
		must(t, err)
		after := d.Stats()
		if waits, stalls := after.Waits-before.Waits, after.Stalls-before.Stalls; waits != steps || stalls != 0 {
			t.Errorf("%d steps had %d waits and %d stalls", steps, waits, stalls)
		}
	})
}

// frozenBiLSTM returns a function that gives the gradients of the inputs of one of
// several sentences. With no weight gradients to follow it, the product that makes
// them is the last thing that the backward pass does.
func frozenBiLSTM(dev *exec.Device) func(sentence int) ([]float32, error) {
	const words, size = 3, 8
	params, g := graph.NewParams(dev, graph.Seed(1)), graph.New(dev)
	lstm := nn.NewBiLSTM(params, size, size)
	for _, p := range params.All() {
		p.SetFrozen(true)
	}
	return func(sentence int) (all []float32, err error) {
		g.Reset()
		var xs []graph.Expr
		for i := range words {
			xs = append(xs, g.Input(graph.Dims(size), slices.Repeat([]float32{float32(sentence-i) / 4}, size)))
		}
		err = g.Backward(graph.Sum(lstm.Append(nil, xs)...).Sum())
		for _, x := range xs {
			gradient, failure := x.Gradient()
			all, err = append(all, gradient...), errors.Join(err, failure)
		}
		return all, err
	}
}

func TestInputGradientsAreCompleteOnAnyThread(t *testing.T) {
	onAllPaths(t, func(t *testing.T, r rig) {
		const sentences = 7
		cpu := exec.NewCPU()
		defer cpu.Close()
		reference, gradients := frozenBiLSTM(cpu), frozenBiLSTM(r.open(t).Device)
		for i := range scaled(1000, 20) {
			want, err := reference(i % sentences)
			must(t, err)
			result := make(chan error)
			go func() {
				runtime.LockOSThread() // never undone, so the thread ends and the next is new to CUDA
				got, err := gradients(i % sentences)
				result <- errors.Join(err, differ(got, want, suite.Tolerance))
			}()
			if err := <-result; err != nil {
				t.Fatalf("round %d: %v", i, err)
			}
		}
	})
}

// Parameters and an optimizer's state are read and set by device.Read and device.Write.
func TestCopiesKeepProgramOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		d := r.openStalling(t)
		rt := door.Runtime(d.Device)
		state, err := rt.Alloc(1)
		must(t, err)
		var b elem.Builder
		b.Store(0, 0, b.With(elem.Scale, 2, b.Load(0, 0)))
		program, at := b.Program(), []plan.Seq{plan.Spaced(state.Addr, 0, 1)}
		double := func() {
			var p plan.Plan
			p.Add(plan.Step{Kind: plan.Map, Program: program, InPlace: true, Rows: 1}, at, at, []plan.Seq{plan.Same(1, 1)})
			d.stall()
			_, err := rt.Run(&p)
			must(t, err)
		}
		got := make([]float32, 1)
		for i := range scaled(50, 5) {
			double()
			must(t, device.Write(rt, state.Addr, []float32{float32(i + 1)}))
			double()
			must(t, device.Read(rt, state.Addr, got))
			must(t, differ(got, []float32{2 * float32(i+1)}, 0))
		}
	})
}

// The same script runs with its work piled up, and with the device idle before each
// action. Dropout makes the results depend on the generator, and Adam on its moments.
func TestTrainingStateKeepsProgramOrder(t *testing.T) {
	script := func(t *testing.T, dev *exec.Device, before func()) (seen []float32) {
		m := newTrainee(dev, 8)
		see := func(values []float32, err error) {
			must(t, err)
			seen = append(seen, values...)
		}
		for i := range scaled(30, 6) {
			before()
			must(t, m.g.Backward(m.record()))
			if before(); i%3 == 0 {
				see(m.words.Gradient())
			}
			must(t, m.opt.Step())
			if before(); i%2 == 0 {
				must(t, m.words.SetValues(slices.Repeat([]float32{float32(i) / 30}, m.words.Shape().Size())))
			}
			see(m.words.Values())
		}
		return seen
	}
	onAllPaths(t, func(t *testing.T, r rig) {
		busy, idle := r.openStalling(t), r.open(t)
		got, want := script(t, busy.Device, busy.stall), script(t, idle.Device, func() { must(t, idle.Wait()) })
		if err := differ(got, want, 0); err != nil {
			t.Fatalf("with work queued: %v", err)
		}
	})
}
