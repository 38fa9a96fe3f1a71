// Package table translates a plan into what a GPU needs: one table of step
// descriptors, programs, sequences and small uploads, and the list of launches
// and products that use it. It makes no driver calls.
package table

import (
	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Work is a translated plan, or a part of one. It is done in the order of the fields.
type Work struct {
	Table     [3][]byte // to be copied end to end to TableAt
	TableAt   plan.Addr
	Uploads   []plan.Transfer // those that are not in the table
	Commands  []Command
	Downloads []Download

	TableBytes, ScratchBytes int64 // the device memory that all this needs
}

// Command is a launch of the kernel or, if the launch has no blocks, a product.
type Command struct {
	Launch driver.Launch
	Gemm   driver.Gemm
}

// Download is one stretch of device memory, which fills the Host of each part in turn.
type Download struct {
	From  plan.Addr
	Parts []plan.Transfer
}

// Encoder translates plans. It reuses its memory from one to the next.
//
// A table has three parts: the plan's own Words; the records that steps point
// to; and the steps, of which each launch takes a run. After a head, more records and steps follow.
type Encoder struct {
	Arithmetic driver.Arithmetic // of cuBLAS's products
	Wide       int64             // the multiply-adds from which a product goes to cuBLAS
	Largest    int               // the most elements of a matrix that a batch gives it
	Resident   int               // the blocks of a cooperative launch; 0 if the card has none
	Tensor     Tensor
	Fill       int // the threads that keep a card busy
	Early      int // the size from which a plan has a head; 0 for none

	plan                      *plan.Plan
	table, recordsAt, scratch plan.Addr
	work                      Work
	rest                      []plan.Step // not yet translated

	records  []byte
	steps    []Step
	programs map[*elem.Program]Program

	run run

	rounded     []roundedWeight
	scratchKept int64 // for them

	// The group: independent steps whose commands have not been issued yet.
	products    []product
	packed      []packed
	sliced      []sliced
	scratchUsed int64
	peers       int // the steps with products that share the card

	// The two phases that are being fused.
	fusing []fusedProduct
	feeds  []feed

	// Temporaries.
	shares                  []share
	seqs                    []Seq
	from, to, lengths, ends []uint64
	bundled                 []plan.Transfer
	cutSeqs                 []plan.Seq
	reaches                 []int // by input of a Map: the floats that it loads from each row
	slabs                   []Slab
	packer                  packer
}

// groupScratch is the scratch memory beyond which a phase is done in parts.
const groupScratch = 128 << 20

// Begin starts to translate a bound plan, given the addresses of device memory for the table and for
// scratch. It returns the plan's head, which may be empty: work that the card can do while Finish translates
// the rest. That writes only the plan's own buffers, so it is harmless if the rest does not follow.
//
// If Work needs more memory than there is, enlarge it and begin again. Work refers to the plan, and is
// valid until the next call.
func (e *Encoder) Begin(p *plan.Plan, table, scratch plan.Addr) *Work {
	e.reset(p, table, scratch)
	head := e.headSteps()
	if head == 0 {
		return &e.work
	}
	e.prelude()
	e.phases(len(p.Steps) - head)
	e.launch()
	return e.finish()
}

// Finish returns the rest of the plan, with the memory that all of it needs.
func (e *Encoder) Finish() *Work {
	if w := &e.work; len(e.rest) == len(e.plan.Steps) {
		e.prelude()
	} else {
		w.Table, w.Uploads, w.Commands = [3][]byte{}, w.Uploads[:0], w.Commands[:0]
		if w.TableBytes > 0 {
			w.TableAt += plan.Addr(w.TableBytes)
			e.beginTable(w.TableAt)
		}
	}
	e.phases(0)
	e.postlude()
	return e.finish()
}

// prelude adds what comes before the steps. Rounding shares their first phase if it can.
func (e *Encoder) prelude() {
	e.uploads()
	e.endGroup()
	e.roundWeights()
	if first, _ := e.firstPhase(e.rest); len(e.rounded) > 0 && (e.plan.Serial || countProducts(first) > 0) {
		e.endGroup()
	}
}

// postlude adds what comes after the steps.
func (e *Encoder) postlude() {
	e.scratchKept, e.scratchUsed = 0, 0
	e.downloads()
	e.endGroup()
	e.launch()
}

// phases adds some until no more than a number of steps are left.
func (e *Encoder) phases(left int) {
	for len(e.rest) > left {
		phase, rest := e.firstPhase(e.rest)
		if next, after := e.firstPhase(rest); e.fuse(phase, next) {
			rest = after
		} else {
			e.phase(phase)
		}
		e.rest = rest
		e.endGroup()
	}
}

func (e *Encoder) firstPhase(steps []plan.Step) (phase, rest []plan.Step) {
	n := min(1, len(steps))
	for !e.plan.Serial && n < len(steps) && steps[n].Phase == steps[0].Phase {
		n++
	}
	return steps[:n], steps[n:]
}

func (e *Encoder) phase(steps []plan.Step) {
	e.peers = countProducts(steps)
	for i := range steps {
		e.step(&steps[i])
	}
}

func countProducts(steps []plan.Step) (n int) {
	for i := range steps {
		if steps[i].Kind == plan.Product || steps[i].Kind == plan.Outer {
			n++
		}
	}
	return n
}

// Forget drops all references to the last plan and its host memory.
func (e *Encoder) Forget() {
	w := &e.work
	clear(w.Uploads[:cap(w.Uploads)])
	clear(w.Downloads)
	clear(e.bundled)
	clear(e.programs)
	clear(e.fusing[:cap(e.fusing)])
	clear(e.feeds[:cap(e.feeds)])
	*w = Work{Uploads: w.Uploads[:0], Commands: w.Commands[:0], Downloads: w.Downloads[:0]}
	e.plan, e.rest, e.bundled = nil, nil, e.bundled[:0]
}

// Shrink gives up the memory that the encoder reuses.
func (e *Encoder) Shrink() {
	*e = Encoder{Arithmetic: e.Arithmetic, Wide: e.Wide, Largest: e.Largest, Resident: e.Resident, Tensor: e.Tensor, Fill: e.Fill, Early: e.Early}
}

func (e *Encoder) reset(p *plan.Plan, table, scratch plan.Addr) {
	e.Forget()
	if e.programs == nil {
		e.programs = map[*elem.Program]Program{}
	}
	e.plan, e.rest, e.table, e.scratch, e.rounded = p, p.Steps, table, scratch, e.rounded[:0]
	e.scratchKept, e.scratchUsed, e.work.TableAt = 0, 0, table
	e.beginTable(table + plan.Addr(len(Bytes(p.Words))))
}

func (e *Encoder) beginTable(records plan.Addr) {
	e.recordsAt, e.records, e.steps, e.run = records, e.records[:0], e.steps[:0], run{}
}

// finish puts the steps after the records, and tells the launches where that is.
func (e *Encoder) finish() *Work {
	w := &e.work
	if len(e.steps) == 0 {
		return w
	}
	stepsAt := e.beginRecord()
	for i := range w.Commands {
		w.Commands[i].Launch.Steps += stepsAt
	}
	w.Table = [3][]byte{Bytes(e.plan.Words)[:e.recordsAt-w.TableAt], e.records, Bytes(e.steps)}
	w.TableBytes = int64(stepsAt-e.table) + int64(len(w.Table[2]))
	return w
}

// endGroup issues the group's commands: a phase for its own steps and for the
// packing of cuBLAS's operands, cuBLAS's products, and a phase for the results that
// need converting or adding up.
func (e *Encoder) endGroup() {
	e.endPhase()
	if len(e.products) > 0 {
		e.launch()
	}
	for i := range e.products {
		e.work.Commands = append(e.work.Commands, Command{Gemm: e.products[i].gemm})
		e.unpack(&e.products[i])
	}
	for _, s := range e.sliced {
		e.addSlices(s)
	}
	e.endPhase()
	e.products, e.packed, e.sliced, e.scratchUsed = e.products[:0], e.packed[:0], e.sliced[:0], e.scratchKept
}

// borrow returns scratch memory that lasts until the end of the group.
func (e *Encoder) borrow(bytes int) plan.Addr {
	addr := e.scratch + plan.Addr(e.scratchUsed)
	e.scratchUsed += int64((bytes + packedAlignment - 1) &^ (packedAlignment - 1))
	e.work.ScratchBytes = max(e.work.ScratchBytes, e.scratchUsed)
	return addr
}
