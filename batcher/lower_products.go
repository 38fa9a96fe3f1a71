package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
)

// One Product step multiplies by a weight for any number of batches, whether their
// units are lone products or groups that have absorbed some.

// appendColumns appends the address of each column of a matrix.
func appendColumns(words []uint64, first plan.Addr, size int32, height int) []uint64 {
	for end := first.Plus(int(size)); first < end; first = first.Plus(height) {
		words = append(words, uint64(first))
	}
	return words
}

// collectProducts places a product of each unit, and adds it to the next step.
func (l *lowerer) collectProducts(batch []int32, sig *signature, f feed) {
	if len(l.columns) == 0 {
		l.collected = l.plan.NewBuffer(0, false)
	}
	if !l.cfg.Transient && (sig.pattern == nil || !sig.pattern.fleeting) {
		l.plan.Buffers[l.collected.Buffer()].Kept = true
	}
	columns, addr, height := l.columns, l.collected, l.weight(f.slot).Cols
	units, operands, values := l.units, l.operands, l.values
	for _, u := range batch {
		x, y := &operands[int(units[u].first)+f.operand], &values[int(units[u].result)+f.value]
		columns = appendColumns(columns, values[x.value].addr.Plus(int(x.offset)), x.size, height)
		y.addr, addr = addr, addr.Plus(int(y.size))
	}
	l.columns, l.collected = columns, addr
}

func (l *lowerer) multiplyCollected(slot int32) {
	w, rows := l.weight(slot), len(l.columns)
	l.plan.EndBuffer(l.collected)
	l.plan.Add(plan.Step{Kind: plan.Product, Rows: rows, Weight: w},
		[]plan.Seq{l.plan.List(l.columns)}, []plan.Seq{plan.Spaced(l.collected.Plus(-rows*w.Rows), w.Rows, rows)}, nil)
	l.columns = l.columns[:0]
}

func (l *lowerer) productGrad(batch []int32) {
	l.settleProducts(batch, l.signatureOf(batch[0]).feeds[0])
}

// settleProducts is oweProducts for the shares that have reached the products' values.
func (l *lowerer) settleProducts(batch []int32, f feed) {
	if len(batch) > 0 {
		l.settle(batch, f.value, 1)
		l.oweProducts(batch, f, l.seedAddrs(batch, f.value, 0))
	}
}

// oweProducts notes the gradients of a product of each unit, for multiplyBack and
// for the weight's own gradient.
func (l *lowerer) oweProducts(batch []int32, f feed, rows plan.Seq) {
	// Only a product that passes its gradient on needs the weight that it had.
	if u := l.firstToWant(batch, &f); u >= 0 {
		l.currentParam(int(f.slot), u)
	}
	w, o := l.weight(f.slot), &l.owed[f.slot]
	inputs, grads, pending := o.inputs, o.grads, o.operands
	units, operands, values := l.units, l.operands, l.values
	for i, u := range batch {
		x := operands[int(units[u].first)+f.operand]
		input, grad := values[x.value].addr.Plus(int(x.offset)), l.plan.Addr(rows, i)
		for end := input.Plus(int(x.size)); input < end; input, grad = input.Plus(w.Cols), grad.Plus(w.Rows) {
			inputs, grads = append(inputs, uint64(input)), append(grads, uint64(grad))
		}
		pending = append(pending, x)
	}
	o.inputs, o.grads, o.operands = inputs, grads, pending
}

// multiplyBack gives a gradient to the operands of the products that are owed one.
func (l *lowerer) multiplyBack(slot int32) {
	w, o := l.weight(slot), &l.owed[slot]
	if l.anyWanted(o.operands) {
		first := l.newScratch()
		addr := first
		for _, x := range o.operands {
			l.give(x, addr)
			addr = addr.Plus(int(x.size))
		}
		l.plan.EndBuffer(addr)
		rows := l.plan.Buffers[first.Buffer()].Floats / w.Cols
		l.plan.Add(plan.Step{Kind: plan.Product, Rows: rows, Weight: w, TransA: true},
			[]plan.Seq{l.plan.List(o.grads[len(o.grads)-rows:])}, []plan.Seq{plan.Spaced(first, w.Cols, rows)}, nil)
	}
	o.operands = o.operands[:0]
	if l.eager {
		l.weightProduct(int(slot))
	}
}

func (l *lowerer) anyWanted(operands []ref) bool {
	for _, x := range operands {
		if l.grads[x.value].wanted {
			return true
		}
	}
	return false
}
