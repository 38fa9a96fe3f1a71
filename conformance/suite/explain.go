package suite

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

func explains(t *testing.T, open Opener) {
	runScenarios(t, open(t), []scenario{{"the report matches the run, and changes nothing", explainChangesNothing}})
}

func explainChangesNothing(t *testing.T, s setting) {
	g, params := s.graph(graph.RecordSites()), s.params()
	words, lstm := params.AddTable("words", 7, graph.Dims(4), graph.Glorot()), nn.NewLSTM(params, 4, 3)
	double := graph.NewOp("double",
		func(xs []graph.Expr) graph.Expr { return xs[0].Scale(2) },
		func(_ []graph.Expr, _, dy graph.Expr) []graph.Expr { return []graph.Expr{dy.Scale(2)} })
	var states, losses []graph.Expr
	for _, length := range []int{3, 7, 1} {
		var state nn.State
		for word := range length {
			state = lstm.Step(state, g.Lookup(words, word).Add(vector(g, 1, 2, 3, 4)))
		}
		states, losses = append(states, state.H), append(losses, double.Apply(state.H).NegLogSoftmax(1))
		values(t, state.H)
	}
	must(t, g.Backward(graph.Sum(losses...)))
	look := func() (o outcome) {
		o.add("states", slices.Concat(values(t, states[0]), values(t, states[1])))
		o.addGradients(t, params)
		return o
	}
	want, memory := look(), s.dev.Stats().MemoryInUse

	report, err := g.Explain()
	must(t, err)
	look().compare(t, s, 0, want)
	if after := s.dev.Stats().MemoryInUse; after > memory { // it is less if an earlier graph was collected
		t.Errorf("%d bytes are in use, and were %d", after, memory)
	}
	stats := g.Stats()
	bound, _ := g.LowerBound()
	got := [...]int{report.Nodes, report.Flushes, report.Batches, report.LowerBound}
	if want := [...]int{stats.Nodes, stats.Flushes, stats.Batches, bound}; got != want {
		t.Errorf("nodes, flushes, batches and bound are %v, want %v", got, want)
	}
	for _, split := range report.Splits {
		accounted := 1
		for _, reason := range split.Reasons {
			accounted += reason.Batches
		}
		if accounted != split.Batches {
			t.Errorf("%+v accounts for %d batches", split, accounted)
		}
	}
}
