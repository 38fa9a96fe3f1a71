package suite

import (
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/conformance/reference"
	"github.com/shoal-ml/shoal/graph"
)

// opCase is a line of ops.jsonl.
type opCase struct {
	ID, Op   string
	Args     []reference.Tensor
	Attrs    dynetAttrs
	Out      reference.Tensor
	OutGrad  reference.Floats   `json:"out_grad"`
	ArgGrads []reference.Floats `json:"arg_grads"`
}

// recordedCase is an opCase in a graph.
type recordedCase struct {
	args    []*graph.Param
	y, loss graph.Expr
}

// referenceOps checks each case alone, and in one graph with all the others.
func referenceOps(t *testing.T, open Opener) {
	cases, dev := reference.Cases[opCase](t, "ops.jsonl"), open(t)
	t.Run("alone", func(t *testing.T) {
		s := setting{dev: dev, strategy: batcher.None}
		for _, c := range cases {
			t.Run(c.ID, func(t *testing.T) {
				g, params := s.graph(), s.params()
				defer params.Close()
				defer g.Close()
				r := c.record(t, g, params)
				must(t, g.Backward(r.loss))
				c.check(t, r)
			})
		}
	})
	t.Run("batched", func(t *testing.T) {
		s := setting{dev: dev, strategy: batcher.Auto}
		g, params := s.graph(), s.params()
		var recorded []recordedCase
		var losses []graph.Expr
		for _, c := range cases {
			for range 2 { // so that every case shares its batches
				recorded = append(recorded, c.record(t, g, params))
				losses = append(losses, recorded[len(recorded)-1].loss)
			}
		}
		must(t, g.Backward(graph.Sum(losses...)))
		for i, c := range cases {
			t.Run(c.ID, func(t *testing.T) {
				c.check(t, recorded[2*i])
				c.check(t, recorded[2*i+1])
			})
		}
	})
}

func (c opCase) record(t *testing.T, g *graph.Graph, params *graph.Params) (r recordedCase) {
	port := dynetOps[c.Op]
	if port == nil {
		t.Fatalf("%s: no port of %q", c.ID, c.Op)
	}
	call := dynetCall{dynetAttrs: c.Attrs, g: g}
	for _, arg := range c.Args {
		// An argument with a minibatch is a table, all of whose rows are looked up.
		init, rows := graph.FromValues(arg.Values), make([]int, arg.Batch)
		for i := range rows {
			rows[i] = i
		}
		last := len(arg.Dims) - 1
		switch {
		case c.Op == "lookup" || c.Op == "const_lookup" || c.Attrs.Table:
			call.table = params.AddTable("table", arg.Dims[last], graph.Dims(arg.Dims[:last]...), init)
			r.args, call.xs = append(r.args, call.table), append(call.xs, g.Param(call.table))
		case arg.Batch > 1:
			p := params.AddTable("batch", arg.Batch, graph.Dims(arg.Dims...), init)
			r.args, call.xs = append(r.args, p), append(call.xs, g.Lookup(p, rows...))
		default:
			p := params.Add("dense", arg.Shape(), init)
			r.args, call.xs = append(r.args, p), append(call.xs, g.Param(p))
		}
	}
	r.y = port(call)
	must(t, g.Err())
	if r.y.Shape() != c.Out.Shape() {
		t.Fatalf("%s: shape %v, want %v", c.ID, r.y.Shape(), c.Out.Shape())
	}
	// The loss may be NaN where the result is −∞, but its gradient is OutGrad all the same.
	r.loss = r.y.Dot(g.Input(r.y.Shape(), c.OutGrad)).Sum(graph.Batch)
	return r
}

func (c opCase) check(t *testing.T, r recordedCase) {
	near(t, "value", values(t, r.y), c.Out.Values...)
	for i, want := range c.ArgGrads {
		if want != nil {
			near(t, fmt.Sprint("gradient ", i), gradient(t, r.args[i]), want...)
		}
	}
}
