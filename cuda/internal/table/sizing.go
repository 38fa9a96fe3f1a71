package table

import (
	"unsafe"

	"github.com/shoal-ml/shoal/internal/plan"
)

// Enough returns sizes of the table and of scratch that are sure to hold a plan if it is made Serial.
// It translates only the transfers and the few large products, which alone use scratch.
func (e *Encoder) Enough(p *plan.Plan) (tableBytes, scratchBytes int64) {
	const anywhere = packedAlignment
	e.reset(p, anywhere, anywhere)
	defer e.Forget()
	e.prelude()
	e.endGroup()
	e.peers = 1
	others := len(Bytes(p.Words))
	for i := range p.Steps {
		s := &p.Steps[i]
		if s.Kind != plan.Product && s.Kind != plan.Outer {
			others += e.mostBytes(s)
		} else if d := e.factorsOf(s); e.wayOf(&d) < onTensorCores {
			others += recordBytes + MaxSlabs*int(unsafe.Sizeof(Slab{}))
		} else {
			e.product(s)
			e.endGroup()
		}
	}
	e.rest = nil
	e.Finish()
	return int64(others + len(e.records) + len(Bytes(e.steps)) + recordBytes), e.work.ScratchBytes
}

// recordBytes is a descriptor, and the padding of a record.
const recordBytes = int(unsafe.Sizeof(Step{})) + recordAlignment

// mostBytes bounds what a step that is no product adds to the table.
func (e *Encoder) mostBytes(s *plan.Step) int {
	p := e.plan
	bytes := recordBytes + int(unsafe.Sizeof(Seq{}))*(len(p.In(s))+len(p.Out(s))+len(p.Dim(s)))
	lists := 0 // of a word for each row: the numbers that a Map loads, and the starts for each method
	switch s.Kind {
	case plan.Map:
		program := s.Program
		bytes += recordAlignment + int(unsafe.Sizeof(Access{}))*(len(program.Loads)+len(program.Stores)) +
			int(unsafe.Sizeof(Instr{}))*(len(program.Code)+1)
		lists = 1 + len(program.Loads)
	case plan.Attend, plan.AttendGrad:
		const methods = 4*7 + 1 // lanesFor by bandTeam, and strips
		lists = 2 * min(methods, s.Rows)
	default:
		const methods = 9 // the teams of columns
		lists = min(methods, s.Rows)
	}
	return bytes + lists*(recordBytes+8*s.Rows)
}
