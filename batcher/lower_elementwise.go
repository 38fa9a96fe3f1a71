package batcher

import "github.com/shoal-ml/shoal/internal/plan"

func (l *lowerer) elementwise(batch []int32) {
	sig, words := l.signatureOf(batch[0]), len(l.plan.Words)
	l.in, l.out = l.in[:0], l.out[:0]
	for _, f := range sig.feeds {
		l.in = append(l.in, l.feedAddrs(batch, f))
	}
	for k := range int(sig.results) {
		l.out = append(l.out, l.newResults(batch, k))
	}
	l.plan.Add(plan.Step{Kind: plan.Map, Rows: len(batch), Program: sig.pattern.forward}, l.in, l.out, l.mapDims(batch, l.sizes(batch)))
	l.plan.JoinRows(words)
}

// mapDims returns the extents of a Map whose inputs are l.in, and begin with the batch's feeds.
func (l *lowerer) mapDims(batch []int32, sizes plan.Seq) []plan.Seq {
	if l.dims = append(l.dims[:0], sizes); len(l.views) == 0 {
		return l.dims
	}
	dense, hasLayouts := plan.Same(int(plan.Dense), len(batch)), false
	feeds := l.signatureOf(batch[0]).feeds
	for k, in := range l.in {
		layouts := dense
		if k < len(feeds) && feeds[k].kind == fromOperand && in.Len > 0 {
			words := l.column(batch)
			for i, u := range batch {
				words[i] = uint64(l.layoutOf(l.operand(u, feeds[k].operand)))
			}
			layouts = l.plan.List(words)
		}
		l.dims, hasLayouts = append(l.dims, layouts), hasLayouts || layouts != dense
	}
	if !hasLayouts {
		return l.dims[:1]
	}
	return l.dims
}

func (l *lowerer) feedAddrs(batch []int32, f feed) plan.Seq {
	switch f.kind {
	case fromProduct:
		return l.resultAddrs(batch, f.value)
	case fromParam:
		return plan.Spaced(l.weight(f.slot).Addr, 0, len(batch))
	case fromNumber:
		words := l.column(batch)
		for i, u := range batch {
			words[i] = uint64(l.numbers[int(l.units[u].numbers)+f.operand])
		}
		return l.plan.List(words)
	default:
		return l.operandAddrs(batch, f.operand)
	}
}
