package merge

import (
	"slices"
	"sync/atomic"

	"github.com/shoal-ml/shoal/graph/internal/eval"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Request is a tape that is recorded on but never planned. While it waits for a flush, the
// merger owns it.
type Request struct {
	// The read that it waits for.
	Targets    []int32
	Into       []float32
	Checkpoint int // the number of nodes at its latest checkpoint
	Work       Work
	Served     chan error

	tape *tape.Tape
	eval *eval.Evaluator // of the tape

	snapshots []*weights.Snapshot // by slot: the weights that it stands for
	held      []*weights.Snapshot // those, once each; a store's first is from the request's first use of it

	flushed tape.Length
	addrs   []plan.Addr // by flushed node: where its value is, or 0 if it has none

	// The values of its latest flush lie in memory that all of that flush's requests
	// share. They move to its own only if it goes on to another flush.
	loan *loan
	lent []int32

	// During a flush.
	merged []int32 // by node: its id plus 1 on the merged tape
	old    []int32 // the flushed nodes that have one
}

// loan is the memory of one flush. The last request to be done with it frees it.
type loan struct {
	rt        device.Runtime
	block     device.Block
	borrowers atomic.Int32
}

// NewRequest returns the request of a tape.
func NewRequest(t *tape.Tape, e *eval.Evaluator) *Request {
	return &Request{Served: make(chan error, 1), tape: t, eval: e}
}

// Hold gives the latest slot its weights.
func (r *Request) Hold(p *weights.Param) {
	at := slices.IndexFunc(r.held, func(s *weights.Snapshot) bool { return s.Store == p.Store && !s.Predates(p) })
	if at < 0 {
		at, r.held = len(r.held), append(r.held, p.Store.Snapshot())
	}
	r.snapshots = append(r.snapshots, r.held[at])
}

// NeedsNewSlot reports whether a slot's parameter has been set by itself since Hold.
func (r *Request) NeedsNewSlot(slot int) bool {
	return r.snapshots[slot].Predates(r.tape.Params[slot].Param)
}

// Reset follows a reset of the tape.
func (r *Request) Reset() {
	for _, s := range r.held {
		s.Release()
	}
	clear(r.held)
	clear(r.snapshots)
	r.held, r.snapshots = r.held[:0], r.snapshots[:0]
	r.Truncate(tape.Length{})
}

// Truncate follows the tape back to a length at which nothing was pending or lent.
func (r *Request) Truncate(to tape.Length) {
	r.repay()
	r.flushed, r.addrs = to, flat.Resized(r.addrs, to.Nodes)
}

// Settle makes all values the request's own, so that a checkpoint can keep them.
func (r *Request) Settle() error {
	defer r.repay()
	var copies plan.Gatherer
	if err := r.moveOut(&copies); err != nil {
		return err
	}
	return r.eval.Copy(&copies)
}

// moveOut gathers the lent values into the request's own memory. Once that step has been
// handed to the device, the caller repays the loan.
func (r *Request) moveOut(copies *plan.Gatherer) error {
	size := 0
	for _, id := range r.lent {
		size += r.tape.SizeOf(id)
	}
	to, err := r.eval.Memory.Alloc(size)
	if err != nil {
		return err
	}
	for _, id := range r.lent {
		n := r.tape.SizeOf(id)
		copies.Copy(to, r.addrs[id], n)
		r.addrs[id], to = to, to.Plus(n)
	}
	return nil
}

func (r *Request) repay() {
	if r.loan != nil && r.loan.borrowers.Add(-1) == 0 {
		r.loan.rt.Free(r.loan.block)
	}
	r.loan, r.lent = nil, r.lent[:0]
}

// unmerge ends a flush.
func (r *Request) unmerge() {
	for _, id := range r.old {
		r.merged[id] = 0
	}
	clear(r.merged[min(r.flushed.Nodes, len(r.merged)):])
	r.old = r.old[:0]
}
