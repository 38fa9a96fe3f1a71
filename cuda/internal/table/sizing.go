package table

import (
	"unsafe"

	"github.com/shoal-ml/shoal/internal/plan"
)

// Enough returns sizes of the table and of scratch that are sure to hold a plan if it is made Serial and has no head.
// It translates only the transfers and the few large products, which alone use scratch.
func (e *Encoder) Enough(p *plan.Plan) (tableBytes, scratchBytes int64) {
	const anywhere = packedAlignment
	e.reset(p, anywhere, anywhere)
	defer e.Forget()
	e.prelude()
	e.endGroup()
	e.peers = 1
	others := len(Bytes(p.Words)) + stepBytes
	for i := range p.Steps {
		s := &p.Steps[i]
		if s.Kind != plan.Product && s.Kind != plan.Outer {
			others += mostBytes(p, s)
			continue
		}
		switch d := e.factorsOf(s); e.wayOf(&d) {
		case inPatches, narrow:
			others += stepBytes + MaxSlabs*int(unsafe.Sizeof(Slab{}))
		case onTensorCores, inBLAS:
			e.product(s)
			e.endGroup()
		}
	}
	e.postlude()
	return int64(others + len(e.records) + len(Bytes(e.steps))), e.work.ScratchBytes
}

// stepBytes is a descriptor, and the padding of a record.
const stepBytes = int(unsafe.Sizeof(Step{})) + recordAlignment

// mostBytes bounds what a step that is no product adds to the table.
func mostBytes(p *plan.Plan, s *plan.Step) int {
	bytes := stepBytes + int(unsafe.Sizeof(Seq{}))*(len(p.In(s))+len(p.Out(s))+len(p.Dim(s)))
	listBytes, starts := recordAlignment+8*s.Rows, 0
	if !uniform(s, p.Dim(s)) {
		starts = min(mostMethods(s.Kind), s.Rows) * (stepBytes + listBytes)
	}
	switch program := s.Program; s.Kind {
	case plan.Map:
		bytes += recordAlignment + int(unsafe.Sizeof(Access{}))*(len(program.Loads)+len(program.Stores)) +
			int(unsafe.Sizeof(Instr{}))*(len(program.Code)+1)
		for i := range program.Loads {
			if program.Loads[i].Number {
				bytes += listBytes
			}
		}
	case plan.Attend, plan.AttendGrad: // the latter has two halves
		return bytes + stepBytes + 2*starts
	default:
	}
	return bytes + starts
}
