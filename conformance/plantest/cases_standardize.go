package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
)

// norm is a form of Standardize or StandardizeGrad.
type norm struct {
	kind       plan.Kind
	f          plan.Func
	gain, bias bool
	outputs    [2]bool
	epsilons   []float32         // each row has one of them
	fill       func(x []float32) // if not nil, rewrites each column of In[0]
}

// norms returns every form.
func norms() (all []norm) {
	for _, f := range []plan.Func{plan.NoFunc, plan.Centered} {
		for _, gain := range []bool{false, true} {
			form := norm{kind: plan.Standardize, f: f, gain: gain, epsilons: []float32{1e-12, 1e-5, 0.5}}
			for _, form.bias = range []bool{true, false} {
				all = append(all, form)
			}
			form.kind = plan.StandardizeGrad
			for _, form.outputs = range [][2]bool{{true, true}, {true, false}, {false, true}} {
				all = append(all, form)
			}
		}
	}
	return all
}

func (s *scene) anyNorm(kind plan.Kind) norm {
	for all := norms(); ; {
		if form := pick(s, all...); form.kind == kind {
			return form
		}
	}
}

// floatBits returns for each row the bits of one of some floats: in a dense scene, of the same.
func (s *scene) floatBits(rows int, from ...float32) plan.Seq {
	if s.dense {
		from = []float32{pick(s, from...)}
	}
	bits := make(extents, rows)
	for r := range bits {
		bits[r] = int(math.Float32bits(pick(s, from...)))
	}
	return list(s, bits)
}

// optional returns an operand if it is wanted, and otherwise an empty sequence.
func optional(wanted bool, operand func(extents) plan.Seq, sizes extents) plan.Seq {
	if !wanted {
		return plan.Seq{}
	}
	return operand(sizes)
}

// columnsOf places an input, and has change rewrite each of its columns.
func (s *scene) columnsOf(n, columns extents, change func([]float32)) plan.Seq {
	if change == nil {
		return s.input(n.times(columns))
	}
	addrs := s.place(n.times(columns), s.anyLayout(scattered), s.ordinary)
	for r, addr := range addrs {
		for j := range columns[r] {
			change(s.at(addr.Plus(j*n[r]), n[r]))
		}
	}
	return list(s, addrs)
}

// standardize works on columns of n floats. Some columns of a gradient are wholly or partly zeros.
func (s *scene) standardize(form norm, n, columns extents) {
	sizes := n.times(columns)
	in := seqs(s.columnsOf(n, columns, form.fill), optional(form.gain, s.input, n))
	var out []plan.Seq
	if form.kind == plan.Standardize {
		in, out = append(in, optional(form.bias, s.input, n)), seqs(s.output(sizes))
	} else {
		in = append(in, s.columnsOf(n, columns, func(g []float32) { clear(g[:pick(s, 0, 0, 0, len(g)-1, len(g))]) }))
		out = seqs(optional(form.outputs[0], s.output, sizes), optional(form.outputs[1], s.output, sizes))
	}
	s.add(plan.Step{Kind: form.kind, Func: form.f, Rows: len(n)}, in, out,
		list(s, n), list(s, columns), s.floatBits(len(n), form.epsilons...))
}

func standardizations(s *scene) {
	for _, form := range norms() {
		s.standardize(form, same(pick(s, edges...), 3), same(5, 3))
		s.standardize(form, edges, s.ragged(3, len(edges)))
		s.standardize(form, s.ragged(40, 20), s.ragged(20, 20))
		s.standardize(form, same(4097, 1), same(1, 1))
		s.check()
	}
	for _, form := range norms() {
		if form.gain && (form.bias || form.outputs == [2]bool{true, true}) {
			rows := scaled(many, 300)
			s.standardize(form, same(384, 1), same(scaled(300, 40), 1))
			s.standardize(form, s.skewed(scaled(many, 9000), 9), same(2, 9))
			s.standardize(form, same(3, 3), s.skewed(rows, 3))
			s.standardize(form, same(2, rows), same(1, rows))
			s.check()
		}
	}
}

// standardizeSpecialValues tries columns whose mean swallows their spread, whose
// squares leave the range of float32, and that are not finite.
func standardizeSpecialValues(s *scene) {
	around := func(mean, spread float32) func([]float32) {
		return func(x []float32) {
			for i := range x {
				x[i] = mean + spread*x[i]
			}
		}
	}
	somewhere := func(v float32) func([]float32) { return func(x []float32) { x[s.rand.IntN(len(x))] = v } }
	fills := []func([]float32){
		around(0, 0), around(0.7, 0), around(-1e-30, 0), around(1e30, 0), around(3e38, 0),
		around(3, 1), around(30, 1), around(1e4, 1), around(-1e6, 0.1), around(1e30, 1e25),
		around(0, 1e30), around(0, 1e19), around(0, 1e-22), around(0, 1e-30),
		func(x []float32) { x[0] = 1e4 },
		somewhere(nan), somewhere(inf), somewhere(-inf), around(inf, 0),
	}
	for _, form := range norms() {
		if form.gain != (form.bias || form.outputs[0]) || form.outputs == [2]bool{true, false} {
			continue
		}
		form.epsilons = append(form.epsilons, math.SmallestNonzeroFloat32)
		for _, form.fill = range fills {
			s.standardize(form, extents{1, 2, 5, 17, 70, 768, 5000}, extents{4, 4, 4, 4, 4, 3, 1})
		}
		form.fill = func(x []float32) { pick(s, fills...)(x) }
		s.standardize(form, same(33, 4), same(40, 4))
		if form.kind == plan.Standardize {
			form.fill = around(0, 1.7e38) // even differences overflow
			s.standardize(form, edges, same(2, len(edges)))
		}
		s.check()
	}
}
