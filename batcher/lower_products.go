package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
)

// One Product step multiplies by a weight for any number of batches, whether their
// units are lone products or groups that have absorbed some.

// products is the working memory of the next Product step. Its loops are many and short, so
// that their loads, which mostly miss the cache, can overlap.
type products struct {
	columns   plan.Lister
	collected plan.Addr // the end of their results
	all       []product
	firsts    []int32 // by product: the first with the same operand
	latest    []int32 // by value: perhaps the latest product of it
	byFirst   flat.Buckets
}

// product is an operand of a weight, with the address of the result or of its gradient.
type product struct {
	x    ref
	addr plan.Addr
}

// appendProducts appends one for each unit, with no address.
func (d *dag) appendProducts(all []product, batch []int32, operand int) []product {
	all = flat.Resized(all, len(all)+len(batch))
	fresh, units, operands := all[len(all)-len(batch):], d.units, d.operands
	for i, u := range batch {
		fresh[i].x = operands[int(units[u].first)+operand]
	}
	return all
}

// findEqual extends firsts to all of some products, and reports whether it met a repeat.
func (l *lowerer) findEqual(all []product) (found bool) {
	from, merging := len(l.firsts), l.runs(planning.Merge)
	l.firsts, l.latest = flat.Resized(l.firsts, len(all)), flat.Zeroed(l.latest, max(len(l.latest), len(l.values)))
	firsts, latest := l.firsts, l.latest
	for i := from; i < len(all); i++ {
		// What latest has left from an earlier step either fails this test or is right.
		x, first := &all[i].x, int32(i)
		if j := latest[x.value]; j < first && all[j].x == *x && merging {
			first, found = firsts[j], true
		}
		firsts[i], latest[x.value] = first, int32(i)
	}
	return found
}

// addColumns lists each column of an operand, and returns their number.
func (d *dag) addColumns(to *plan.Lister, x *ref, height int) int {
	pitch, columns := height, 1
	if int(x.size) != height {
		columns = int(x.size) / height
	}
	if x.view != 0 {
		pitch, _ = d.pitchOf(*x, height)
	}
	to.Add(d.values[x.value].addr.Plus(int(x.offset)), pitch, columns)
	return columns
}

// collectProducts places a product of each unit, and adds it to the next step.
func (l *lowerer) collectProducts(batch []int32, sig *signature, f feed) {
	if l.columns.Len() == 0 {
		l.collected, l.all, l.firsts = l.plan.NewBuffer(0, false), l.all[:0], l.firsts[:0]
	}
	if !l.cfg.Transient && (sig.pattern == nil || !sig.pattern.fleeting) {
		l.plan.Buffers[l.collected.Buffer()].Kept = true
	}
	w, from := l.weight(f.slot), len(l.all)
	l.all = l.appendProducts(l.all, batch, f.operand)
	l.findEqual(l.all)
	for i := from; i < len(l.all); i++ {
		if p, first := &l.all[i], l.firsts[i]; int(first) < i {
			p.addr = l.all[first].addr
		} else {
			p.addr, l.collected = l.collected, l.collected.Plus(w.Rows*l.addColumns(&l.columns, &p.x, w.Cols))
		}
	}
	for i, u := range batch {
		l.values[int(l.units[u].result)+f.value].addr = l.all[from+i].addr
	}
}

func (l *lowerer) multiplyCollected(slot int32) {
	w, rows := l.weight(slot), l.columns.Len()
	l.plan.EndBuffer(l.collected)
	l.plan.Add(plan.Step{Kind: plan.Product, Rows: rows, Weight: w},
		[]plan.Seq{l.columns.Take(l.plan)}, []plan.Seq{plan.Spaced(l.collected.Plus(-rows*w.Rows), w.Rows, rows)}, nil)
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
	o := &l.owed[f.slot]
	from := len(o.pending)
	o.pending = l.appendProducts(o.pending, batch, f.operand)
	for i := range batch {
		o.pending[from+i].addr = l.plan.Addr(rows, i)
	}
}

// multiplyBack gives a gradient to the operands of the products that are owed one.
func (l *lowerer) multiplyBack(slot int32) {
	w, o := l.weight(slot), &l.owed[slot]
	distinct, wanted := l.sumEqualProducts(o.pending, w), false
	for i := range distinct {
		p := &distinct[i]
		l.columns.Add(p.addr, w.Rows, l.addColumns(&o.inputs, &p.x, w.Cols))
		wanted = wanted || l.grads[p.x.value].wanted
	}
	o.grads.Append(&l.columns)
	if rows := l.columns.Len(); wanted {
		addr := l.plan.NewBuffer(rows*w.Cols, l.cfg.NodeGradients)
		l.plan.Add(plan.Step{Kind: plan.Product, Rows: rows, Weight: w, TransA: true},
			[]plan.Seq{l.columns.Take(l.plan)}, []plan.Seq{plan.Spaced(addr, w.Cols, rows)}, nil)
		for _, p := range distinct {
			l.give(p.x, addr)
			addr = addr.Plus(int(p.x.size))
		}
	}
	l.columns.Reset()
	if o.pending = o.pending[:0]; l.eager {
		l.weightProduct(int(slot))
	}
}

// sumEqualProducts keeps one product of each operand, with the sum of their gradients.
func (l *lowerer) sumEqualProducts(all []product, w *plan.Weight) []product {
	if l.firsts = l.firsts[:0]; !l.findEqual(all) {
		return all
	}
	var sums arena
	l.byFirst.SortKeys(l.firsts, len(all))
	distinct := all[:0] // it overwrites none that is still to be read
	for i, p := range all {
		terms := l.byFirst.Bucket(i)
		if len(terms) > 1 {
			size := int(p.x.size) / w.Cols * w.Rows
			p.addr = l.grow(&sums, size)
			l.gather.Row(p.addr, size)
			for _, term := range terms {
				l.gather.Source(all[term].addr)
			}
		}
		if len(terms) > 0 {
			distinct = append(distinct, p)
		}
	}
	l.gather.AddTo(l.plan)
	return distinct
}
