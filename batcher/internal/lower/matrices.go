package lower

import (
	"cmp"
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/gradient"
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// matMul is a unit of a tape.MatMul.
type matMul struct {
	unit
	operands [2]view.Ref
	factors  [2]steps.Matrix // the first of each operand's
	next     [2]int          // the floats from one to the next
	pairs    int
}

// matMulsOf describes some units, in memory that lasts until the next call.
func (l *Lowerer) matMulsOf(units []unit) []*matMul {
	l.matMulList, l.matMulOrder = flat.Resized(l.matMulList, len(units)), l.matMulOrder[:0]
	for i, u := range units {
		m, attrs := &l.matMulList[i], l.attrsOf(u)
		m.unit, m.pairs, l.matMulOrder = u, int(attrs[tape.AttrPairs]), append(l.matMulOrder, m)
		for k := range m.operands {
			m.operands[k] = l.operand(u, k)
			f, _ := l.g.Views.FactorOf(attrs, k, m.operands[k])
			m.factors[k], m.next[k] = steps.Matrix{Addr: l.addrOf(m.operands[k]), Rows: f.Rows, Cols: f.Cols, Pitch: f.Pitch, Transposed: f.Transposed}, f.Next
		}
	}
	return l.matMulOrder
}

// compareLeft gives 0 for units that have the same single left matrix. Their right ones are
// multiplied at once, so that it is read once.
func (l *Lowerer) compareLeft(a, b *matMul) int {
	if a.operands[0].Value != b.operands[0].Value {
		return cmp.Compare(a.operands[0].Value, b.operands[0].Value)
	}
	order := cmp.Or(l.g.Views.Compare(a.operands[0], b.operands[0]), cmp.Compare(a.factors[0].Rows, b.factors[0].Rows), cmp.Compare(a.pairs, b.pairs))
	if order == 0 && a.pairs > 1 {
		return cmp.Compare(l.valueOf(a.unit, 0), l.valueOf(b.unit, 0))
	}
	return order
}

// multiplyPairs is Multiply for some pairs of matrices, which lie steps apart.
func (l *Lowerer) multiplyPairs(pairs int, a steps.Matrix, aStep int, b steps.Matrix, bStep int, kept bool) plan.Addr {
	first := l.matMuls.Multiply(l.plan, a, b, kept)
	for range pairs - 1 {
		a.Addr, b.Addr = a.Addr.Plus(aStep), b.Addr.Plus(bStep)
		l.matMuls.Multiply(l.plan, a, b, kept)
	}
	return first
}

func (l *Lowerer) matMul(b batch) {
	kept := l.isKept(b, 0)
	for run := range flat.SortedRuns(l.matMulsOf(l.units(b)), l.compareLeft) {
		m, right := run[0], l.matMuls.SideBySide(l.plan, len(run), func(i int) steps.Matrix { return run[i].factors[1] })
		addr := l.multiplyPairs(m.pairs, m.factors[0], m.next[0], right, m.next[1], kept)
		for _, m := range run {
			l.setResult(m.unit, addr)
			addr = addr.Plus(int(l.resultSize(m.unit)))
		}
	}
	l.matMuls.AddTo(l.plan)
}

// resultGradient returns that of a unit's first product.
func (l *Lowerer) resultGradient(m *matMul) steps.Matrix {
	return steps.Dense(l.gradientOf(m.unit), m.factors[0].Rows, m.factors[1].Cols)
}

func (l *Lowerer) matMulGrad(b batch) {
	l.spillOperand(b, 0)
	l.spillOperand(b, 1)
	for run := range flat.SortedRuns(l.matMulsOf(l.settleEach(b)), l.compareLeft) {
		for _, m := range run {
			l.leftGrad(m)
		}
		l.rightGrad(run)
	}
	l.matMuls.AddTo(l.plan)
}

// leftGrad defers the gradient of a single left matrix, which many products may share.
func (l *Lowerer) leftGrad(m *matMul) {
	switch to, grad := m.operands[0], l.resultGradient(m); {
	case !l.operandWants(m.op, 0):
	case m.pairs == 1 && l.sums.CanDefer(to, grad.Rows):
		l.sums.GiveProduct(to, grad, m.factors[1])
	default:
		l.sums.Give(to, l.multiplyPairs(m.pairs, grad, int(grad.Rows*grad.Cols), m.factors[1].Transpose(), m.next[1], l.cfg.NodeGradients))
	}
}

// rightGrad defers the gradient of a right matrix only if that is much larger than its factors.
func (l *Lowerer) rightGrad(run []*matMul) {
	if !slices.ContainsFunc(run, func(m *matMul) bool { return l.operandWants(m.op, 1) }) {
		return
	}
	m, grad := run[0], l.matMuls.SideBySide(l.plan, len(run), func(i int) steps.Matrix { return l.resultGradient(run[i]) })
	a, to := m.factors[0], m.operands[1]
	if len(run) == 1 && m.pairs == 1 && to.Size >= gradient.LargeShare && 2*a.Rows < min(a.Cols, grad.Cols) && l.sums.CanDefer(to, a.Cols) {
		l.sums.GiveProduct(to, a.Transpose(), grad.Transpose())
		return
	}
	addr := l.multiplyPairs(m.pairs, a.Transpose(), m.next[0], grad, int(grad.Rows*grad.Cols), l.cfg.NodeGradients)
	for _, m := range run {
		l.sums.Give(m.operands[1], addr)
		addr = addr.Plus(int(m.operands[1].Size))
	}
}
