package graph_test

import (
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

func first(xs []graph.Expr) graph.Expr { return xs[0] }

// This op passes its argument on, and limits the gradient that comes back to ±1.
func ExampleNewOp() {
	clip := graph.NewOp("clip",
		func(xs []graph.Expr) graph.Expr { return xs[0] },
		func(_ []graph.Expr, _, dy graph.Expr) []graph.Expr {
			limit := dy.Graph().Constant(dy.Shape(), 1)
			return []graph.Expr{graph.Max(graph.Min(dy, limit), limit.Neg())}
		})

	dev := exec.NewCPU()
	defer dev.Close()
	g := graph.New(dev)
	x := g.Input(graph.Dims(3), []float32{-3, 0.25, 3})
	if err := g.Backward(clip.Apply(x).SquaredNorm()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.Gradient())
	// Output: [-1 0.5 1] <nil>
}

func TestBadOps(t *testing.T) {
	dev := newDevice(t)
	g, w := graph.New(dev), graph.NewParams(dev).Add("w", graph.Dims(2), graph.Constant(1))
	for words, backward := range map[string]func(dy graph.Expr) []graph.Expr{
		"Backward: mine gave 0 gradients for 1 arguments":                func(graph.Expr) []graph.Expr { return nil },
		"mine gave a gradient of shape [1] for argument 0, of shape [2]": func(dy graph.Expr) []graph.Expr { return []graph.Expr{dy.Sum()} },
		"mine gave gradient 0 from another graph than dy's":              func(graph.Expr) []graph.Expr { return []graph.Expr{g.Param(w)} },
		"Mul: the expression belongs to another graph":                   func(dy graph.Expr) []graph.Expr { return []graph.Expr{dy.Mul(g.Param(w))} },
	} {
		g.Reset()
		op := graph.NewOp("mine", first, func(_ []graph.Expr, _, dy graph.Expr) []graph.Expr { return backward(dy) })
		err := g.Backward(op.Apply(g.Param(w)).Dot(g.Param(w)))
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
		wantGradient(t, w, 0, 0)
	}
	g.Reset()
	graph.NewOp("mine", first, nil).Apply(g.Param(w))
	wantError(t, g.Err(), graph.ErrArgument, "Op.Apply: the Op lacks a function: give NewOp both")
}

func TestWhatAGradientMayNotDo(t *testing.T) {
	dev := newDevice(t)
	params := graph.NewParams(dev)
	w := params.Add("w", graph.Dims(2), graph.Constant(3))
	calls := map[string]func(x graph.Expr){
		"Values":        func(x graph.Expr) { _, _ = x.Tanh().Values() },
		"Forward":       func(x graph.Expr) { _ = x.Graph().Forward() },
		"Backward":      func(x graph.Expr) { _ = x.Graph().Backward(x.Sum()) },
		"Gradient":      func(x graph.Expr) { _, _ = x.Gradient() },
		"Reset":         func(x graph.Expr) { x.Graph().Reset() },
		"Close":         func(x graph.Expr) { _ = x.Graph().Close() },
		"Checkpoint":    func(x graph.Expr) { x.Graph().Checkpoint() },
		"Revert":        func(x graph.Expr) { _ = x.Graph().Revert() },
		"Explain":       func(x graph.Expr) { _, _ = x.Graph().Explain() },
		"CheckGradient": func(x graph.Expr) { _ = x.Graph().CheckGradient(params, func(*graph.Graph) graph.Expr { return x }) },
		"Each":          func(x graph.Expr) { _ = x.Graph().Each(t.Context(), 1, func(*graph.Graph, int) error { return nil }) },
	}
	for _, strategy := range []batcher.Strategy{batcher.Auto, batcher.None} {
		g := graph.New(dev, graph.Autobatch(strategy))
		differentiate := func(inside func(outer, dy graph.Expr)) error {
			g.Reset()
			params.ZeroGradients()
			x := g.Param(w).Square()
			op := graph.NewOp("mine", first, func(_ []graph.Expr, _, dy graph.Expr) []graph.Expr {
				inside(x, dy)
				return []graph.Expr{dy}
			})
			return g.Backward(op.Apply(x).Sum())
		}
		for name, call := range calls {
			for _, inside := range []func(outer, dy graph.Expr){
				func(outer, _ graph.Expr) { call(outer) },
				func(_, dy graph.Expr) { call(dy) },
			} {
				err := differentiate(inside)
				if !errors.Is(err, graph.ErrArgument) || !regexp.MustCompile(name+": .*the gradient of an Op").MatchString(err.Error()) {
					t.Errorf("%s under %v: got %v", name, strategy, err)
				}
				wantGradient(t, w, 0, 0)
			}
		}
		err := differentiate(func(outer, _ graph.Expr) { outer.Tanh() })
		wantError(t, err, graph.ErrInvalidExpr, "Backward: the gradient of mine recorded in another graph than dy's")
		must(t, differentiate(func(_, _ graph.Expr) {}))
		wantGradient(t, w, 6, 6)
	}
}

func wantGradient(t *testing.T, p *graph.Param, want ...float32) {
	t.Helper()
	if grad, err := p.Gradient(); !slices.Equal(grad, want) {
		t.Errorf("the gradient of %s is %v, %v; want %v", p.Name(), grad, err, want)
	}
}

func TestAGradientSeesTheWeightsOfItsMoment(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev), graph.NewParams(dev)
	w, feedback := params.Add("w", graph.Dims(1), graph.Constant(1)), params.Add("feedback", graph.Dims(1), graph.Constant(2))
	op := graph.NewOp("mine", first, func(_ []graph.Expr, _, dy graph.Expr) []graph.Expr {
		return []graph.Expr{dy.Mul(dy.Graph().Param(feedback))}
	})
	loss := op.Apply(g.Param(w))
	must(t, g.Forward())
	must(t, feedback.SetValues([]float32{5}))
	must(t, g.Backward(loss))
	wantGradient(t, w, 5)
	wantGradient(t, feedback, 0)
}

func TestCheckGradient(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev, graph.Seed(1)), graph.NewParams(dev, graph.Seed(1)) // some masks drop every element
	params.Add("frozen", graph.Dims(2), graph.Glorot()).SetFrozen(true)
	table := params.AddTable("table", 500, graph.Dims(3), graph.Uniform(0.5, 1))
	before, err := table.Values()
	must(t, err)
	for slope, want := range map[float32]error{3: nil, 3.1: graph.ErrWrongGradient, 0: graph.ErrWrongGradient} {
		cube := graph.NewOp("cube",
			func(xs []graph.Expr) graph.Expr { return xs[0].Cube() },
			func(xs []graph.Expr, _, dy graph.Expr) []graph.Expr {
				return []graph.Expr{dy.Mul(xs[0].Square()).Scale(slope)}
			})
		err := g.CheckGradient(params, func(g *graph.Graph) graph.Expr {
			return cube.Apply(g.Lookup(table, 0, 123)).Dropout(0.1).Sum()
		})
		if !errors.Is(err, want) {
			t.Errorf("a slope of %g: got %v, want %v", slope, err, want)
		}
		if after, _ := table.Values(); !slices.Equal(after, before) {
			t.Error("the values have changed")
		}
	}
}

func TestCheckGradientLeavesNoTrace(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev), graph.NewParams(dev)
	checked := params.Sub("checked")
	w, other := checked.Add("w", graph.Dims(1), graph.Constant(2)), params.Add("other", graph.Dims(1), graph.Constant(3))
	loss := func(g *graph.Graph) graph.Expr { return g.Param(w).Mul(g.Param(other)) }
	must(t, g.CheckGradient(checked, loss))
	wantGradient(t, w, 0)
	wantGradient(t, other, 0)

	defer func() {
		if values, _ := w.Values(); recover() == nil || values[0] != 2 {
			t.Errorf("after a panic, the value is %v", values)
		}
	}()
	calls := 0
	_ = g.CheckGradient(checked, func(g *graph.Graph) graph.Expr {
		if calls++; calls == 2 {
			panic("in the loss")
		}
		return loss(g)
	})
}
