package device

import (
	"sync/atomic"
	"time"

	"github.com/shoal-ml/shoal/internal/plan"
)

// Runtime is a device as graphs, parameters and optimizers see it: a backend
// with memory management. It is safe for concurrent use.
type Runtime interface {
	// Err returns why the device cannot be used, if it is closed or was never opened.
	Err() error
	// Alloc returns memory of unspecified content.
	Alloc(floats int) (Block, error)
	// Free takes back a block, which queued work may still be using. Freeing the
	// zero Block does nothing.
	Free(Block)
	// Room returns the floats that the MemoryLimit has left, or math.MaxInt64 if there is none.
	Room() int64
	// Track has the device free some holdings once their owner is unreachable.
	Track(*Holdings)
	// Dropped says that the caller has let go of so many bytes of the Go heap. If that is
	// worth a collection, the device soon runs one, which a quiet process would not.
	Dropped(bytes int64)

	// Run gives a plan's buffers memory, binds it and hands it to the backend.
	// If it fails for want of memory, it has done nothing.
	Run(p *plan.Plan) (Receipt, error)
	// Time runs a plan with no downloads one step at a time, and waits for each. The
	// caller frees the block of its kept buffers, even after an error.
	Time(p *plan.Plan) (Timing, error)
	// Wait returns when all earlier plans are done and their downloads are in
	// host memory.
	Wait() error
	// Settled reports whether a Wait has covered the plan with this ticket.
	Settled(ticket int64) bool
	// Rank is that of the process in the job that trains on the device, or else 0.
	Rank() *atomic.Uint64
	// Waiting returns the time that all goroutines have spent in handing work to an open
	// device and waiting for it. The rest of a step is the host's, up to the encoded tables.
	Waiting() time.Duration
	// Locks returns the locks that guard all parameters on the device.
	Locks() *Locks
	// Quota returns the count of what the host holds for the device's graphs.
	Quota() *Quota
	// Info describes the backend.
	Info() Info
	// WithLinker calls use with a backend that has a Card. It cannot close meanwhile.
	WithLinker(use func(Linker) error) error
}

// Block is memory from a Runtime.
type Block struct {
	Addr  plan.Addr
	Bytes int64
	Chunk plan.Addr // the backend allocation that it is part of
}

// Receipt is the result of running a plan.
type Receipt struct {
	Kept     Block         // holds the plan's kept buffers; the caller frees it
	Ticket   int64         // for Runtime.Settled
	Planning time.Duration // spent before the backend got the plan
}

// Read copies from the device once all earlier plans are done.
func Read(rt Runtime, from plan.Addr, into []float32) error {
	if _, err := rt.Run(&plan.Plan{Downloads: []plan.Transfer{{Addr: from, Host: into}}}); err != nil {
		return err
	}
	return rt.Wait()
}

// Write copies to the device after all earlier plans.
func Write(rt Runtime, to plan.Addr, data []float32) error {
	_, err := rt.Run(&plan.Plan{Uploads: []plan.Transfer{{Addr: to, Host: data}}})
	return err
}

// Timing is what Runtime.Time has measured.
type Timing struct {
	Kept     Block
	Scratch  int64         // the bytes that all other buffers have shared
	Planning time.Duration // for giving the buffers memory
	Steps    []time.Duration
}
