package lower

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// normAttrs is the number of attributes of a tape.Standardize: the height, the columns and epsilon.
const normAttrs = 3

// norm is what the rows of a batch of tape.Standardize have in common.
type norm struct {
	f          plan.Func
	gain, bias int // operands, or 0 for none
}

func (l *Lowerer) normOf(b batch) (n norm) {
	flags := l.opOf(b).Fn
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

func (l *Lowerer) optionalAddrs(b batch, k int) plan.Seq {
	if k == 0 {
		return plan.Seq{}
	}
	return l.operandAddrs(b, k)
}

func (l *Lowerer) standardize(b batch) {
	n := l.normOf(b)
	l.plan.Add(plan.Step{Kind: plan.Standardize, Func: n.f, Rows: b.Rows()},
		[]plan.Seq{l.operandAddrs(b, 0), l.optionalAddrs(b, n.gain), l.optionalAddrs(b, n.bias)},
		[]plan.Seq{l.newResults(b, 0)}, l.firstAttrs(b, normAttrs))
}

func (l *Lowerer) standardizeGrad(b batch) {
	n, grads, sizes := l.normOf(b), l.gradientAddrs(b), l.resultSizes(b, 0)
	var terms plan.Seq // of the gain's gradient
	if n.gain != 0 && l.anyWants(b, n.gain) {
		terms = l.newRows(sizes, 1)
	}
	shares, dims := l.newShares(b, 0), l.firstAttrs(b, normAttrs)
	l.plan.Add(plan.Step{Kind: plan.StandardizeGrad, Func: n.f, Rows: b.Rows()},
		[]plan.Seq{l.operandAddrs(b, 0), l.optionalAddrs(b, n.gain), grads}, []plan.Seq{shares, terms}, dims)
	if terms.Len > 0 {
		l.giveColumnSums(b, n.gain, terms, dims[1])
	}
	if n.bias != 0 && l.anyWants(b, n.bias) {
		l.giveColumnSums(b, n.bias, grads, dims[1])
	}
}

// giveColumnSums gives operand k of each row the sum of the columns of a matrix.
func (l *Lowerer) giveColumnSums(b batch, k int, matrices, columns plan.Seq) {
	for i, o := range l.operandsOf(b, k) {
		l.sums.GiveColumns(l.refOf(o), l.plan.Addr(matrices, i), int32(l.plan.Int(columns, i)))
	}
}
