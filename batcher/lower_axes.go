package batcher

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// The positions of the attributes of ops along an axis.
const attrInner, attrAxis, attrOuter = 0, 1, 2

func (l *lowerer) funcOf(batch []int32) plan.Func { return plan.Func(l.nodeOf(batch[0]).Fn) }

// alongAxis adds a Reduce or Normalize step.
func (l *lowerer) alongAxis(batch []int32, kind plan.Kind, f plan.Func, out plan.Seq, in ...plan.Seq) {
	l.plan.Add(plan.Step{Kind: kind, Func: f, Rows: len(batch)}, in, []plan.Seq{out}, l.firstAttrs(batch, attrOuter+1))
}

// spread adds a step that repeats its input along the axis.
func (l *lowerer) spread(batch []int32, out, in plan.Seq) {
	zero, one := plan.Same(0, len(batch)), plan.Same(1, len(batch))
	inner := l.attrs(batch, attrInner)
	l.plan.Add(plan.Step{Kind: plan.Strided, Rows: len(batch)}, []plan.Seq{in}, []plan.Seq{out}, []plan.Seq{
		inner, l.attrs(batch, attrAxis), l.attrs(batch, attrOuter), one,
		one, zero, inner, zero,
	})
}

// newSpread is spread into new rows of some sizes.
func (l *lowerer) newSpread(batch []int32, sizes, in plan.Seq) plan.Seq {
	out := l.newRows(sizes, 1)
	l.spread(batch, out, in)
	return out
}

func (l *lowerer) reduce(batch []int32) {
	l.alongAxis(batch, plan.Reduce, l.funcOf(batch), l.newResults(batch, 0), l.operandAddrs(batch, 0))
}

func (l *lowerer) reduceGrad(batch []int32) {
	switch l.funcOf(batch) { // an index has no gradient
	case plan.Sum:
		grads := l.gradientAddrs(batch)
		l.spread(batch, l.newShares(batch, 0), grads)
	case plan.Norm:
		grads, sizes := l.gradientAddrs(batch), l.attrs(batch, attrInner, attrAxis, attrOuter)
		in := []plan.Seq{l.newSpread(batch, sizes, grads), l.newSpread(batch, sizes, l.resultAddrs(batch, 0)), l.operandAddrs(batch, 0)}
		l.plan.Add(plan.Step{Kind: plan.Map, Rows: len(batch), Program: normGrad}, in, []plan.Seq{l.newShares(batch, 0)}, []plan.Seq{sizes})
	case plan.LogSumExp:
		grads, sizes := l.gradientAddrs(batch), l.attrs(batch, attrInner, attrAxis, attrOuter)
		spread := l.newSpread(batch, sizes, grads)
		weights := l.newRows(sizes, 1)
		l.alongAxis(batch, plan.Normalize, plan.Softmax, weights, l.operandAddrs(batch, 0))
		l.plan.Add(plan.Step{Kind: plan.Map, Rows: len(batch), Program: logSumExpGrad},
			[]plan.Seq{spread, weights}, []plan.Seq{l.newShares(batch, 0)}, []plan.Seq{sizes})
	}
}

// normGrad takes a gradient, a norm and its operand. Its slope at 0 is 0.
var normGrad = func() *elem.Program {
	var b elem.Builder
	grad, norm, x := b.Load(0, 0), b.Load(1, 0), b.Load(2, 0)
	norm = b.Apply(elem.Add, norm, b.Apply(elem.Sub, norm, norm)) // NaN if it has overflowed
	b.Store(0, 0, b.Apply(elem.MulGrad, grad, b.Apply(elem.DivGrad, x, norm)))
	return b.Program()
}()

// logSumExpGrad takes a gradient and the softmax of the operand.
var logSumExpGrad = func() *elem.Program {
	var b elem.Builder
	b.Store(0, 0, b.Apply(elem.MulGrad, b.Load(0, 0), b.Load(1, 0)))
	return b.Program()
}()

func (l *lowerer) normalize(batch []int32) {
	l.alongAxis(batch, plan.Normalize, l.funcOf(batch), l.newResults(batch, 0), l.operandAddrs(batch, 0))
}

// gradientFuncs gives the gradient of each function of a Normalize.
var gradientFuncs = [plan.NumFuncs]plan.Func{
	plan.Softmax: plan.SoftmaxGrad, plan.LogSoftmax: plan.LogSoftmaxGrad,
	plan.CumSum: plan.CumSumBack, plan.CumSumBack: plan.CumSum, plan.Center: plan.Center,
}

func (l *lowerer) normalizeGrad(batch []int32) {
	f, grads := gradientFuncs[l.funcOf(batch)], l.gradientAddrs(batch)
	if f.Inputs() == 1 {
		l.alongAxis(batch, plan.Normalize, f, l.newShares(batch, 0), grads)
	} else {
		l.alongAxis(batch, plan.Normalize, f, l.newShares(batch, 0), l.resultAddrs(batch, 0), grads)
	}
}
