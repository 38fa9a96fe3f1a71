package batcher

import "github.com/shoal-ml/shoal/internal/plan"

// uploadInputs sends all of this flush's inputs in one copy.
func (l *lowerer) uploadInputs() {
	data := l.tape.Data[l.uploaded:]
	if len(data) == 0 {
		return
	}
	to := l.plan.NewBuffer(len(data), !l.cfg.Transient)
	l.plan.Upload(to, data)
	l.inputs, l.uploaded = to.Plus(-l.uploaded), len(l.tape.Data)
}

func (l *lowerer) input(batch []int32) {
	for _, u := range batch {
		l.resultOf(u).addr = l.inputs.Plus(int(l.nodeOf(u).Attr))
	}
}

func (l *lowerer) extern(batch []int32) {
	for _, u := range batch {
		l.resultOf(u).addr = plan.Addr(l.attrsOf(u)[0])
	}
}

func (l *lowerer) uniform(batch []int32) {
	l.plan.Add(plan.Step{Kind: plan.Random, Rows: len(batch)},
		nil, []plan.Seq{l.newResults(batch, 0)}, []plan.Seq{l.sizes(batch), l.attrs(batch, 0)})
}

func (l *lowerer) param(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		v := l.resultOf(u)
		l.gather.Copy(v.addr, l.tape.Params[l.nodeOf(u).Attr].Weight.Addr, int(v.size))
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) paramGrad(batch []int32) {
	if l.cfg.NodeGradients {
		return
	}
	l.settle(batch, 0, 1)
	for _, u := range batch {
		slot, grad := int(l.nodeOf(u).Attr), l.gradientOf(l.units[u].result)
		p := l.currentParam(slot, u)
		for row := range p.Rows {
			l.giveToRow(slot, row, grad.Plus(row*p.Width))
		}
	}
}

func (l *lowerer) lookup(batch []int32) {
	l.placeResults(batch, 0)
	for _, u := range batch {
		slot, rows := l.lookupRows(u)
		p, to := l.tape.Params[slot], l.resultOf(u).addr
		for len(rows) > 0 { // adjacent rows, such as those of positions, are one copy
			n := 1
			for n < len(rows) && rows[n] == rows[0]+uint64(n) {
				n++
			}
			l.gather.Copy(to, p.Weight.Addr.Plus(int(rows[0])*p.Width), n*p.Width)
			to, rows = to.Plus(n*p.Width), rows[n:]
		}
	}
	l.gather.AddTo(l.plan)
}

func (l *lowerer) lookupGrad(batch []int32) {
	if l.cfg.NodeGradients {
		return
	}
	l.settle(batch, 0, 1)
	for _, u := range batch {
		slot, rows := l.lookupRows(u)
		p, grad := l.currentParam(slot, u), l.gradientOf(l.units[u].result)
		for i, row := range rows {
			l.giveToRow(slot, int(row), grad.Plus(i*p.Width))
		}
	}
}

func (l *lowerer) lookupRows(u int32) (slot int, rows []uint64) {
	attrs := l.attrsOf(u)
	slot = int(attrs[0])
	return slot, attrs[1:][:int(l.resultOf(u).size)/l.tape.Params[slot].Width]
}
