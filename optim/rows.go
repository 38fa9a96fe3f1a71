package optim

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// chunk is the most floats in one row of an update. Large parameters are cut up so
// that a device can share out the work.
const chunk = 4096

// rows collects the rows of a step: for each, a size and the address of each operand.
type rows struct {
	sizes    []uint64
	operands [][]uint64
	seqs     []plan.Seq
}

func (r *rows) reset(operands int) {
	r.sizes, r.operands = r.sizes[:0], flat.Resized(r.operands, operands)
	for i := range r.operands {
		r.operands[i] = r.operands[i][:0]
	}
}

// add begins a row of n floats. Each of its operands is then to be put.
func (r *rows) add(n int) { r.sizes = append(r.sizes, uint64(n)) }

func (r *rows) put(operand int, addr plan.Addr) {
	r.operands[operand] = append(r.operands[operand], uint64(addr))
}

// list puts the rows into a plan. The slice is valid until the next call, and has
// room for addInPlace to append to it.
func (r *rows) list(p *plan.Plan) (operands []plan.Seq, sizes plan.Seq) {
	r.seqs = slices.Grow(r.seqs[:0], len(r.operands)+1)
	for _, addrs := range r.operands {
		r.seqs = append(r.seqs, p.List(addrs))
	}
	return r.seqs, p.List(r.sizes)
}

// addInPlace adds a step that runs a program of type inPlace. The last operand is the
// parameters' blocks, and is empty if the program does not read them.
func addInPlace(p *plan.Plan, program *elem.Program, operands []plan.Seq, sizes plan.Seq, shared plan.Addr) {
	rows := int(sizes.Len)
	p.Add(plan.Step{Kind: plan.Map, Program: program, InPlace: true, Rows: rows},
		append(operands, plan.Spaced(shared, 0, rows)), operands[:len(program.Stores)], []plan.Seq{sizes})
}

// addTotal adds the steps that reduce each row and sum the results, and returns the sum's address.
func addTotal(p *plan.Plan, f plan.Func, from, sizes plan.Seq) plan.Addr {
	rows := int(sizes.Len)
	one, ones := plan.Same(1, 1), plan.Same(1, rows)
	partial, total := p.NewBuffer(rows, false), p.NewBuffer(1, false)
	p.Add(plan.Step{Kind: plan.Reduce, Func: f, Rows: rows},
		[]plan.Seq{from}, []plan.Seq{plan.Spaced(partial, 1, rows)}, []plan.Seq{ones, sizes, ones})
	p.Add(plan.Step{Kind: plan.Reduce, Func: plan.Sum, Rows: 1},
		[]plan.Seq{only(partial)}, []plan.Seq{only(total)}, []plan.Seq{one, plan.Same(rows, 1), one})
	return total
}

// only returns the operand of a step with one row.
func only(addr plan.Addr) plan.Seq { return plan.Spaced(addr, 0, 1) }
