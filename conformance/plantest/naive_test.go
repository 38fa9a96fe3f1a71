package plantest

import (
	"math"
	"sync"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/rng"
)

// naive is a float32 backend that shares no code with the oracle. It shows that
// the suite can be passed, and with a defect added, that it can be failed.
type naive struct {
	device.Backend // the methods that the suite does not call

	mu   sync.Mutex
	mem  []float32
	p    *plan.Plan
	row  int
	step *plan.Step

	// Hooks for defects: one may change a copy of each step, the other its results.
	before func(*plan.Step)
	after  func(*naive)
}

func (b *naive) Alloc(bytes int64) (plan.Addr, error) {
	addr := plan.Addr(len(b.mem) * 4)
	b.mem = append(b.mem, make([]float32, bytes/4)...)
	return addr, nil
}

func (b *naive) Free(plan.Addr) error { return nil }

func (b *naive) Wait() error { return nil }

func (b *naive) Run(p *plan.Plan) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, up := range p.Uploads {
		copy(b.mem[up.Addr/4:], up.Host)
	}
	for _, step := range p.Steps {
		b.p, b.step = p, &step
		if b.before != nil {
			b.before(b.step)
		}
		for b.row = range step.Rows {
			b.runRow()
		}
		if b.after != nil {
			b.after(b)
		}
	}
	for _, down := range p.Downloads {
		copy(down.Host, b.mem[down.Addr/4:])
	}
	return nil
}

func (b *naive) in(i int) []float32 { return b.mem[b.p.Addr(b.p.In(b.step)[i], b.row)/4:] }

func (b *naive) out(i int) []float32 { return b.mem[b.p.Addr(b.p.Out(b.step)[i], b.row)/4:] }

func (b *naive) dim(i int) int { return b.p.Int(b.p.Dim(b.step)[i], b.row) }

func (b *naive) runRow() {
	switch s := b.step; s.Kind {
	case plan.Map:
		b.mapRow()
	case plan.Gather:
		for i := range b.dim(0) {
			var total float32
			for j := b.dim(1); j < b.p.Int(b.p.Dim(s)[1], b.row+1); j++ {
				total += b.mem[b.p.Addr(b.p.In(s)[0], j).Plus(b.p.SourceLayout(s, j).Offset(i))/4]
			}
			b.out(0)[b.p.OutputLayout(s, b.row).Offset(i)] = total
		}
	case plan.Product:
		m, k := s.Weight.Rows, s.Weight.Cols
		if s.TransA {
			m, k = k, m
		}
		b.gemm(b.mem[s.Weight.Addr/4:], b.in(0), m, 1, k, false)
	case plan.Outer:
		b.gemm(b.in(0), b.in(1), b.dim(0), b.dim(1), 1, s.Accumulate || b.row > 0)
	case plan.MatMul:
		m, n, k := b.dim(0), b.dim(1), b.dim(2)
		b.gemm(b.packed(0, m, k, s.TransA), b.packed(1, k, n, s.TransB), m, n, k, false)
	case plan.Strided:
		b.strided(3, b.in(0), b.out(0)[:0])
	case plan.Random:
		for i := range b.dim(0) {
			b.out(0)[i] = rng.Uniform(uint64(b.dim(1)), i)
		}
	case plan.Index, plan.Scatter:
		b.selection()
	case plan.TopK:
		for line := range b.dim(0) * b.dim(3) {
			b.topK(line%b.dim(0), line/b.dim(0))
		}
	case plan.Standardize, plan.StandardizeGrad:
		for column := range b.dim(1) {
			b.standardize(column * b.dim(0))
		}
	case plan.Rotate:
		b.rotate(func(angle float64) float64 { return angle })
	case plan.Invert:
		b.invert()
	case plan.Attend, plan.AttendGrad:
		b.attention()
	default:
		for outer := range b.dim(2) {
			for inner := range b.dim(0) {
				b.axis(inner, outer)
			}
		}
	}
}

func (b *naive) mapRow() {
	var r [elem.MaxRegisters]float32
	for i := range b.dim(0) {
		for _, l := range b.step.Program.Loads {
			switch {
			case l.Number:
				r[l.Reg] = math.Float32frombits(uint32(b.p.Word(b.p.In(b.step)[l.Operand], b.row)))
			case l.Scalar:
				r[l.Reg] = b.in(l.Operand)[l.Offset]
			default:
				r[l.Reg] = b.in(l.Operand)[l.Offset+b.p.InputLayout(b.step, l.Operand, b.row).Offset(i)]
			}
		}
		for _, c := range b.step.Program.Code {
			r[c.Dst] = c.Op.Info().Eval(r[c.Src[0]], r[c.Src[1]], r[c.Src[2]], c.K)
		}
		for _, s := range b.step.Program.Stores {
			b.out(s.Operand)[s.Offset+i] = r[s.Reg]
		}
	}
}

// packed returns a factor of a MatMul with no gaps between its columns.
func (b *naive) packed(i, rows, cols int, transposed bool) (dense []float32) {
	if transposed {
		rows, cols = cols, rows
	}
	for j := range cols {
		dense = append(dense, b.in(i)[j*b.dim(3+i):][:rows]...)
	}
	return dense
}

func (b *naive) gemm(x, y []float32, m, n, k int, add bool) {
	out := b.out(0)[:m*n]
	if !add {
		clear(out)
	}
	for j := range n {
		for l := range k {
			factor, at, step := y[l+j*k], l*m, 1
			if b.step.TransB {
				factor = y[j+l*n]
			}
			if b.step.TransA {
				at, step = l, k
			}
			column := out[j*m:][:m]
			for i := range column {
				column[i] += x[at+i*step] * factor
			}
		}
	}
}

func (b *naive) strided(axis int, in, out []float32) []float32 {
	if axis < 0 {
		return append(out, in[0])
	}
	for i := range b.dim(axis) {
		out = b.strided(axis-1, in[i*b.dim(4+axis):], out)
	}
	return out
}

func (b *naive) axis(inner, outer int) {
	exp := func(v float32) float32 { return float32(math.Exp(float64(v))) }
	f, stride, start := b.step.Func, b.dim(0), inner+outer*b.dim(0)*b.dim(1)
	x, g, end := b.in(0)[start:], b.in(b.step.Func.Inputs() - 1)[start:], b.dim(1)*stride
	if f == plan.CumSum || f == plan.CumSumBack {
		var total float32
		for i := 0; i < end; i += stride {
			at := i
			if f == plan.CumSumBack {
				at = end - stride - i
			}
			total += x[at]
			b.out(0)[start+at] = total
		}
		return
	}
	best := 0
	for i := 0; i < end && !math.IsNaN(float64(x[best])); i += stride {
		if x[i] > x[best] || math.IsNaN(float64(x[i])) {
			best = i
		}
	}
	mulGrad := func(a, b float32) float32 { return elem.MulGrad.Info().Eval(a, b, 0, 0) }
	var sumG, sumXG, sumExp, sumD float32
	var squares float64
	for i := 0; i < end; i += stride {
		sumG, sumXG, sumExp = sumG+g[i], sumXG+mulGrad(g[i], x[i]), sumExp+exp(x[i]-x[best])
		sumD, squares = sumD+(x[i]-x[0]), squares+float64(x[i])*float64(x[i])
	}
	logSum := float32(math.Log(float64(sumExp)))
	if b.step.Kind == plan.Reduce {
		logSumExp := x[best] + logSum
		for i := 0; i < end; i += stride {
			if x[i] == inf || x[best] == -inf {
				logSumExp = x[i]
			}
		}
		strict := nan
		if x[best] > -inf {
			strict = float32(best / stride)
		}
		b.out(0)[inner+outer*stride] = [...]float32{
			plan.Sum: sumG, plan.SumSquares: sumXG, plan.ArgMax: float32(best / stride), plan.LogSumExp: logSumExp,
			plan.Norm: float32(math.Sqrt(squares)), plan.StrictArgMax: strict,
		}[f]
		return
	}
	for i, out := 0, b.out(0)[start:]; i < end; i += stride {
		switch f {
		case plan.Softmax:
			out[i] = exp(x[i]-x[best]) / sumExp
		case plan.LogSoftmax:
			out[i] = x[i] - x[best] - logSum
		case plan.SoftmaxGrad:
			out[i] = mulGrad(g[i]-sumXG, x[i])
		case plan.Center:
			out[i] = x[i] - x[0] - sumD/float32(b.dim(1))
		default:
			out[i] = g[i] - mulGrad(sumG, exp(x[i]))
		}
	}
}
