package explain_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/explain"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/optim"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// model makes graphs of vectors of 4 elements.
type model struct {
	*graph.Graph
	params *graph.Params
	dev    *exec.Device
}

func newModel(t *testing.T, options ...graph.Option) model {
	dev := exec.NewCPU()
	t.Cleanup(func() { dev.Close() })
	return model{graph.New(dev, options...), graph.NewParams(dev), dev}
}

func (m model) input() graph.Expr { return m.Input(graph.Dims(4), []float32{1, 2, 3, 4}) }

func (m model) weight(name string, rows int) graph.Expr {
	return m.Param(m.params.Add(name, graph.Dims(rows, 4), graph.Glorot()))
}

func (m model) report(t *testing.T) *explain.Report {
	t.Helper()
	r, err := m.Explain()
	must(t, err)
	return r
}

func TestEachCauseIsNamed(t *testing.T) {
	read := func(x graph.Expr) { _, _ = x.Values() } // a failure sticks
	for cause, example := range map[explain.Cause]func(m model, i int, prev graph.Expr) graph.Expr{
		explain.Dependency:         func(_ model, _ int, prev graph.Expr) graph.Expr { return prev.Softmax(0) },
		explain.DifferentWeights:   func(m model, _ int, _ graph.Expr) graph.Expr { return m.weight("w", 4).MatMul(m.input()) },
		explain.DifferentShapes:    func(m model, i int, _ graph.Expr) graph.Expr { return m.weight("w", 2+i).MatMul(m.input()) },
		explain.DifferentConstants: func(m model, i int, _ graph.Expr) graph.Expr { return m.input().ELU(float32(2 + i)) },
		explain.Order:              func(m model, _ int, _ graph.Expr) graph.Expr { return m.input().Tanh() },
		explain.ReadOutsideEach: func(m model, _ int, prev graph.Expr) graph.Expr {
			read(m.input().Softmax(0))
			return prev
		},
		explain.ReadInsideEach: func(m model, _ int, prev graph.Expr) graph.Expr {
			must(t, m.Each(context.Background(), 3, func(*graph.Graph, int) error { read(m.input().Softmax(0)); return nil }))
			return prev
		},
	} {
		m := newModel(t)
		if cause == explain.Order {
			m = newModel(t, graph.Autobatch(batcher.None))
		}
		x := m.input()
		for i := range 5 {
			x = example(m, i, x)
		}
		want := []explain.Reason{{Cause: cause, Batches: 4}}
		if splits := m.report(t).Splits; len(splits) != 1 || !slices.Equal(splits[0].Reasons, want) {
			t.Errorf("got %+v, want one split with %+v", splits, want)
		}
	}
}

func TestSplitsNameTheLines(t *testing.T) {
	m := newModel(t, graph.RecordSites())
	_, _, line, _ := runtime.Caller(0)
	for range 2 {
		x := m.input().Softmax(0)
		_, err := x.Values()
		must(t, err)
	}
	s := m.report(t).Splits[0]
	got, want := s.Site+" "+s.Reasons[0].Site, fmt.Sprintf("report_test.go:%d report_test.go:%d", line+2, line+3)
	if got != want {
		t.Errorf("the work and the read are at %s, want %s", got, want)
	}
}

func TestOpsAreSummed(t *testing.T) {
	m := newModel(t)
	w := m.weight("w", 4)
	var losses []graph.Expr
	for _, depth := range []int{1, 2, 3} {
		x := m.input()
		for range depth {
			x = w.MatMul(x)
		}
		losses = append(losses, graph.Concat(0, x, x).Sum())
	}
	must(t, errors.Join(m.Backward(graph.Sum(losses...)), optim.NewSGD(m.params, 0.1).Step()))
	m.Checkpoint()
	must(t, errors.Join(m.input().Tanh().Graph().Forward(), m.Revert()))
	must(t, m.Backward(m.input().Sum()))
	ops := map[string]explain.Op{}
	for _, op := range m.report(t).Ops {
		ops[op.Name] = op
	}
	if op := ops["Product"]; op.Batches != 3 || op.LowerBound != 3 || op.MeanWidth != 2 || op.MaxWidth != 3 {
		t.Errorf("products: %+v", op)
	}
	if op := ops["Concat"]; op.Batches != 1 || op.Copied != 3*8*4 {
		t.Errorf("concatenations: %+v", op)
	}
	if op, ok := ops["Tanh"]; ok {
		t.Errorf("what was reverted is there: %+v", op)
	}
}

func TestWhatCannotBeExplained(t *testing.T) {
	explainer := func(g *graph.Graph) error { _, err := g.Explain(); return err }
	m := newModel(t)
	inEach := m.Each(context.Background(), 1, func(g *graph.Graph, _ int) error { return explainer(g) })
	if !errors.Is(inEach, graph.ErrArgument) {
		t.Errorf("inside Each: %v", inEach)
	}
	must(t, m.weight("w", 4).MatMul(m.input()).Graph().Forward())
	must(t, m.params.Close())
	if err := explainer(m.Graph); !errors.Is(err, exec.ErrClosed) {
		t.Errorf("with closed parameters: %v", err)
	}
	dev := exec.NewCPU()
	defer dev.Close()
	server := graph.NewServer(dev)
	defer server.Close()
	if err := server.Do(context.Background(), explainer); !errors.Is(err, graph.ErrArgument) {
		t.Errorf("in a request: %v", err)
	}
}

func TestOpsOfOneNameAreNoSplit(t *testing.T) {
	m := newModel(t)
	graph.Sum(m.input().Sum(), m.input().Sum())
	if splits := m.report(t).Splits; len(splits) != 0 {
		t.Errorf("a sum of terms and a sum of elements are reported as one kind of work: %+v", splits)
	}
}
