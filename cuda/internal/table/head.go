package table

import "github.com/shoal-ml/shoal/internal/plan"

// headSteps returns how many of the plan's steps its head should have at least, or 0. The card takes
// longer over a step than the encoder does, so a small share keeps it busy.
func (e *Encoder) headSteps() int {
	const share = 4
	p := e.plan
	head := len(p.Steps) / share
	if e.Early == 0 || p.Size() < e.Early || head == 0 {
		return 0
	}
	own := ownMemory(p)
	for _, t := range p.Uploads {
		if !own.has(t.Addr) {
			return 0
		}
	}
	last := p.Steps[head-1].Phase + 1 // which may be fused with the one before
	for i := 0; i < len(p.Steps) && p.Steps[i].Phase <= last; i++ {
		for _, out := range p.Out(&p.Steps[i]) {
			if out.Len > 0 && !own.has(p.Addr(out, 0)) {
				return 0
			}
		}
	}
	return head
}

// blocks is the memory of a plan's kept buffers, and that of its others.
type blocks [2]extent

func ownMemory(p *plan.Plan) (own blocks) {
	for i := range p.Buffers {
		b, block := &p.Buffers[i], &own[0]
		if !b.Kept {
			block = &own[1]
		}
		if block.to == 0 {
			block.from = b.Base
		}
		block.from, block.to = min(block.from, b.Base), max(block.to, b.Base.Plus(b.Floats))
	}
	return own
}

func (b blocks) has(addr plan.Addr) bool {
	x := extent{addr, addr.Plus(1)}
	return b[0].meets(x) || b[1].meets(x)
}
