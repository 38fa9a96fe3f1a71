package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

func notFinite(v float32) bool { return v-v != 0 }

// addAndCheck is add for a Debug graph. The node reads its arguments through views of
// its own, whose gradients are what it alone contributes.
func (g *Graph) addAndCheck(op tape.Op, fn uint8, attr uint32, s tape.ShapeID, args [2]int32) Expr {
	g.debug, g.checking = false, true
	defer func() { g.debug, g.checking = true, false }()
	t, node := &g.tape, tape.Node{Op: op, Args: args}
	for k, a := range t.ArgsOf(&node) {
		t.ArgsOf(&node)[k] = g.add(tape.View, 0, 0, t.Nodes[a].Shape, a, noArg).id
	}
	x := g.add(op, fn, attr, s, node.Args[0], node.Args[1])
	values, err := x.Values()
	if err != nil || op == tape.Invert { // an error sticks, and an Invert is checked in the parts that are used
		return x
	}
	given := op == tape.Input || op == tape.Param || op == tape.Lookup || op == tape.Excerpt || op == tape.Elem && elem.Op(fn) == elem.Const
	passedOn := func() bool {
		return slices.ContainsFunc(t.ArgsOf(&node), func(a int32) bool {
			values, _ := g.expr(a).Values()
			return slices.ContainsFunc(values, notFinite)
		})
	}
	at := slices.IndexFunc(values, func(v float32) bool { return math.IsNaN(float64(v)) })
	if at < 0 {
		at = slices.IndexFunc(values, func(v float32) bool { return notFinite(v) && (!given || v > 0) })
		if at < 0 || passedOn() {
			return x
		}
	}
	return g.fail(ErrNotFinite, "the forward pass gives %g at element %d of shape %v", values[at], at, x.shape())
}

// checkBackward returns an error if a parameter's gradient would not be finite. It
// follows that gradient back to the node that first gave such a value.
func (g *Graph) checkBackward(loss Expr) error {
	g.nodeGradients.loss, g.nodeGradients.ready = loss, false
	t, culprit, value := &g.tape, int32(-1), float32(0)
	for id := range loss.id + 1 {
		n := &t.Nodes[id]
		trained := (n.Op.ReadsParam() && n.Op != tape.Product) && !isFrozen(t.Params[t.SlotOf(n)].Param)
		if culprit < 0 && !trained || culprit >= 0 && !g.reads(n, culprit) {
			continue
		}
		grad, err := g.expr(id).Gradient()
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(grad, notFinite); at >= 0 {
			culprit, value = id, grad[at]
		}
	}
	if culprit < 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", g.sites[culprit],
		failf(ErrNotFinite, "the backward pass gives %g for an operand of shape %v", value, g.expr(culprit).shape()))
}

func isFrozen(p *weights.Param) bool {
	defer p.Store.RLock()()
	return p.Frozen
}

// reads reports whether a node passes a gradient to another.
func (g *Graph) reads(n *tape.Node, id int32) bool {
	return slices.Contains(g.tape.ArgsOf(n), id) || n.Op == tape.Product && g.tape.Params[n.Attr].Node == id
}
