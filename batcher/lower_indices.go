package batcher

import "github.com/shoal-ml/shoal/internal/plan"

// The numbers of attributes, which are the extents of the steps.
const indexAttrs, topKAttrs = 7, 4

// byIndices adds an Index or a Scatter step, whose indices are each unit's second operand.
func (l *lowerer) byIndices(batch []int32, kind plan.Kind, out, in plan.Seq) {
	l.plan.Add(plan.Step{Kind: kind, Rows: len(batch)},
		[]plan.Seq{in, l.operandAddrs(batch, 1)}, []plan.Seq{out}, l.firstAttrs(batch, indexAttrs))
}

func (l *lowerer) byIndicesGrad(batch []int32, transpose plan.Kind) {
	if l.anyWants(batch, 0) {
		grads := l.gradientAddrs(batch)
		l.byIndices(batch, transpose, l.newShares(batch, 0), grads)
	}
}

func (l *lowerer) index(batch []int32) {
	l.byIndices(batch, plan.Index, l.newResults(batch, 0), l.operandAddrs(batch, 0))
}

// indexGrad defers the gradients of a few elements of a large operand, which may have many such readers.
func (l *lowerer) indexGrad(batch []int32) {
	const sparse = 8
	l.settle(batch, 0, 1)
	rest := batch[:0]
	for _, u := range batch {
		to, attrs := l.operand(u, 0), l.attrsOf(u)
		inner, m, slabs, hasOwnIndices := int32(attrs[0]), int32(attrs[2]), int32(attrs[3]), attrs[4] != 0
		if !hasOwnIndices || to.size < largeShare || to.size/sparse < l.resultOf(u).size {
			rest = append(rest, u)
		} else if l.grads[to.value].wanted {
			grad, indices := l.gradientOf(l.units[u].result), l.addrOf(l.operand(u, 1))
			l.postpone(to.value, deferral{outer: outer{to, denseMatrix(grad, inner*m, slabs), denseMatrix(indices, inner*m, slabs), inner}})
		}
	}
	l.byIndicesGrad(rest, plan.Scatter)
}

func (l *lowerer) scatter(batch []int32) {
	l.byIndices(batch, plan.Scatter, l.newResults(batch, 0), l.operandAddrs(batch, 0))
}

func (l *lowerer) scatterGrad(batch []int32) { l.byIndicesGrad(batch, plan.Index) }

func (l *lowerer) topK(batch []int32) {
	l.plan.Add(plan.Step{Kind: plan.TopK, Rows: len(batch)},
		[]plan.Seq{l.operandAddrs(batch, 0)}, []plan.Seq{l.newResults(batch, 0)}, l.firstAttrs(batch, topKAttrs))
}
