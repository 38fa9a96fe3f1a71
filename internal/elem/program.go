package elem

import (
	"fmt"
	"strings"
)

// MaxRegisters bounds Program.Registers. An LSTM cell needs about 20.
const MaxRegisters = 256

// Program is straight-line code that a device runs once for each element i of
// each row of a step: first all Loads, then Code, then all Stores. It never
// changes once built, so a device may recognise it by its address.
type Program struct {
	Loads     []Access
	Code      []Instr
	Stores    []Access // one register may be stored twice, or straight after its load
	Registers int
}

// Access moves element Offset+i of an input or output row to or from a register.
type Access struct {
	Operand int // index into the step's inputs for a load, its outputs for a store
	Offset  int
	Scalar  bool // loads only: read element Offset for every i
	Number  bool // a Scalar whose input has its bits in place of an address
	Reg     uint8
}

// Instr computes Dst = Op(Src..., K). Dst may be one of the sources; sources
// beyond the operation's arity are zero.
type Instr struct {
	Op  Op
	Dst uint8
	Src [3]uint8
	K   float32
}

func (p *Program) String() string {
	var text []string
	for _, l := range p.Loads {
		text = append(text, fmt.Sprintf("r%d=in%s", l.Reg, l.place()))
	}
	for _, in := range p.Code {
		text = append(text, fmt.Sprintf("r%d=%v(r%v, %g)", in.Dst, in.Op, in.Src[:in.Op.Info().Arity], in.K))
	}
	for _, s := range p.Stores {
		text = append(text, fmt.Sprintf("out%s=r%d", s.place(), s.Reg))
	}
	return strings.Join(text, "; ")
}

func (a Access) place() string {
	if a.Number {
		return fmt.Sprint(a.Operand)
	}
	if a.Scalar {
		return fmt.Sprintf("%d[%d]", a.Operand, a.Offset)
	}
	return fmt.Sprintf("%d[%d+i]", a.Operand, a.Offset)
}
