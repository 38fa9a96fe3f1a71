package graph_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/shoal-ml/shoal/conformance/suite"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An op is whatever is exported and returns an Expr.
func TestTheSuiteHasEveryOp(t *testing.T) {
	names, err := filepath.Glob("*.go")
	must(t, err)
	var ops []string
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		must(t, err)
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.IsExported() && f.Type.Results.NumFields() == 1 {
				if result, ok := f.Type.Results.List[0].Type.(*ast.Ident); ok && result.Name == "Expr" && f.Name.Name != "Fail" {
					ops = append(ops, f.Name.Name)
				}
			}
		}
	}
	slices.Sort(ops)
	ops = slices.Compact(ops) // a function and a method may share a name
	if tested := slices.Compact(slices.Sorted(slices.Values(suite.OpNames()))); !slices.Equal(ops, tested) {
		t.Errorf("the ops are\n%v\nand the suite has\n%v", ops, tested)
	}
}

func TestInputsAndReadsAreCopies(t *testing.T) {
	data := []float32{1, 2}
	x := graph.New(newDevice(t)).Input(graph.Dims(2), data)
	for range 2 {
		clear(data)
		var err error
		if data, err = x.Values(); !slices.Equal(data, []float32{1, 2}) {
			t.Fatalf("got %v, %v, want [1 2]", data, err)
		}
	}
}

func TestNames(t *testing.T) {
	params := graph.NewParams(newDevice(t))
	for _, c := range []*graph.Params{params, params, params.Sub("a"), params.Sub("a").Sub("b")} {
		c.Add("w", graph.Dims(1), graph.Init{})
	}
	var got []string
	for _, p := range params.All() {
		got = append(got, p.Name())
	}
	if want := []string{"w", "w_1", "a/w", "a_1/b/w"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAllGivesWhatAddReturned(t *testing.T) {
	params := graph.NewParams(newDevice(t))
	sub := params.Sub("sub")
	w := params.Add("w", graph.Dims(1), graph.Init{})
	sub.Add("bad", graph.Dims(0), graph.Init{})
	table := sub.AddTable("table", 2, graph.Dims(1), graph.Init{})
	if !slices.Equal(params.All(), []*graph.Param{w, table}) || !slices.Equal(sub.All(), []*graph.Param{table}) {
		t.Errorf("got %v and %v for %p and %p", params.All(), sub.All(), w, table)
	}
}

// steadyRuns are enough for the mean to round away what is allocated only once, as by a thread's
// first work or by the timer of another test's device.
const steadyRuns = 200

func TestAWarmStepAllocatesNothing(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev), graph.NewParams(dev)
	words, lstm := params.AddTable("words", 9, graph.Dims(8), graph.Glorot()), nn.NewLSTM(params, 8, 8)
	opt := optim.NewAdam(params, 0.01)
	losses := make([]graph.Expr, 8)
	step := func() {
		g.Reset()
		for i := range losses {
			var s nn.State
			for word := range i + 1 {
				s = lstm.Step(s, g.Lookup(words, word).Dropout(0.1))
			}
			losses[i] = s.H.NegLogSoftmax(i)
		}
		loss := graph.Sum(losses...)
		_, err := loss.Scalar()
		must(t, err)
		must(t, g.Backward(loss))
		must(t, opt.Step())
	}
	step()
	if allocs := testing.AllocsPerRun(steadyRuns, step); allocs != 0 {
		t.Errorf("a step makes %g allocations", allocs)
	}
}

func TestRowMajorOfAMinibatch(t *testing.T) {
	s, data := graph.Dims(2, 3, 2).Batched(2), make([]float64, 24)
	for i := range data {
		data[i] = float64(i)
	}
	values, err := graph.FromRowMajor(s, data)
	must(t, err)
	// NumPy's a[1, 1, 2, 0] of the shape (2, 2, 3, 2).
	if v, err := graph.New(newDevice(t)).Input(s, values).Pick(graph.Batch, 1).Pick(0, 1).Pick(0, 2).Pick(0, 0).Scalar(); v != 22 {
		t.Errorf("got %g, %v, want 22", v, err)
	}
	if back, err := graph.ToRowMajor[float64](s, values); !slices.Equal(back, data) {
		t.Errorf("got %v, %v", back, err)
	}
	_, err = graph.FromRowMajor(s, data[1:])
	wantError(t, err, graph.ErrShape, "FromRowMajor: 23 values for shape [2 3 2]×2")
}

func TestAnExprBehindAnEarlierLossHasNoGradient(t *testing.T) {
	g := graph.New(newDevice(t))
	xs := []graph.Expr{g.Input(graph.Dims(1), []float32{1}), g.Input(graph.Dims(1), []float32{2})}
	for i, x := range xs {
		must(t, g.Backward(x.Square()))
		if grad, err := xs[1-i].Gradient(); err != nil || grad[0] != 0 {
			t.Errorf("after loss %d, the other input has %v, %v", i, grad, err)
		}
	}
}

// The planner counts the nodes of a stretch of tape without its parameters, so it must not hear
// of those that a later flush, or a Revert, has taken.
func TestParametersAfterTheEndOfAFlush(t *testing.T) {
	dev := newDevice(t)
	g, params := graph.New(dev), graph.NewParams(dev)
	two, x := g.Constant(graph.Dims(1), 2), g.Input(graph.Dims(1), []float32{3})
	g.Checkpoint()
	for i := range 3 {
		g.Param(params.Add(strconv.Itoa(i), graph.Dims(1), graph.Constant(1)))
	}
	_, err := g.Explain()
	must(t, err)
	must(t, g.Revert())
	must(t, g.Backward(x.Mul(two)))
	if grad, err := x.Gradient(); err != nil || grad[0] != 2 {
		t.Errorf("the gradient is %v, %v, want 2", grad, err)
	}
}
