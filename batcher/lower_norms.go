package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// normAttrs is the number of attributes of a tape.Standardize: the height, the columns and epsilon.
const normAttrs = 3

// norm is what the units of a batch of tape.Standardize have in common.
type norm struct {
	f          plan.Func
	gain, bias int // operands, or 0 for none
}

func (l *lowerer) normOf(batch []int32) (n norm) {
	flags := l.nodeOf(batch[0]).Fn
	if flags&tape.Centered != 0 {
		n.f = plan.Centered
	}
	if flags&tape.Gain != 0 {
		n.gain = 1
	}
	if flags&tape.Bias != 0 {
		n.bias = n.gain + 1
	}
	return n
}

func (l *lowerer) optionalAddrs(batch []int32, k int) plan.Seq {
	if k == 0 {
		return plan.Seq{}
	}
	return l.operandAddrs(batch, k)
}

func (l *lowerer) standardize(batch []int32) {
	n := l.normOf(batch)
	l.plan.Add(plan.Step{Kind: plan.Standardize, Func: n.f, Rows: len(batch)},
		[]plan.Seq{l.operandAddrs(batch, 0), l.optionalAddrs(batch, n.gain), l.optionalAddrs(batch, n.bias)},
		[]plan.Seq{l.newResults(batch, 0)}, l.firstAttrs(batch, normAttrs))
}

func (l *lowerer) standardizeGrad(batch []int32) {
	n, grads := l.normOf(batch), l.gradientAddrs(batch)
	var terms plan.Seq // of the gain's gradient
	if n.gain != 0 && l.anyWants(batch, n.gain) {
		terms = l.newRows(l.sizes(batch), 1)
	}
	l.plan.Add(plan.Step{Kind: plan.StandardizeGrad, Func: n.f, Rows: len(batch)},
		[]plan.Seq{l.operandAddrs(batch, 0), l.optionalAddrs(batch, n.gain), grads},
		[]plan.Seq{l.newShares(batch, 0), terms}, l.firstAttrs(batch, normAttrs))
	if terms.Len > 0 {
		l.giveColumnSums(batch, n.gain, terms)
	}
	if n.bias != 0 {
		l.giveColumnSums(batch, n.bias, grads)
	}
}

// giveColumnSums gives operand k of each unit the sum of the columns of a matrix like its result.
func (l *lowerer) giveColumnSums(batch []int32, k int, matrices plan.Seq) {
	for i, u := range batch {
		attrs := l.attrsOf(u)
		l.giveSum(l.operand(u, k), l.plan.Addr(matrices, i), int32(attrs[0]), int32(attrs[1]), 1)
	}
}
