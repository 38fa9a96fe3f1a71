package plantest

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

var (
	inf = float32(math.Inf(1))
	nan = float32(math.NaN())
)

// constant is the k of single operations. It is among the special values, so
// that operations which compare with k meet a tie.
const constant = 0.3

// special holds the values at which operations change regime; exp overflows
// between 88.5 and 89. Denormals are left out, as a backend may flush them.
var special = []float32{
	0, float32(math.Copysign(0, -1)), 1e-30, -1e-30, 1e-4, -1e-4, constant, 1, -1, 9, -9, 20, -20,
	88.5, -87, 89, -89, 200, -200, 1e30, -1e30, inf, -inf, nan,
}

// mapStep runs a program on fresh operands. In place, output 0 is input 0.
func (s *scene) mapStep(p *elem.Program, n extents, inPlace bool) {
	in, out := make([]plan.Seq, operands(p.Loads)), make([]plan.Seq, operands(p.Stores))
	for i := range in {
		if sizes := reach(p.Loads, i, n); sizes != nil {
			in[i] = s.input(sizes)
		}
	}
	for i := range out {
		out[i] = s.output(reach(p.Stores, i, n))
	}
	if inPlace {
		sizes := reach(slices.Concat(p.Loads, p.Stores), 0, n)
		in[0] = list(s, s.targets(sizes, s.anyLayout(scattered), s.draw))
		out[0] = in[0]
	}
	s.add(plan.Step{Kind: plan.Map, Rows: len(n), Program: p, InPlace: inPlace}, in, out, list(s, n))
}

func operands(accesses []elem.Access) (n int) {
	for _, a := range accesses {
		n = max(n, a.Operand+1)
	}
	return n
}

// reach returns the size of each row of an operand, or nil if it is not used.
func reach(accesses []elem.Access, operand int, n extents) extents {
	var sizes extents
	for _, a := range accesses {
		if a.Operand != operand {
			continue
		}
		if sizes == nil {
			sizes = make(extents, len(n))
		}
		for r, length := range n {
			if a.Scalar {
				length = 1
			}
			sizes[r] = max(sizes[r], a.Offset+length)
		}
	}
	return sizes
}

// single returns the program of one operation.
func single(op elem.Op, k float32) *elem.Program {
	var b elem.Builder
	args := make([]elem.Value, op.Info().Arity)
	for i := range args {
		args[i] = b.Load(i, 0)
	}
	b.Store(0, 0, b.With(op, k, args...))
	return b.Program()
}

// cell returns the program of an LSTM cell of n units.
func cell(n int) *elem.Program {
	var b elem.Builder
	gate := func(op elem.Op, i int) elem.Value { return b.Apply(op, b.Sum(b.Load(1, i*n), b.Load(2, i*n))) }
	c := b.Sum(
		b.Apply(elem.Mul, gate(elem.Sigmoid, 0), gate(elem.Tanh, 3)),
		b.Apply(elem.Mul, gate(elem.Sigmoid, 1), b.Load(0, 0)))
	b.Store(0, 0, c)
	b.Store(1, 0, b.Apply(elem.Mul, gate(elem.Sigmoid, 2), b.Apply(elem.Tanh, c)))
	return b.Program()
}

func mapOps(s *scene) {
	for op := range elem.NumOps {
		p := single(op, constant)
		for _, scale := range []float32{0.01, 1, 8} {
			s.draw = func() float32 { return scale * s.ordinary() }
			s.mapStep(p, same(pick(s, 17, 64, 257), 3), false)
		}
		s.draw = s.ordinary
		s.mapStep(p, edges, op.Info().Arity > 0)
		s.check()
	}
}

// mapSpecialValues gives each operation every combination of special values.
func mapSpecialValues(s *scene) {
	for op := range elem.NumOps {
		arity := op.Info().Arity
		n := int(math.Pow(float64(len(special)), float64(arity)))
		var in []plan.Seq
		for period := 1; len(in) < arity; period *= len(special) {
			values := make([]float32, n)
			for i := range values {
				values[i] = special[i/period%len(special)]
			}
			in = append(in, s.literal(values))
		}
		step := plan.Step{Kind: plan.Map, Rows: 1, Program: single(op, constant)}
		s.add(step, in, seqs(s.output(same(n, 1))), plan.Same(n, 1))
		s.check()
	}
}

func mapShapes(s *scene) {
	for _, n := range edges {
		s.mapStep(cell(n), same(n, pick(s, 1, 2, 5)), s.flip())
	}
	s.check()
	sub := single(elem.Sub, 0)
	for _, n := range []extents{same(1, many), same(3, 1000), same(100_003, 1), same(256, 130), s.skewed(many, 300)} {
		s.mapStep(sub, n, s.flip())
		s.check()
	}
}

// mapCopies runs programs with no code: they swap two halves, store one
// register twice, and broadcast a scalar.
func mapCopies(s *scene) {
	for _, n := range edges {
		var b elem.Builder
		b.Store(0, n, b.Load(0, 0))
		b.Store(0, 0, b.Load(0, n))
		b.Store(1, 0, b.Load(0, 0))
		b.Store(2, 0, b.Scalar(2, 3))
		s.mapStep(b.Program(), same(n, 3), false)
		s.mapStep(b.Program(), s.ragged(n, 4), true)
	}
	s.check()
}

// mapChains gives the result of one operation to another, as a backend may run both at once. At
// times the first result is needed as well.
func mapChains(s *scene) {
	outers := []elem.Op{elem.Add, elem.Sub, elem.Mul, elem.Sigmoid, elem.Tanh, elem.ReLU, elem.Exp, elem.SigmoidGrad, elem.TanhGrad, elem.Blend}
	for _, outer := range outers {
		for _, inner := range []elem.Op{elem.Add, elem.Sub, elem.Mul, elem.MulGrad, elem.Tanh, elem.Adam} {
			for at := range outer.Info().Arity {
				var b elem.Builder
				first := b.With(inner, 0.7, []elem.Value{b.Load(0, 0), b.Apply(elem.Abs, b.Load(1, 0))}[:inner.Info().Arity]...)
				args := []elem.Value{b.Load(2, 0), b.Load(2, 0)}[:outer.Info().Arity]
				args[at] = first
				b.Store(0, 0, b.With(outer, constant, args...))
				if s.rand.IntN(8) == 0 {
					b.Store(1, 0, first)
				}
				s.mapStep(b.Program(), same(pick(s, 5, 70), 2), s.flip())
			}
		}
		s.check()
	}
}

// mapConditions runs one program whose Selects choose by two scalars, which all rows share or not.
// Its rows differ in length, and some in a scalar factor.
func mapConditions(s *scene) {
	var b elem.Builder
	x := b.Load(0, 0)
	b.Store(0, 0, b.Apply(elem.Select, b.Scalar(1, 0), b.Apply(elem.Mul, x, b.Scalar(2, 0)), x))
	b.Store(1, 0, b.Apply(elem.Select, b.Scalar(1, 1), x, b.Apply(elem.Neg, x)))
	p, n := b.Program(), extents{100, 700, 3, 300, 200, 900}
	each := func(values ...float32) plan.Seq {
		return plan.Spaced(plan.Addr(s.literal(values).Base), len(values)/len(n), len(n))
	}
	for _, conditions := range [][]float32{{1, nan}, {0, 1}, {1, 0}, {0, 0}, {1, 1, 0, 1, 1, 0, 1, 1, 0, 0, 1, 1}} {
		in := seqs(s.input(n), each(conditions...), each(2, 2, 2, 2, 3, 3))
		s.add(plan.Step{Kind: plan.Map, Rows: len(n), Program: p}, in, seqs(s.output(n), s.output(n)), list(s, n))
		s.check()
	}
}

func mapPrograms(s *scene) {
	for i := range scaled(100, 20) {
		n := same(pick(s, edges[:21]...), 1+s.rand.IntN(4))
		if s.flip() {
			n = s.ragged(70, 1+s.rand.IntN(9))
		}
		registers := 2 + s.rand.IntN(20)
		if i%10 == 0 {
			registers = []int{elem.MaxRegisters, 33, 70, 130}[i/10%4]
		}
		s.mapStep(s.randomProgram(registers, slices.Max(n)), n, s.flip())
		s.check()
	}
}
