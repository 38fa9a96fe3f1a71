package lower

import (
	"github.com/shoal-ml/shoal/batcher/internal/gradient"
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/internal/plan"
)

// The numbers of attributes, which are the extents of the steps.
const indexAttrs, topKAttrs = 7, 4

// byIndices adds an Index or a Scatter step, whose indices are each row's second operand.
func (l *Lowerer) byIndices(b batch, kind plan.Kind, out, in plan.Seq) {
	l.plan.Add(plan.Step{Kind: kind, Rows: b.Rows()}, []plan.Seq{in, l.operandAddrs(b, 1)}, []plan.Seq{out}, l.firstAttrs(b, indexAttrs))
}

func (l *Lowerer) byIndicesGrad(b batch, transpose plan.Kind) {
	if l.anyWants(b, 0) {
		grads := l.gradientAddrs(b)
		l.byIndices(b, transpose, l.newShares(b, 0), grads)
	}
}

func (l *Lowerer) index(b batch) {
	l.byIndices(b, plan.Index, l.newResults(b, 0), l.operandAddrs(b, 0))
}

// indexGrad defers the gradients of a few elements of a large operand, which may have many such readers.
func (l *Lowerer) indexGrad(b batch) {
	const sparse = 8
	l.some = l.some[:0]
	l.spillOperand(b, 0)
	for _, u := range l.settleEach(b) {
		to, attrs := l.operand(u, 0), l.attrsOf(u)
		inner, m, slabs, hasOwnIndices := int32(attrs[0]), int32(attrs[2]), int32(attrs[3]), attrs[4] != 0
		if !hasOwnIndices || to.Size < gradient.LargeShare || to.Size/sparse < l.resultSize(u) {
			l.some = appendUnit(l.some, u)
		} else if l.operandWants(u.op, 0) {
			l.sums.GiveScattered(to, steps.Dense(l.gradientOf(u), inner*m, slabs), steps.Dense(l.addrOf(l.operand(u, 1)), inner*m, slabs), inner)
		}
	}
	l.byIndicesGrad(l.some, plan.Scatter)
}

func (l *Lowerer) scatter(b batch) {
	l.byIndices(b, plan.Scatter, l.newResults(b, 0), l.operandAddrs(b, 0))
}

func (l *Lowerer) scatterGrad(b batch) { l.byIndicesGrad(b, plan.Index) }

func (l *Lowerer) topK(b batch) {
	l.plan.Add(plan.Step{Kind: plan.TopK, Rows: b.Rows()}, []plan.Seq{l.operandAddrs(b, 0)}, []plan.Seq{l.newResults(b, 0)}, l.firstAttrs(b, topKAttrs))
}
