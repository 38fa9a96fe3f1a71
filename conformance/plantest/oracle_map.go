package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

func (o *oracle) mapRow(s *plan.Step) {
	regs := make([]estimate, s.Program.Registers)
	for i := range o.dim(s, 0) {
		for _, l := range s.Program.Loads {
			regs[l.Reg] = exactly(float64(o.load(s, l, i)))
		}
		for _, in := range s.Program.Code {
			regs[in.Dst] = apply(in, regs)
		}
		for _, st := range s.Program.Stores {
			o.store(o.out(s, st.Operand), st.Offset+i, regs[st.Reg])
		}
	}
}

func (o *oracle) load(s *plan.Step, l elem.Access, i int) float32 {
	switch {
	case l.Number:
		return math.Float32frombits(uint32(o.plan.Word(o.plan.In(s)[l.Operand], o.row)))
	case l.Scalar:
		return o.in(s, l.Operand)[l.Offset]
	default:
		return o.in(s, l.Operand)[l.Offset+o.plan.InputLayout(s, l.Operand, o.row).Offset(i)]
	}
}

// apply evaluates an instruction. The result's slack is its own rounding, plus
// how far it moves as each operand moves within its slack: to either end, and
// to zero, where operations have their poles and jumps.
func apply(in elem.Instr, regs []estimate) estimate {
	info := in.Op.Info()
	eval := func(x [3]float64) float64 {
		return float64(info.Eval(float32(x[0]), float32(x[1]), float32(x[2]), in.K))
	}
	var x [3]float64
	for i, r := range in.Src[:info.Arity] {
		if regs[r] == unknown || straddlesATurn(in.Op, regs[r]) {
			return unknown
		}
		x[i] = regs[r].value
	}
	y := exactly(eval(x))
	for i, r := range in.Src[:info.Arity] {
		if regs[r].slack == 0 {
			continue
		}
		low, high, moved, worst := x[i]-regs[r].slack, x[i]+regs[r].slack, x, 0.0
		for _, moved[i] = range [...]float64{low, high, min(max(0, low), high)} {
			worst = max(worst, distance(eval(moved), y.value))
		}
		y.slack += worst
	}
	if !finite(y.slack) {
		return unknown
	}
	if finite(y.value) {
		y.slack += elemTolerance * (1 + math.Abs(y.value))
	}
	return y
}

// straddlesATurn reports whether a periodic operation can go anywhere while its operand
// stays within its slack, so that the values at the ends say nothing.
func straddlesATurn(op elem.Op, x estimate) bool {
	switch op {
	case elem.Sin, elem.Cos:
		return x.slack > math.Pi/2
	case elem.Tan:
		return x.slack > math.Abs(math.Cos(x.value))
	default:
		return false
	}
}

// distance is |a - b|, and zero between equal infinities or two NaNs.
func distance(a, b float64) float64 {
	if a == b || math.IsNaN(a) && math.IsNaN(b) {
		return 0
	}
	return math.Abs(a - b)
}
