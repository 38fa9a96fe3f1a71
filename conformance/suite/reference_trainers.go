package suite

import (
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/conformance/reference"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/optim"
)

const trainerTolerance = 2e-6

// trainerCase is a line of trainers.jsonl.
type trainerCase struct {
	ID, Trainer   string
	Hyper         map[string]float32
	Defaults      bool // Hyper holds DyNet's defaults
	Clipping      bool
	ClipThreshold float32 `json:"clip_threshold"`
	SparseUpdates bool    `json:"sparse_updates"`
	WeightDecay   float32 `json:"weight_decay"`
	Dense, Lookup reference.Tensor
	Steps         []trainerStep
}

type trainerStep struct {
	DenseGrad   reference.Floats `json:"dense_grad"`
	LookupGrads []struct {
		Row  int
		Grad reference.Floats
	} `json:"lookup_grads"`
	LearningRate float32          `json:"learning_rate"`
	DenseAfter   reference.Floats `json:"dense_after"`
	LookupAfter  reference.Floats `json:"lookup_after"`
}

// referenceTrainers replays each case by itself, and with the gradients of all
// cases coming from one backward pass.
func referenceTrainers(t *testing.T, open Opener) {
	s := setting{dev: open(t), strategy: batcher.Auto}
	cases := reference.Cases[trainerCase](t, "trainers.jsonl")
	together := replay(t, s, cases...)
	for i, c := range cases {
		t.Run(c.ID, func(t *testing.T) {
			var want outcome
			for n, step := range c.Steps {
				want.addStep(n, step.LearningRate, step.DenseAfter, step.LookupAfter)
			}
			t.Run("alone", func(t *testing.T) { replay(t, s, c)[0].compare(t, s, trainerTolerance, want) })
			t.Run("batched", func(t *testing.T) { together[i].compare(t, s, trainerTolerance, want) })
		})
	}
}

func (o *outcome) addStep(n int, rate float32, dense, table []float32) {
	o.add(fmt.Sprint("rate of step ", n+1), []float32{rate})
	o.add(fmt.Sprint("dense parameter after step ", n+1), dense)
	o.add(fmt.Sprint("table after step ", n+1), table)
}

// replay takes the steps of some cases side by side, each with its own optimizer.
func replay(t *testing.T, s setting, cases ...trainerCase) []outcome {
	g, all := s.graph(), s.params()
	defer all.Close()
	defer g.Close()
	type trainee struct {
		dense, table *graph.Param
		row          graph.Shape
		opt          *optim.Optimizer
	}
	trainees, steps := make([]trainee, len(cases)), 0
	for i, c := range cases {
		params, last := all.Sub(c.ID), len(c.Lookup.Dims)-1
		row := graph.Dims(c.Lookup.Dims[:last]...)
		trainees[i] = trainee{
			dense: params.Add("dense", c.Dense.Shape(), graph.FromValues(c.Dense.Values)),
			table: params.AddTable("table", c.Lookup.Dims[last], row, graph.FromValues(c.Lookup.Values)),
			row:   row, opt: c.optimizer(t, params),
		}
		defer trainees[i].opt.Close()
		steps = max(steps, len(c.Steps))
	}
	outcomes := make([]outcome, len(cases))
	for n := range steps {
		g.Reset()
		var terms []graph.Expr
		for i, m := range trainees {
			if n >= len(cases[i].Steps) {
				continue
			}
			step := cases[i].Steps[n]
			terms = append(terms, g.Param(m.dense).Mul(g.Input(m.dense.Shape(), step.DenseGrad)).Sum())
			for _, l := range step.LookupGrads {
				terms = append(terms, g.Lookup(m.table, l.Row).Mul(g.Input(m.row, l.Grad)).Sum())
			}
		}
		must(t, g.Backward(graph.Sum(terms...)))
		for i, m := range trainees {
			if n < len(cases[i].Steps) {
				rate := m.opt.Rate()
				must(t, m.opt.Step())
				outcomes[i].addStep(n, rate, values(t, m.dense), values(t, m.table))
			}
		}
	}
	return outcomes
}

// optimizer translates DyNet's trainer. Where the case has DyNet's defaults, it
// relies on ours being the same.
func (c trainerCase) optimizer(t *testing.T, params *graph.Params) *optim.Optimizer {
	h := c.Hyper
	options := []optim.Option{optim.WeightDecay(c.WeightDecay)}
	with := func(wanted bool, option optim.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	has := func(name string) bool { _, ok := h[name]; return ok }
	with(c.Clipping, optim.Clip(c.ClipThreshold))
	with(!c.SparseUpdates, optim.DenseTables())
	with(has("step_size"), optim.Cyclical(h["learning_rate_min"], h["learning_rate_max"], h["step_size"], h["gamma"]))
	with(has("momentum") && (!c.Defaults || c.Trainer == "MomentumSGDTrainer"), optim.Momentum(h["momentum"]))
	with(has("rho") && !c.Defaults, optim.Rho(h["rho"]))
	with(has("eps") && !c.Defaults, optim.Epsilon(h["eps"]))
	with(has("beta_1") && !c.Defaults, optim.Betas(h["beta_1"], h["beta_2"]))

	switch rate := h["learning_rate"]; c.Trainer {
	case "SimpleSGDTrainer", "MomentumSGDTrainer":
		return optim.NewSGD(params, rate, options...)
	case "CyclicalSGDTrainer":
		return optim.NewSGD(params, h["learning_rate_min"], options...)
	case "AdagradTrainer":
		return optim.NewAdagrad(params, rate, options...)
	case "AdadeltaTrainer":
		return optim.NewAdadelta(params, 1, options...)
	case "RMSPropTrainer":
		return optim.NewRMSProp(params, rate, options...)
	case "AdamTrainer":
		return optim.NewAdam(params, rate, options...)
	case "AmsgradTrainer":
		return optim.NewAMSGrad(params, rate, options...)
	case "EGTrainer":
		return optim.NewEG(params, rate, options...)
	default:
		t.Fatalf("%s: unknown trainer %q", c.ID, c.Trainer)
		return nil
	}
}
