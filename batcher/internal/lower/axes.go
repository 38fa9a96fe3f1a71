package lower

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// The positions of the attributes of ops along an axis.
const attrInner, attrAxis, attrOuter = 0, 1, 2

func (l *Lowerer) funcOf(b batch) plan.Func { return plan.Func(l.opOf(b).Fn) }

// alongAxis adds a Reduce or Normalize step.
func (l *Lowerer) alongAxis(b batch, f plan.Func, out plan.Seq, in ...plan.Seq) {
	l.plan.Add(plan.Step{Kind: f.Kind(), Func: f, Rows: int(out.Len)}, in, []plan.Seq{out}, l.firstAttrs(b, attrOuter+1))
}

// spread adds a step that repeats its input along the axis.
func (l *Lowerer) spread(b batch, out, in plan.Seq) {
	rows := int(out.Len)
	zero, one, inner := plan.Same(0, rows), plan.Same(1, rows), l.attrs(b, attrInner)
	l.plan.Add(plan.Step{Kind: plan.Strided, Rows: rows}, []plan.Seq{in}, []plan.Seq{out}, []plan.Seq{
		inner, l.attrs(b, attrAxis), l.attrs(b, attrOuter), one,
		one, zero, inner, zero,
	})
}

// newSpread is spread into new rows of some sizes.
func (l *Lowerer) newSpread(b batch, sizes, in plan.Seq) plan.Seq {
	out := l.newRows(sizes, 1)
	l.spread(b, out, in)
	return out
}

// apply adds a Map of a program with one output.
func (l *Lowerer) apply(p *elem.Program, sizes, out plan.Seq, in ...plan.Seq) {
	l.plan.Add(plan.Step{Kind: plan.Map, Rows: int(out.Len), Program: p}, in, []plan.Seq{out}, []plan.Seq{sizes})
}

func (l *Lowerer) alongOwnAxis(b batch) {
	l.alongAxis(b, l.funcOf(b), l.newResults(b, 0), l.operandAddrs(b, 0))
}

func (l *Lowerer) reduceGrad(b batch) {
	switch l.funcOf(b) { // an index has no gradient
	case plan.Sum:
		grads := l.gradientAddrs(b)
		l.spread(b, l.newShares(b, 0), grads)
	case plan.Norm:
		grads, sizes := l.gradientAddrs(b), l.attrs(b, attrInner, attrAxis, attrOuter)
		grads, norms := l.newSpread(b, sizes, grads), l.newSpread(b, sizes, l.resultAddrs(b, 0))
		l.apply(normGrad, sizes, l.newShares(b, 0), grads, norms, l.operandAddrs(b, 0))
	case plan.LogSumExp:
		grads, sizes := l.gradientAddrs(b), l.attrs(b, attrInner, attrAxis, attrOuter)
		grads, weights := l.newSpread(b, sizes, grads), l.newRows(sizes, 1)
		l.alongAxis(b, plan.Softmax, weights, l.operandAddrs(b, 0))
		l.apply(logSumExpGrad, sizes, l.newShares(b, 0), grads, weights)
	}
}

// program returns one that stores a single value.
func program(value func(b *elem.Builder) elem.Value) *elem.Program {
	var b elem.Builder
	b.Store(0, 0, value(&b))
	return b.Program()
}

// normGrad takes a gradient, a norm and its operand. Its slope at 0 is 0.
var normGrad = program(func(b *elem.Builder) elem.Value {
	grad, norm, x := b.Load(0, 0), b.Load(1, 0), b.Load(2, 0)
	norm = b.Apply(elem.Add, norm, b.Apply(elem.Sub, norm, norm)) // NaN if it has overflowed
	return b.Apply(elem.MulGrad, grad, b.Apply(elem.DivGrad, x, norm))
})

// logSumExpGrad takes a gradient and the softmax of the operand.
var logSumExpGrad = program(func(b *elem.Builder) elem.Value { return b.Apply(elem.MulGrad, b.Load(0, 0), b.Load(1, 0)) })

// gradientFuncs gives the gradient of each function of a Normalize.
var gradientFuncs = [plan.NumFuncs]plan.Func{
	plan.Softmax: plan.SoftmaxGrad, plan.LogSoftmax: plan.LogSoftmaxGrad,
	plan.CumSum: plan.CumSumBack, plan.CumSumBack: plan.CumSum, plan.Center: plan.Center,
}

func (l *Lowerer) normalizeGrad(b batch) {
	f, grads := gradientFuncs[l.funcOf(b)], l.gradientAddrs(b)
	if f.Inputs() == 1 {
		l.alongAxis(b, f, l.newShares(b, 0), grads)
	} else {
		l.alongAxis(b, f, l.newShares(b, 0), l.resultAddrs(b, 0), grads)
	}
}
