package suite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

// serverBatches tests batching across goroutines.
func serverBatches(t *testing.T, open Opener) {
	t.Run("random programs", func(t *testing.T) { servedPrograms(t, open(t), 0) })
	t.Run("random programs in pieces", func(t *testing.T) { servedPrograms(t, open(t), 24) })
	t.Run("weights are set meanwhile", func(t *testing.T) { servedWhileSetting(t, open(t)) })
	t.Run("one version", func(t *testing.T) { servedAcrossChange(t, open(t)) })
	t.Run("one version is freed", func(t *testing.T) { servedCopiesGo(t, open(t)) })
	t.Run("one version has no room", func(t *testing.T) { servedWithoutRoom(t, open(t, exec.MemoryLimit(6<<20))) })
	t.Run("requests of requests", func(t *testing.T) { requestsOfRequests(t, open(t)) })
	t.Run("neighbours", func(t *testing.T) { neighbours(t, open(t, exec.MemoryLimit(16<<20))) })
	t.Run("memory", func(t *testing.T) { servedMemory(t, open(t)) })
	t.Run("named cells", func(t *testing.T) { servedSteps(t, open(t)) })
	t.Run("long and light", func(t *testing.T) { servedAlone(t, open(t)) })
	t.Run("checkpoints", func(t *testing.T) { servedCheckpoints(t, open(t)) })
}

func newServer(t *testing.T, dev *exec.Device, options ...graph.Option) *graph.Server {
	server := graph.NewServer(dev, append([]graph.Option{inWaves(0)}, options...)...)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

func servedPrograms(t *testing.T, dev *exec.Device, wave int64) {
	must(t, fixSeed())
	ref, s, server := unbatched(t), setting{dev: dev, strategy: batcher.Auto}, newServer(t, dev, graph.Seed(0), inWaves(wave))
	rapid.Check(t, func(t *rapid.T) {
		b := branchings().Draw(t, "branching")
		got, errs := make([]outcome, b.Examples), make([]error, b.Examples)
		var wg sync.WaitGroup
		for i := range got {
			wg.Go(func() {
				params := s.params()
				defer params.Close()
				errs[i] = server.Do(context.Background(), func(g *graph.Graph) (err error) {
					_, got[i], err = b.example(newChooser(g, params), i)
					return err
				}, graph.Stream(uint64(i)))
			})
		}
		wg.Wait()
		must(t, errors.Join(errs...))
		for i := range got {
			g, params := ref.graph(graph.Inference(), graph.Stream(uint64(i))), ref.params()
			_, want, err := b.example(newChooser(g, params), i)
			must(t, errors.Join(err, g.Close(), params.Close()))
			got[i].compare(t, s, Tolerance, want)
		}
	})
}

// servedWhileSetting keeps outdating the nodes of the parameters, in the requests and in
// the flush that merges them, by setting the weights to what they are.
func servedWhileSetting(t *testing.T, dev *exec.Device) {
	const requests, steps = 8, 20
	s, ref := setting{dev: dev, strategy: batcher.Auto}, unbatched(t)
	server, params, got := newServer(t, dev), s.params(), make(outcome, requests)
	d, refDecoder := newDecoder(params), newDecoder(ref.params())
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			if err := server.Do(t.Context(), func(g *graph.Graph) (err error) {
				got[i].data, _, err = d.decode(g, i, steps)
				return err
			}); err != nil {
				t.Error(err)
			}
		})
	}
	for stats := server.Stats(); stats.Requests < requests || stats.Running > 0; stats = server.Stats() {
		for _, p := range params.All() {
			must(t, p.SetValues(values(t, p)))
		}
		runtime.Gosched()
	}
	wg.Wait()
	var want outcome
	for i := range got {
		outputs, _, err := refDecoder.decode(ref.graph(), i, steps)
		must(t, err)
		want.add(fmt.Sprint("request ", i), outputs)
	}
	got.compare(t, s, Tolerance, want)
}

// neighbours runs good requests of many lengths among bad, oversized and cancelled ones.
func neighbours(t *testing.T, dev *exec.Device) {
	s, ref := setting{dev: dev, strategy: batcher.Auto}, unbatched(t)
	server, d, refDecoder := newServer(t, dev, graph.MaxFlush(500, 10<<20)), newDecoder(s.params()), newDecoder(ref.params())
	gone := s.params()
	closed := gone.Add("closed", graph.Dims(1), graph.Constant(1))
	must(t, gone.Close())
	bad := []struct {
		kind   error
		record func(g *graph.Graph, cancel func()) graph.Expr
	}{
		{graph.ErrIndex, func(g *graph.Graph, _ func()) graph.Expr { return g.Lookup(d.words, 8) }},
		{graph.ErrPanic, func(*graph.Graph, func()) graph.Expr { panic("oops") }},
		{graph.ErrTooLarge, func(g *graph.Graph, _ func()) graph.Expr { return g.Constant(graph.Dims(11<<20), 1) }},
		{exec.ErrOutOfMemory, func(g *graph.Graph, _ func()) graph.Expr { return g.Constant(graph.Dims(5<<20), 1) }},
		{exec.ErrClosed, func(g *graph.Graph, _ func()) graph.Expr { return g.Param(closed) }},
		{context.Canceled, func(g *graph.Graph, cancel func()) graph.Expr { cancel(); return vector(g, 1) }},
	}
	got := make(outcome, 48)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			if err := server.Do(t.Context(), func(g *graph.Graph) (err error) {
				got[i].data, _, err = d.decode(g, i%8, 1+i%12)
				return err
			}); err != nil {
				t.Error(err)
			}
		})
		wg.Go(func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			c := bad[i%len(bad)]
			fails(t, server.Do(ctx, func(g *graph.Graph) error {
				if _, _, err := d.decode(g, 0, i%5); err != nil {
					return fmt.Errorf("too early: %s", err.Error())
				}
				_, err := c.record(g, cancel).Sum().Scalar()
				return err
			}), c.kind, "")
		})
	}
	wg.Wait()
	var want outcome
	for i := range got {
		outputs, _, err := refDecoder.decode(ref.graph(), i%8, 1+i%12)
		must(t, err)
		want.add(fmt.Sprint("request ", i), outputs)
	}
	got.compare(t, s, Tolerance, want)
}

// servedMemory checks that a request that goes on holds none of the memory of the large
// ones that share its flushes.
func servedMemory(t *testing.T, dev *exec.Device) {
	const large = 1 << 18
	server, d := newServer(t, dev), newDecoder(setting{dev: dev}.params())
	idle := dev.Stats().MemoryInUse
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() {
		for ctx.Err() == nil {
			_ = server.Do(ctx, func(g *graph.Graph) error { // the last is cancelled
				_, err := g.Constant(graph.Dims(large), 1).Sum().Scalar()
				return err
			})
			runtime.Gosched()
		}
	})
	must(t, server.Do(t.Context(), func(g *graph.Graph) error {
		_, _, err := d.decode(g, 0, 200)
		return err
	}))
	stop()
	wg.Wait()
	if stats, now := server.Stats(), dev.Stats(); now.MemoryInUse != idle || now.MemoryPeak > 4*4*large || stats.Reads == stats.Flushes {
		t.Errorf("%d bytes were in use, and then %+v, with %+v", idle, now, stats)
	}
}

// servedSteps takes a recurrent step whose bias is from an earlier flush, and then
// reads that bias again in the same flush.
func servedSteps(t *testing.T, dev *exec.Device) {
	run := func(g *graph.Graph, params *graph.Params) (o outcome) {
		rnn, x := newChooser(g, params).layer(layerKey{0, 2}), vector(g, 1, -1)
		state := rnn.Step(nn.State{}, x)
		o.add("first step", values(t, state.H))
		o.add("second step and bias", values(t, graph.Concat(0, rnn.Step(state, x).H, g.Param(params.All()[2]))))
		return o
	}
	s, ref := setting{dev: dev, strategy: batcher.Auto}, unbatched(t)
	must(t, newServer(t, dev).Do(t.Context(), func(g *graph.Graph) error {
		run(g, s.params()).compare(t, s, Tolerance, run(ref.graph(), ref.params()))
		return nil
	}))
}

// servedAlone has a first read that a CPU computes with no merger, unless its weights have changed.
func servedAlone(t *testing.T, dev *exec.Device) {
	server := newServer(t, dev)
	for _, changes := range []bool{false, true} {
		step := setting{dev: dev}.params().Add("step", graph.Dims(1), graph.Constant(1))
		must(t, server.Do(t.Context(), func(g *graph.Graph) error {
			sums := []graph.Expr{vector(g, 0)}
			for i := range 200 {
				sums = append(sums, sums[i].Add(g.Param(step)))
			}
			if changes {
				must(t, step.SetValues([]float32{5}))
			}
			exactly(t, "the first read", values(t, sums[200]), 200)
			must(t, step.SetValues([]float32{7}))
			exactly(t, "what was fused away", values(t, sums[90].Add(sums[200])), 290)
			return nil
		}))
	}
}

func servedCheckpoints(t *testing.T, dev *exec.Device) {
	must(t, newServer(t, dev).Do(t.Context(), func(g *graph.Graph) error {
		inner := vector(g, 3).Shift(1) // fused away
		kept := inner.Scale(10)
		for i := range 3 {
			g.Checkpoint()
			x := inner.Add(kept).Shift(float32(i))
			exactly(t, "first read", values(t, x), float32(44+i))
			exactly(t, "second read", values(t, x.Add(inner)), float32(48+i))
			exactly(t, "third read", values(t, x.Neg()), float32(-44-i))
			must(t, g.Revert())
			values(t, g.Constant(graph.Dims(64), -1).Neg()) // takes the memory that was freed
		}
		return g.Each(t.Context(), 2, func(_ *graph.Graph, i int) error {
			exactly(t, "inside Each", values(t, []graph.Expr{inner, kept}[i]), []float32{4, 40}[i])
			return nil
		})
	}))
}
