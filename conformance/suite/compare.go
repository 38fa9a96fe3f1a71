package suite

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/graph"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// tensor is an expression or a parameter.
type tensor interface {
	Values() ([]float32, error)
	Gradient() ([]float32, error)
}

func values(t failer, x tensor) []float32 {
	t.Helper()
	v, err := x.Values()
	must(t, err)
	return v
}

func gradient(t failer, x tensor) []float32 {
	t.Helper()
	v, err := x.Gradient()
	must(t, err)
	return v
}

func scalar(t failer, x graph.Expr) float32 {
	t.Helper()
	v, err := x.Scalar()
	must(t, err)
	return v
}

func vector(g *graph.Graph, data ...float32) graph.Expr { return g.Input(graph.Dims(len(data)), data) }

// within fails unless each element is within tolerance·(1 + |want|). NaN never is.
func within(t failer, what string, tolerance float64, got, want []float32) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d elements, want %d", what, len(got), len(want))
	}
	for i, w := range want {
		if got[i] != w && (math.IsInf(float64(w), 0) || !(math.Abs(float64(got[i])-float64(w)) <= tolerance*(1+math.Abs(float64(w))))) {
			t.Fatalf("%s: element %d of %d is %g, want %g", what, i, len(want), got[i], w)
		}
	}
}

func near(t failer, what string, got []float32, want ...float32) {
	t.Helper()
	within(t, what, Tolerance, got, want)
}

func exactly(t failer, what string, got []float32, want ...float32) {
	t.Helper()
	within(t, what, 0, got, want)
}

// outcome is named tensors from one run, in order.
type outcome []named

type named struct {
	name string
	data []float32
}

func (o *outcome) add(name string, data []float32) { *o = append(*o, named{name, data}) }

func (o *outcome) addGradients(t failer, params *graph.Params) {
	for _, p := range params.All() {
		o.add("gradient of "+p.Name(), gradient(t, p))
	}
}

func (o outcome) compare(t failer, s setting, tolerance float64, want outcome) {
	t.Helper()
	if len(o) != len(want) {
		t.Fatalf("%v: got %d tensors, want %d", s, len(o), len(want))
	}
	for i, w := range want {
		within(t, s.String()+": "+w.name, tolerance, o[i].data, w.data)
	}
}

func fails(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %q, want %q with the words %q", err, kind, words)
	}
}
