package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
)

// checkForm checks all that can be told about a step without following its addresses.
func (p *Plan) checkForm(s *Step) error {
	switch {
	case s.Kind >= NumKinds:
		return errors.New("unknown primitive")
	case s.Rows < 1:
		return fmt.Errorf("%d rows", s.Rows)
	case (s.Kind == Reduce || s.Kind == Normalize) && s.Func.Kind() != s.Kind:
		return fmt.Errorf("cannot compute %v", s.Func)
	case s.Kind == Product && (s.Weight == nil || s.Weight.Addr.IsLocal() || min(s.Weight.Rows, s.Weight.Cols) < 1):
		return errors.New("needs a weight with a real address and extents of at least 1")
	case s.Kind.attends():
		return p.checkAttention(s)
	case s.Kind == Map:
		if err := checkProgram(s.Program, len(p.In(s)), len(p.Out(s))); err != nil {
			return err
		}
	}
	in, out, dim := p.lengths(s)
	if err := cmp.Or(
		p.checkSeqs("inputs", p.In(s), in),
		p.checkSeqs("outputs", p.Out(s), out),
		p.checkSeqs("extents", p.Dim(s), dim),
	); err != nil {
		return err
	}
	return cmp.Or(p.checkNumbers(s), p.checkColumns(s))
}

// anyLength stands for the length of a sequence that does not follow the rows.
const anyLength = -1

// lengths returns the number of words that each sequence of a step must have.
func (p *Plan) lengths(s *Step) (in, out, dim []int) {
	perRow := func(seqs int) []int { return slices.Repeat([]int{s.Rows}, seqs) }
	switch s.Kind {
	case Map:
		in = make([]int, len(p.In(s)))
		for _, l := range s.Program.Loads {
			in[l.Operand] = s.Rows
		}
		if len(p.Dim(s)) > 1 {
			return in, perRow(len(p.Out(s))), perRow(1 + len(in))
		}
		return in, perRow(len(p.Out(s))), perRow(1)
	case Gather:
		if len(p.Dim(s)) > 2 && len(p.In(s)) == 1 {
			return []int{anyLength}, perRow(1), []int{s.Rows, s.Rows + 1, s.Rows, int(p.In(s)[0].Len)}
		}
		return []int{anyLength}, perRow(1), []int{s.Rows, s.Rows + 1}
	case Product:
		return perRow(1), perRow(1), nil
	case Outer:
		return perRow(2), []int{1}, []int{1, 1}
	case MatMul:
		return perRow(2), perRow(1), perRow(5)
	case Strided:
		return perRow(1), perRow(1), perRow(8)
	case Random:
		return nil, perRow(1), perRow(2)
	case Index, Scatter:
		return perRow(2), perRow(1), perRow(7)
	case TopK:
		return perRow(1), perRow(1), perRow(4)
	case Standardize, StandardizeGrad, Rotate:
		return p.columnLengths(s)
	case Invert:
		return perRow(1), perRow(1), perRow(1)
	default:
		return perRow(s.Func.Inputs()), perRow(1), perRow(3)
	}
}

func (p *Plan) checkSeqs(what string, seqs []Seq, lengths []int) error {
	if len(seqs) != len(lengths) {
		return fmt.Errorf("%d %s, want %d", len(seqs), what, len(lengths))
	}
	for i, s := range seqs {
		switch {
		case s.Len < 0 || lengths[i] != anyLength && int(s.Len) != lengths[i]:
			return fmt.Errorf("%s: sequence %d has %d words, want %d", what, i, s.Len, lengths[i])
		case s.Listed && (s.Base > uint64(len(p.Words)) || int(s.Base)+int(s.Len) > len(p.Words)):
			return fmt.Errorf("%s: sequence %d runs past the plan's words", what, i)
		case !s.Listed && s.Len > 1 && !sameRegion(p.Addr(s, 0), p.Addr(s, int(s.Len)-1)):
			return fmt.Errorf("%s: sequence %d strides out of its buffer", what, i)
		}
	}
	return nil
}

func sameRegion(a, b Addr) bool {
	return a.IsLocal() == b.IsLocal() && (!a.IsLocal() || a.Buffer() == b.Buffer())
}

// checkNumbers checks the words of Dim. None may be negative, not even a key,
// since Bind would take it for an address.
func (p *Plan) checkNumbers(s *Step) error {
	for d, seq := range p.Dim(s) {
		isStarts := s.Kind == Gather && d == 1
		isStride := d >= 4 && (s.Kind == Strided || s.Kind == Index || s.Kind == Scatter)
		isLayout := d >= 1 && s.Kind == Map || d >= 2 && s.Kind == Gather
		least := 1
		if isStarts || isStride || isLayout || s.Kind == Random && d == 1 || s.Kind == Rotate && d == 3 {
			least = 0
		}
		for r := range int(seq.Len) {
			n := p.Int(seq, r)
			if n < least {
				return fmt.Errorf("word %d of dim%d is %d, want at least %d", r, d, n, least)
			}
			if s.Kind == TopK && d == 2 && n > p.Int(p.Dim(s)[1], r) {
				return fmt.Errorf("row %d asks for the %d largest of %d", r, n, p.Int(p.Dim(s)[1], r))
			}
			if isStarts {
				least = n
			}
		}
		if isStarts && least > int(p.In(s)[0].Len) {
			return fmt.Errorf("needs %d sources, has %d", least, p.In(s)[0].Len)
		}
	}
	return nil
}

func checkProgram(p *elem.Program, inputs, outputs int) error {
	if p == nil || len(p.Stores) == 0 || p.Registers > elem.MaxRegisters {
		return fmt.Errorf("needs a program with a store and at most %d registers", elem.MaxRegisters)
	}
	var defined [elem.MaxRegisters]bool
	for i, l := range p.Loads {
		if l.Operand < 0 || l.Operand >= inputs || l.Offset < 0 || int(l.Reg) >= p.Registers {
			return fmt.Errorf("load %d has an operand, offset or register out of range", i)
		}
		defined[l.Reg] = true
	}
	for i, in := range p.Code {
		if in.Op >= elem.NumOps || int(in.Dst) >= p.Registers {
			return fmt.Errorf("instruction %d has an operation or register out of range", i)
		}
		for _, r := range in.Src[:in.Op.Info().Arity] {
			if !defined[r] {
				return fmt.Errorf("instruction %d reads r%d, which is undefined", i, r)
			}
		}
		defined[in.Dst] = true
	}
	for i, s := range p.Stores {
		if s.Operand < 0 || s.Operand >= outputs || s.Offset < 0 || s.Scalar {
			return fmt.Errorf("store %d is scalar, or has an operand or offset out of range", i)
		}
		if !defined[s.Reg] {
			return fmt.Errorf("store %d reads r%d, which is undefined", i, s.Reg)
		}
	}
	return nil
}
