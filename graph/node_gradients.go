package graph

import (
	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// nodeGradients serves Expr.Gradient. The usual backward pass fuses most nodes'
// gradients away and reuses the memory of the rest, so a second planner computes
// them, and only if the user asks.
type nodeGradients struct {
	loss    Expr // of the latest Backward
	planner planning.Planner
	ready   bool
}

func (n *nodeGradients) forget() {
	if n.planner != nil {
		n.planner.Reset()
	}
	n.loss, n.ready = Expr{}, false
}

// Gradient returns the gradient of the latest Backward's loss with respect to x,
// laid out like Values. Any expression has one, inputs and frozen parameters
// included; it is zero if the loss does not depend on x.
//
// The first call after a Backward repeats both passes, keeping every node. So it
// must come before the optimizer's step, or it fails with ErrWeightsChanged.
func (x Expr) Gradient() ([]float32, error) {
	g := x.g
	if err := g.check(x); err != nil {
		return nil, err
	}
	if !g.atTopLevel() {
		return nil, g.err
	}
	if g.nodeGradients.loss.node() == nil {
		return nil, errorf(ErrNoGradient, "there has been no Backward since the last Reset or Revert")
	}
	if err := g.keepGradients(); err != nil {
		return nil, blame.Caller(err)
	}
	grad := make([]float32, x.size())
	if addr, ok := g.nodeGradients.planner.Gradient(x.id); ok {
		if err := device.Read(g.rt, addr, grad); err != nil {
			return nil, blame.Caller(err)
		}
	}
	return grad, nil
}

func (g *Graph) keepGradients() error {
	n := &g.nodeGradients
	if n.ready {
		return nil
	}
	if n.planner == nil {
		cfg := g.planning
		cfg.NodeGradients = true
		n.planner = batcher.New(&g.tape, g.strategy, cfg)
	}
	weights := &g.rt.Locks().Weights
	weights.RLock()
	defer weights.RUnlock()
	err := g.eval.Planner.CheckWeights()
	if err == nil {
		err = g.eval.Run(n.planner, func(p *plan.Plan) error { return n.planner.Forward(p, n.loss.id) })
	}
	if err == nil {
		err = g.runBackward(n.planner, n.loss)
	}
	if n.ready = err == nil; !n.ready {
		n.planner.Reset()
	}
	return err
}
