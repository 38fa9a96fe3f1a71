package batcher

import (
	"cmp"
	"iter"

	"github.com/shoal-ml/shoal/internal/plan"
)

// The positions of the attributes of tape.MatMul.
const attrM, attrN, attrK, attrPairs = 0, 1, 2, 3

// matrix is a factor of a MatMul step.
type matrix struct {
	addr              plan.Addr
	rows, cols, pitch int32
	transposed        bool // its rows are contiguous, and not its columns
}

func denseMatrix(addr plan.Addr, rows, cols int32) matrix {
	return matrix{addr, rows, cols, rows, false}
}

func (m matrix) transpose() matrix { return matrix{m.addr, m.cols, m.rows, m.pitch, !m.transposed} }

// layout returns that of its elements, column after column.
func (m matrix) layout() plan.Layout {
	switch {
	case m.transposed && (m.rows == 1 || m.cols == 1 && m.pitch == 1), !m.transposed && m.cols == 1:
		return plan.Dense
	case m.transposed:
		return plan.Across(int(m.rows), int(m.pitch))
	default:
		return plan.Runs(int(m.rows), int(m.pitch))
	}
}

// factorOf returns the first matrix of argument k of a tape.MatMul, and the floats from one
// to the next, if a step can read them in place.
func (d *dag) factorOf(attrs []uint64, k int, r ref) (m matrix, next int, ok bool) {
	rows, cols := attrs[attrM], attrs[attrK]
	if k == 1 {
		rows, cols = attrs[attrK], attrs[attrN]
	}
	if m = denseMatrix(d.addrOf(r), int32(rows), int32(cols)); r.view == 0 {
		return m, int(rows * cols), true
	}
	strides, ok := d.stridesOf(r, int(rows), int(cols), int(attrs[attrPairs]))
	if m.pitch = int32(strides[1]); strides[0] != 1 {
		m.pitch, m.transposed, ok = int32(strides[0]), true, ok && (strides[1] == 1 || cols == 1)
	}
	return m, strides[2], ok && m.pitch > 0
}

// matMuls collects products, as a step for each way that their factors are stored.
type matMuls struct {
	steps [4]struct {
		table
		results arena
	}
	packed  plan.Gatherer
	packing arena
}

// multiply returns where a·b will be, once finishProducts has added the steps. The results
// of factors that are stored alike lie end to end.
func (l *lowerer) multiply(a, b matrix, kept bool) (c plan.Addr) {
	way := 0
	if a.transposed {
		way |= 1
	}
	if b.transposed {
		way |= 2
	}
	s := &l.steps[way]
	if size := int(a.rows) * int(b.cols); kept {
		c = l.growKept(&s.results, size)
	} else {
		c = l.grow(&s.results, size)
	}
	s.add(uint64(a.addr), uint64(b.addr), uint64(c), uint64(a.rows), uint64(b.cols), uint64(a.cols), uint64(a.pitch), uint64(b.pitch))
	return c
}

func (l *lowerer) finishProducts() {
	l.packed.AddTo(l.plan)
	l.packing = 0
	for way := range l.steps {
		s := &l.steps[way]
		s.addTo(l.plan, plan.Step{Kind: plan.MatMul, TransA: way&1 != 0, TransB: way&2 != 0}, 2, 1)
		s.results = 0
	}
}

// sideBySide joins the columns of n matrices of one height. It copies them unless they adjoin.
func (l *lowerer) sideBySide(n int, part func(i int) matrix) matrix {
	first := part(0)
	if n == 1 {
		return first
	}
	joined, adjoin := denseMatrix(first.addr, first.rows, 0), true
	for i := range n {
		m := part(i)
		adjoin = adjoin && m.layout() == plan.Dense && m.addr == first.addr.Plus(int(joined.rows)*int(joined.cols))
		joined.cols += m.cols
	}
	if adjoin {
		return joined
	}
	joined.addr = l.grow(&l.packing, int(joined.rows)*int(joined.cols))
	for i, to := 0, joined.addr; i < n; i++ {
		m := part(i)
		l.packed.Row(to, int(m.rows*m.cols))
		l.packed.SourceAs(m.addr, m.layout())
		to = to.Plus(int(m.rows * m.cols))
	}
	return joined
}

// stacked joins the rows of n dense matrices of one width.
func (l *lowerer) stacked(n int, part func(i int) matrix) matrix {
	if n == 1 {
		return part(0)
	}
	rows, cols := int32(0), part(0).cols
	for i := range n {
		rows += part(i).rows
	}
	joined := denseMatrix(l.grow(&l.packing, int(rows)*int(cols)), rows, cols)
	for i, to := 0, joined.addr; i < n; i++ {
		m := part(i)
		l.packed.RowAs(to, int(m.rows*cols), plan.Runs(int(m.rows), int(rows)))
		l.packed.Source(m.addr)
		to = to.Plus(int(m.rows))
	}
	return joined
}

// factor returns the first matrix of a unit's operand k, and the floats from one to the next.
func (l *lowerer) factor(u int32, k int) (matrix, int) {
	m, next, _ := l.factorOf(l.attrsOf(u), k, l.operand(u, k))
	return m, next
}

func (l *lowerer) pairs(u int32) int { return int(l.attrsOf(u)[attrPairs]) }

// sharers reorders a batch, and yields the runs of units that have the same single left matrix.
// Their right ones are multiplied at once, so that it is read once.
func (l *lowerer) sharers(batch []int32) iter.Seq[[]int32] {
	return sortedRuns(batch, func(u, v int32) int {
		order := cmp.Or(l.compareRefs(l.operand(u, 0), l.operand(v, 0)), cmp.Compare(l.attrsOf(u)[attrM], l.attrsOf(v)[attrM]),
			cmp.Compare(l.pairs(u), l.pairs(v)))
		if order == 0 && l.pairs(u) > 1 {
			return cmp.Compare(u, v)
		}
		return order
	})
}

// multiplyPairs is multiply for some pairs of matrices, which lie steps apart.
func (l *lowerer) multiplyPairs(pairs int, a matrix, aStep int, b matrix, bStep int, kept bool) plan.Addr {
	first := l.multiply(a, b, kept)
	for range pairs - 1 {
		a.addr, b.addr = a.addr.Plus(aStep), b.addr.Plus(bStep)
		l.multiply(a, b, kept)
	}
	return first
}

func (l *lowerer) matMul(batch []int32) {
	for run := range l.sharers(batch) {
		a, aStep := l.factor(run[0], 0)
		_, bStep := l.factor(run[0], 1)
		b := l.sideBySide(len(run), func(i int) matrix { m, _ := l.factor(run[i], 1); return m })
		addr := l.multiplyPairs(l.pairs(run[0]), a, aStep, b, bStep, true)
		for _, u := range run {
			v := l.resultOf(u)
			v.addr, addr = addr, addr.Plus(int(v.size))
		}
	}
	l.finishProducts()
}

// resultGradient returns that of a unit's first product.
func (l *lowerer) resultGradient(u int32) matrix {
	attrs := l.attrsOf(u)
	return denseMatrix(l.gradientOf(l.units[u].result), int32(attrs[attrM]), int32(attrs[attrN]))
}

func (l *lowerer) matMulGrad(batch []int32) {
	l.settle(batch, 0, 1)
	for run := range l.sharers(batch) {
		for _, u := range run {
			l.leftGrad(u)
		}
		l.rightGrad(run)
	}
	l.finishProducts()
}

// leftGrad defers the gradient of a single left matrix, which many products may share.
func (l *lowerer) leftGrad(u int32) {
	to, grad := l.operand(u, 0), l.resultGradient(u)
	switch b, bStep := l.factor(u, 1); {
	case !l.grads[to.value].wanted:
	case l.pairs(u) == 1 && l.canDefer(to, int(grad.rows)):
		l.giveProduct(to, grad, b)
	default:
		l.give(to, l.multiplyPairs(l.pairs(u), grad, int(grad.rows*grad.cols), b.transpose(), bStep, false))
	}
}

// rightGrad defers the gradient of a right matrix only if that is much larger than its factors.
func (l *lowerer) rightGrad(run []int32) {
	if !l.anyWants(run, 1) {
		return
	}
	u := run[0]
	a, aStep := l.factor(u, 0)
	grad := l.sideBySide(len(run), func(i int) matrix { return l.resultGradient(run[i]) })
	to := l.operand(u, 1)
	if len(run) == 1 && l.pairs(u) == 1 && to.size >= largeShare && 2*a.rows < min(a.cols, grad.cols) && l.canDefer(to, int(a.cols)) {
		l.giveProduct(to, a.transpose(), grad.transpose())
		return
	}
	addr := l.multiplyPairs(l.pairs(u), a.transpose(), aStep, grad, int(grad.rows*grad.cols), false)
	for _, u := range run {
		to := l.operand(u, 1)
		l.give(to, addr)
		addr = addr.Plus(int(to.size))
	}
}
