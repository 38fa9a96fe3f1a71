package plan

import (
	"fmt"
	"math"
	"slices"
)

// This file verifies Standardize, StandardizeGrad and Rotate, which work column by column.

// columnLengths is their part of lengths.
func (p *Plan) columnLengths(s *Step) (in, out, dim []int) {
	rows := s.Rows
	optional := func(seqs []Seq, i int) int {
		if i < len(seqs) && seqs[i].Len == 0 {
			return 0
		}
		return rows
	}
	switch in, out := p.In(s), p.Out(s); s.Kind {
	case Standardize:
		return []int{rows, optional(in, 1), optional(in, 2)}, []int{rows}, []int{rows, rows, rows}
	case StandardizeGrad:
		return []int{rows, optional(in, 1), rows}, []int{optional(out, 0), optional(out, 1)}, []int{rows, rows, rows}
	default:
		return []int{rows}, []int{rows}, slices.Repeat([]int{rows}, 5)
	}
}

// checkColumns checks what they ask of Func and Dim, and passes any other primitive.
func (p *Plan) checkColumns(s *Step) error {
	switch s.Kind {
	case Standardize, StandardizeGrad:
		if s.Func != NoFunc && s.Func != Centered {
			return fmt.Errorf("cannot compute %v", s.Func)
		}
		return p.checkPositive("ε", p.Dim(s)[2])
	case Rotate:
		for r := range s.Rows {
			if size := p.Int(p.Dim(s)[0], r); size%2 != 0 {
				return fmt.Errorf("row %d has heads of %d floats, want an even number", r, size)
			}
		}
		return p.checkPositive("the base", p.Dim(s)[4])
	default:
		return nil
	}
}

// checkPositive checks that each word has the bits of a positive, finite float.
func (p *Plan) checkPositive(what string, seq Seq) error {
	for r := range int(seq.Len) {
		if bits := p.Word(seq, r); bits == 0 || bits > uint64(math.Float32bits(math.MaxFloat32)) {
			return fmt.Errorf("%s of row %d has the bits %#x, want those of a positive, finite float", what, r, bits)
		}
	}
	return nil
}

// accessColumns reads and writes what a row of one of them does.
func (v *verifier) accessColumns(s *Step, row int) {
	dim := v.Dim(s)
	column := v.Int(dim[0], row)
	all := column * v.Int(dim[1], row)
	reads := [...]int{all, column, column}
	if s.Kind == StandardizeGrad {
		reads[2] = all
	}
	if s.Kind == Rotate {
		all *= v.Int(dim[2], row)
		reads[0] = all
	}
	for i, seq := range v.In(s) {
		if seq.Len > 0 {
			v.read(v.Addr(seq, row), reads[i])
		}
	}
	for _, seq := range v.Out(s) {
		if seq.Len > 0 {
			v.write(v.Addr(seq, row), all)
		}
	}
}
