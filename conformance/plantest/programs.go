package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
)

// probe holds the values of a register on a few sample inputs.
type probe [16]float32

// randomProgram returns a program for rows of up to n elements that uses all of
// its registers. Input 0 and output 0 may be the same memory, and input 1 is
// never loaded.
func (s *scene) randomProgram(registers, n int) *elem.Program {
	p := &elem.Program{Registers: registers}
	probes := make([]probe, 1+s.rand.IntN(min(registers, 12)), registers)
	for r := range probes {
		load := elem.Access{Reg: uint8(r), Offset: n * s.rand.IntN(3)}
		if r > 0 && s.rand.IntN(4) > 0 {
			load.Operand, load.Offset, load.Scalar = 2+s.rand.IntN(5), s.rand.IntN(20), s.rand.IntN(4) == 0
		}
		p.Loads = append(p.Loads, load)
		for i := range probes[r] {
			probes[r][i] = s.ordinary()
		}
	}
	for length := s.rand.IntN(24); len(p.Code) < length || len(probes) < registers; {
		in, result := s.randomInstr(probes)
		if len(probes) < registers && s.rand.IntN(3) > 0 {
			in.Dst, probes = uint8(len(probes)), append(probes, result)
		}
		probes[in.Dst] = result
		p.Code = append(p.Code, in)
	}
	outputs := 1 + s.rand.IntN(5)
	for i := range registers + 1 { // the last store repeats the first's register
		p.Stores = append(p.Stores, elem.Access{Operand: i % outputs, Offset: i / outputs * n, Reg: uint8(i % registers)})
	}
	return p
}

// randomInstr returns an instruction whose results stay moderate, so that NaNs
// do not swamp the program. It often overwrites one of its sources.
func (s *scene) randomInstr(probes []probe) (elem.Instr, probe) {
	for {
		in := elem.Instr{Op: elem.Op(s.rand.IntN(int(elem.NumOps))), K: 0.1 + 0.8*s.rand.Float32()}
		info := in.Op.Info()
		for i := range info.Arity {
			in.Src[i] = uint8(s.rand.IntN(len(probes)))
		}
		in.Dst = pick(s, in.Src[0], in.Src[1], uint8(s.rand.IntN(len(probes))))
		var result probe
		largest := 0.0
		for i := range result {
			result[i] = info.Eval(probes[in.Src[0]][i], probes[in.Src[1]][i], probes[in.Src[2]][i], in.K)
			largest = max(largest, math.Abs(float64(result[i])))
		}
		if largest < 20 {
			return in, result
		}
	}
}
