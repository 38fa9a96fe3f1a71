package plan

import "testing"

const bitsOfOne, bitsOfInfinity = 0x3f800000, 0x7f800000

func TestVerifyRejectsColumns(t *testing.T) {
	dim := func(p *Plan, k Kind, i int) *Seq { return &p.Dim(&p.Steps[k])[i] }
	gradients := func(p *Plan) []Seq { return p.Out(&p.Steps[StandardizeGrad]) }
	for want, spoil := range map[string]func(*Plan){
		"cannot compute Center":       func(p *Plan) { p.Steps[Standardize].Func = Center },
		"cannot compute Centered":     func(p *Plan) { p.Steps[Normalize].Func = Centered },
		"ε of row 0 has the bits":     func(p *Plan) { *dim(p, StandardizeGrad, 2) = Same(bitsOfInfinity, 2) },
		"the base of row 0 has":       func(p *Plan) { *dim(p, Rotate, 4) = Same(1<<31|bitsOfOne, 2) },
		"heads of 1 floats":           func(p *Plan) { *dim(p, Rotate, 0) = Same(1, 2) },
		"dim3 is -1, want at least 0": func(p *Plan) { *dim(p, Rotate, 3) = Same(-1, 2) },
		"inputs: sequence 2 has 0":    func(p *Plan) { p.In(&p.Steps[StandardizeGrad])[2] = Seq{} },
		"outputs: sequence 0 has 0":   func(p *Plan) { p.Out(&p.Steps[Standardize])[0] = Seq{} },
		"is written twice":            func(p *Plan) { gradients(p)[0] = gradients(p)[1] },
	} {
		p := sample()
		spoil(p)
		wantFault(t, p, want)
	}
}
