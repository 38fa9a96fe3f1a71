// Package device holds the two contracts around package exec: Backend, which a
// processor implements, and Runtime, which graphs and optimizers use.
package device

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Errors that every device reports in the same way.
var (
	ErrOutOfMemory = errors.New("out of memory")
	ErrClosed      = errors.New("use after Close")
	ErrLost        = errors.New("device lost")
)

// Backend runs bound plans on one processor. Its methods are safe for
// concurrent use, except that Close is called once, last, and alone.
//
// Work takes effect in the order of the calls: a plan sees all that was done by
// plans whose Run had returned before its own Run began.
//
// Once a call has returned an error that wraps ErrLost, all later calls do.
type Backend interface {
	// Info describes the backend.
	Info() Info
	// Alloc returns memory of unspecified content, aligned to Alignment. If there
	// is none, the error wraps ErrOutOfMemory and the backend still works.
	Alloc(bytes int64) (plan.Addr, error)
	// Free takes back memory from Alloc, which queued work may still be using.
	Free(addr plan.Addr) error
	// Run does or queues a plan's uploads, steps and downloads. It has read the
	// uploads' host memory by the time it returns. If it fails for want of
	// memory, it has done nothing.
	Run(p *plan.Plan) error
	// Wait returns when all earlier plans are done and their downloads are in
	// host memory.
	Wait() error
	// Shrink gives up the backend's own working memory, which has grown to fit the
	// largest plan so far. Later plans take what they need.
	Shrink() error
	// Counters returns running totals.
	Counters() Counters
	// Close finishes queued work and releases everything, memory included.
	Close() error
}

// Discarder is a Backend that can give part of an allocation back to the system.
type Discarder interface {
	// Discard drops the content of some bytes of an allocation, which no queued work uses.
	// They take no memory until they are written again. Each end is an end of the
	// allocation or a multiple of PageBytes.
	Discard(allocation, from plan.Addr, bytes int64)
}

// PageBytes is the unit in which memory is discarded: a huge page, so that none is split.
const PageBytes = 2 << 20

// Runner does the steps of bound plans whose addresses are in host memory, one plan at a time.
type Runner interface{ Run(p *plan.Plan) }

// Alignment is the alignment in bytes of allocations and of plans' buffers.
const Alignment = 256

// Info describes a backend.
type Info struct {
	// Name is for people: "cpu (avx512, 2 threads)".
	Name string
	// Threads is how many may work for it on the host.
	Threads int
	// Phased asks for steps to be sorted into as few phases as possible.
	// Otherwise they keep their order, which is kinder to caches.
	Phased bool
	// Precision is the mode in force for a GPU's matrix products.
	Precision string
	// Arithmetic is the same for backends whose updates round alike: "avx2".
	Arithmetic string
	// Card tells a GPU from the others of its machine. A backend that has one is a Linker.
	Card string
}

// Counters are a backend's running totals.
type Counters struct {
	PlainLaunches, CooperativeLaunches, BLASCalls, NCCLCalls int64 // queued on a GPU

	Stalls int64 // times that the host waited for a free staging buffer, or to free memory

	Encoding time.Duration // the part of Run in which the host made tables
}

// maxThreads bounds Config.Threads. Each thread has a goroutine and scratch of its own.
const maxThreads = 4096

// Config collects the options of a device.
type Config struct {
	Logger       *zap.Logger // never nil
	MemoryLimit  int64       // in bytes; 0 for none
	Threads      int         // CPU only; 0 for all cores
	Instructions string      // CPU only; "" for the best instruction set
	Precision    string      // GPU only; "" for float32
}

// NewConfig applies options to the defaults, and checks those that all devices share.
func NewConfig[O ~func(*Config)](options []O) (Config, error) {
	var c Config
	var checks args.Checks
	args.Apply(&c, &checks, options)
	checks.Require(c.MemoryLimit >= 0, "the memory limit is %d, and must not be negative", c.MemoryLimit)
	checks.Require(c.Threads >= 0 && c.Threads <= maxThreads, "the number of threads is %d, and must be from 0 to %d", c.Threads, maxThreads)
	if c.Logger == nil {
		c.Logger = zap.NewNop()
	}
	return c, checks.Err
}
