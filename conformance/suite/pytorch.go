package suite

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/conformance/reference"
	"github.com/shoal-ml/shoal/graph"
)

// pytorchLines is written by make_pytorch.py, beside it.
//
//go:embed testdata/pytorch.jsonl
var pytorchLines []byte

// pytorchCase is what PyTorch computes for an op.
type pytorchCase struct {
	Op    string
	Attrs struct {
		Heads, KeyHeads, Window, First, Axis, N    int
		Causal, RMS                                bool
		Scale, Base, Epsilon, Low, High, Smoothing float32
		Axes, Indices, Lengths                     []int
	}
	Args     []reference.Tensor
	Out      reference.Tensor
	OutGrad  reference.Floats   `json:"out_grad"`
	ArgGrads []reference.Floats `json:"arg_grads"`
}

// agreesWithPyTorch records all cases in one graph. Each op comes in several lengths, so
// its batches are ragged.
func agreesWithPyTorch(t *testing.T, open Opener) {
	var cases []pytorchCase
	for line := range bytes.Lines(pytorchLines) {
		var c pytorchCase
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		must(t, decoder.Decode(&c))
		cases = append(cases, c)
	}
	runScenarios(t, open(t), []scenario{{"values and gradients", func(t *testing.T, s setting) {
		g, params := s.graph(), s.params()
		defer params.Close()
		defer g.Close()
		recorded, losses := make([]recordedCase, len(cases)), make([]graph.Expr, len(cases))
		for i := range cases {
			recorded[i] = cases[i].record(t, g, params)
			losses[i] = recorded[i].loss
		}
		must(t, g.Backward(graph.Sum(losses...)))
		for i, c := range cases {
			what := fmt.Sprintf("%s on line %d", c.Op, i+1)
			near(t, what, values(t, recorded[i].y), c.Out.Values...)
			for k, p := range recorded[i].args {
				near(t, fmt.Sprint(what, ": gradient of operand ", k), gradient(t, p), c.ArgGrads[k]...)
			}
		}
	}}})
}

func (c *pytorchCase) record(t *testing.T, g *graph.Graph, params *graph.Params) (r recordedCase) {
	if c.Op == "LookupColumns" {
		table := c.Args[0]
		r.args = append(r.args, params.AddTable("table", table.Dims[1], graph.Dims(table.Dims[0]), graph.FromValues(table.Values)))
		r.y = g.LookupColumns(r.args[0], c.Attrs.Indices...)
	} else {
		var xs [4]graph.Expr
		for k, arg := range c.Args {
			s, stored := arg.Shape(), graph.Dims(arg.Dims...)
			if arg.Batch > 1 {
				stored = graph.Dims(s.Size())
			}
			r.args = append(r.args, params.Add("operand", stored, graph.FromValues(arg.Values)))
			xs[k] = g.Param(r.args[k]).Reshape(s)
		}
		r.y = c.apply(xs[0], xs[1], xs[2], xs[3])
	}
	must(t, g.Err())
	if want := c.Out.Shape(); r.y.Shape() != want {
		t.Fatalf("%s gives shape %v, want %v", c.Op, r.y.Shape(), want)
	}
	r.loss = r.y.Dot(g.Input(r.y.Shape(), c.OutGrad)).Sum(graph.Batch)
	return r
}

var pytorchBinaryOps = map[string]func(x, y expr) expr{
	"Greater": expr.Greater, "Less": expr.Less, "GreaterEqual": expr.GreaterEqual, "LessEqual": expr.LessEqual,
	"Equal": expr.Equal, "NotEqual": expr.NotEqual, "MatMul": expr.MatMul,
}

// apply takes the zero Expr for each operand that the case lacks.
func (c *pytorchCase) apply(x, y, z, bias expr) expr {
	switch a := &c.Attrs; c.Op {
	case "Attend":
		return graph.Attend(x, y, z, graph.Attention{
			Heads: a.Heads, KeyHeads: a.KeyHeads, Causal: a.Causal, Window: a.Window, Scale: a.Scale, Bias: bias,
		})
	case "Rotary":
		return x.Rotary(a.Heads, a.First, a.Base)
	case "Normalize":
		return x.Normalize(graph.Normalization{Epsilon: a.Epsilon, RMS: a.RMS, Gain: y, Bias: z}, a.Axes...)
	case "Where":
		return graph.Where(x, y, z)
	case "Clamp":
		return x.Clamp(a.Low, a.High)
	case "NegLogSoftmaxColumns":
		return x.NegLogSoftmaxColumns(a.Smoothing, a.Indices...)
	case "PickEach":
		return x.PickEach(a.Axis, a.Indices...)
	case "ScatterAdd":
		return x.ScatterAdd(a.Axis, a.N, a.Indices...)
	case "SumSegments":
		return x.SumSegments(a.Axis, a.Lengths...)
	case "Bilinear":
		return graph.Bilinear(x, y, z)
	default:
		return pytorchBinaryOps[c.Op](x, y)
	}
}
