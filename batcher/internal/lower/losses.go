package lower

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// A tape.NegLogSoftmax has the logarithms of all probabilities for a second value.

var negation = program(func(b *elem.Builder) elem.Value { return b.Apply(elem.Neg, b.Load(0, 0)) })

func (l *Lowerer) negLogSoftmax(b batch) {
	logs, one := l.newResults(b, 1), plan.Same(1, b.Rows())
	l.plan.Add(plan.Step{Kind: plan.Normalize, Func: plan.LogSoftmax, Rows: b.Rows()},
		[]plan.Seq{l.operandAddrs(b, 0)}, []plan.Seq{logs}, []plan.Seq{one, l.resultSizes(b, 1), one})
	picked := l.ownNumbers(b)
	for i, class := range picked {
		picked[i] = uint64(l.plan.Addr(logs, i).Plus(int(class)))
	}
	in := l.plan.List(picked)
	l.apply(negation, one, l.newResults(b, 0), in)
}

func (l *Lowerer) negLogSoftmaxGrad(b batch) {
	rows, first := b.Rows(), len(l.indices)
	for _, class := range l.ownNumbers(b) {
		l.indices = append(l.indices, float32(class))
	}
	classes := l.plan.NewBuffer(rows, false)
	l.plan.Upload(classes, l.indices[first:])

	grads, sizes, zero, one := l.gradientAddrs(b), l.resultSizes(b, 1), plan.Same(0, rows), plan.Same(1, rows)
	ofPicked, ofLogs := l.newRows(one, 1), l.newRows(sizes, 1)
	l.apply(negation, one, ofPicked, grads)
	l.plan.Add(plan.Step{Kind: plan.Scatter, Rows: rows},
		[]plan.Seq{ofPicked, plan.Spaced(classes, 1, rows)}, []plan.Seq{ofLogs}, []plan.Seq{one, sizes, one, one, zero, zero, zero})
	ofScores := l.newRows(sizes, 1)
	l.plan.Add(plan.Step{Kind: plan.Normalize, Func: plan.LogSoftmaxGrad, Rows: rows},
		[]plan.Seq{l.resultAddrs(b, 1), ofLogs}, []plan.Seq{ofScores}, []plan.Seq{one, sizes, one})
	l.give(b, 0, ofScores)
}
