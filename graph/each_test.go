package graph_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// Each example halves its number until it is below 1, and reads it at every step.
func ExampleGraph_Each() {
	dev := exec.NewCPU()
	defer dev.Close()
	g := graph.New(dev)
	numbers, steps := []float32{3, 100, 20}, make([]int, 3)
	err := g.Each(context.Background(), len(numbers), func(g *graph.Graph, i int) error {
		x := g.Input(graph.Dims(1), numbers[i:i+1])
		for {
			x, steps[i] = x.Scale(0.5), steps[i]+1
			if v, err := x.Scalar(); err != nil || v < 1 {
				return err
			}
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(steps, "steps in", g.Stats().Flushes, "flushes")
	// Output: [2 7 5] steps in 7 flushes
}

func readForever(g *graph.Graph, each func(step int)) error {
	for step := 0; ; step++ {
		if _, err := g.Constant(graph.Dims(1), 1).Scalar(); err != nil {
			return err
		}
		each(step)
	}
}

// coroutines counts the goroutines that are inside Each.
func coroutines() int {
	stacks := make([]byte, 1<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "graph.protect(")
}

func TestCancellingEachLeavesNoGoroutine(t *testing.T) {
	g := graph.New(newDevice(t))
	ctx, cancel := context.WithCancel(t.Context())
	during := 0
	err := g.Each(ctx, 4, func(g *graph.Graph, i int) error {
		return g.Each(context.WithoutCancel(ctx), 4, func(g *graph.Graph, j int) error {
			return readForever(g, func(step int) {
				if step == 5 && i == 1 && j == 1 {
					during = coroutines()
					cancel()
				}
			})
		})
	})
	wantError(t, err, context.Canceled, "Each: context canceled")
	if after := coroutines(); during != 20 || after != 0 || g.Err() != nil {
		t.Errorf("%d coroutines, then %d, and the graph's error is %v", during, after, g.Err())
	}
	err = g.Each(ctx, 4, func(*graph.Graph, int) error { return errors.New("it ran") })
	wantError(t, err, context.Canceled, "Each: context canceled")
}

// As with t.Fatal, the examples whose reads then fail exit too.
func TestGoexitInsideEach(t *testing.T) {
	for _, exits := range []int{1, 2, 4} {
		g, done, left := graph.New(newDevice(t)), make(chan bool), exits
		exit := func() {
			if left--; left >= 0 {
				runtime.Goexit()
			}
		}
		go func() {
			defer close(done)
			_ = g.Each(t.Context(), 2, func(g *graph.Graph, i int) error { // it never returns
				return g.Each(t.Context(), 3, func(g *graph.Graph, j int) error {
					defer exit()
					return readForever(g, func(int) {
						if i == 1 && j == 1 {
							runtime.Goexit()
						}
					})
				})
			})
		}()
		<-done
		g.Reset()
		if _, err := g.Constant(graph.Dims(1), 1).Scalar(); coroutines() != 0 || err != nil {
			t.Errorf("after %d exits, %d coroutines are left, and a read gives %v", exits, coroutines(), err)
		}
	}
}

func TestWhatAnExampleMayNotDo(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev), graph.NewParams(dev)
	x := g.Constant(graph.Dims(1), 1)
	must(t, g.Backward(x))
	for name, call := range map[string]func(){
		"Reset": g.Reset, "Checkpoint": g.Checkpoint,
		"Close":         func() { g.Close() },
		"Revert":        func() { _ = g.Revert() },
		"Backward":      func() { _ = g.Backward(x) },
		"Gradient":      func() { _, _ = x.Gradient() },
		"Explain":       func() { _, _ = g.Explain() },
		"CheckGradient": func() { _ = g.CheckGradient(params, nil) },
	} {
		err := g.Each(t.Context(), 1, func(*graph.Graph, int) error { call(); return nil })
		wantError(t, errors.Unwrap(err.(interface{ Unwrap() []error }).Unwrap()[0]), graph.ErrArgument,
			name+": this concerns the whole graph, and cannot be done inside Each")
	}
	if v, err := x.Scalar(); v != 1 {
		t.Errorf("afterwards: %g, %v", v, err)
	}
	wantError(t, g.Each(t.Context(), -1, func(*graph.Graph, int) error { return nil }), graph.ErrArgument,
		"Each: the number of examples, -1, is outside 0 to 1048576")
}

func TestDebugInsideEach(t *testing.T) {
	g := graph.New(newDevice(t), graph.Debug())
	err := g.Each(t.Context(), 3, func(g *graph.Graph, i int) error {
		_, err := g.Constant(graph.Dims(1), float32(1-i)).Sqrt().Scalar()
		return err
	})
	if !errors.Is(err, graph.ErrNotFinite) || !strings.HasPrefix(err.Error(), "example 2: each_test.go") || g.Err() != nil {
		t.Errorf("got %v, and the graph's error is %v", err, g.Err())
	}
}

func TestReadsOfOneBatchNeedNoGathering(t *testing.T) {
	g := graph.New(newDevice(t))
	a, b := g.Input(graph.Dims(2), []float32{1, 2}), g.Input(graph.Dims(1), []float32{3})
	must(t, g.Forward())
	read := func(xs ...graph.Expr) string {
		before := g.Stats().Steps
		values, err := graph.Read(xs...)
		must(t, err)
		return fmt.Sprint(values, " in ", g.Stats().Steps-before)
	}
	negA, negB := a.Neg(), b.Neg()
	got := []string{read(negA, negB), read(negA, negB)}
	negA, negB = a.Neg(), b.Neg()
	got = append(got, read(negB, negA))
	if got, want := strings.Join(got, "; "), "[[-1 -2] [-3]] in 1; [[-1 -2] [-3]] in 1; [[-3] [-1 -2]] in 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
