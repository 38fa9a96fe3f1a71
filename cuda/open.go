package cuda

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"go.uber.org/zap"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/cuda/internal/native"
	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/launcher"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Open opens the GPU with the given number, counting from 0. Close the device to
// release its memory at once.
//
// Under a launcher, a rank may see fewer GPUs than its machine has ranks. There the
// numbers up to the rank's own go round those that it sees, so Open(group.LocalRank()) always finds one.
func Open(ordinal int, options ...exec.Option) (*exec.Device, error) {
	d, err := native.New()
	if err != nil {
		return nil, fmt.Errorf("cuda.Open: %w", err)
	}
	cfg, err := device.NewConfig(options)
	if err != nil {
		return nil, fmt.Errorf("cuda.Open: %w", err)
	}
	b, err := newBackend(d, ordinal, cfg, defaultSizes)
	if err != nil {
		return nil, fmt.Errorf("cuda.Open: %w", err)
	}
	return door.NewDevice(b, cfg).(*exec.Device), nil
}

// Count returns the number of GPUs that Open can choose from, or says why there are none.
func Count() (int, error) {
	d, err := native.New()
	if err != nil {
		return 0, fmt.Errorf("cuda.Count: %w", err)
	}
	return d.Count()
}

// sizes are the numbers that affect only speed and rounding.
type sizes struct {
	slots, slotBytes int   // of the ring
	workspaceBytes   int64 // for cuBLAS
	wide             int64 // the multiply-adds from which a product goes to cuBLAS
	largest          int   // the most elements of a matrix in one call to it
	tensor           table.Tensor
	fill             int // the threads that keep a card busy
	early            int // the size of a plan on which the card starts before all of it is translated
	background       int // and of one that another core translates
}

var defaultSizes = sizes{
	slots:          8,        // one for each plan of a training step or two
	slotBytes:      2 << 20,  // the table of a plan with 100,000 nodes
	workspaceBytes: 32 << 20, // what NVIDIA recommends for the cards that want most
	wide:           1 << 27,  // the kernel does fewer in the time that a call to cuBLAS takes
	largest:        math.MaxInt32,
	tensor:         table.Tensor{From: 1 << 24, Until: 1 << 31, Processors: 132, Narrow: 420, Queries: 2},
	fill:           256 * table.Threads,
	early:          192, // translating that takes several times as long as a launch
	background:     512, // and as copying it and waking a thread
}

// wrapOrdinal turns what may be a local rank into the number of a GPU. Rank 0 keeps
// any number, so a wrong one still ends the job.
func wrapOrdinal(d driver.Driver, ordinal int) int {
	launch, _ := launcher.Find() // dist.Join reports that error, and Card the next
	if launch == nil || ordinal < 0 || ordinal > launch.Rank {
		return ordinal
	}
	count, _ := d.Count()
	return ordinal % max(count, 1)
}

func newBackend(d driver.Driver, ordinal int, cfg device.Config, size sizes) (*backend, error) {
	ordinal = wrapOrdinal(d, ordinal)
	card, err := d.Card(ordinal)
	if err != nil {
		return nil, err
	}
	if oldest := door.Kernel.Capability; card.Capability < oldest {
		return nil, fmt.Errorf("%s is too old: its compute capability is %s, and %s is needed",
			card.Name, capabilityName(card.Capability), capabilityName(oldest))
	}
	mode, err := precisionOn(card, cfg)
	if err != nil {
		return nil, err
	}
	if !card.Cooperative {
		cfg.Logger.Warn("the card lacks cooperative launch, so each phase of a plan is a launch", zap.String("card", card.Name))
	}
	b := &backend{info: device.Info{
		Name:    fmt.Sprintf("cuda:%d (%s, %s)", ordinal, card.Name, mode.name),
		Threads: runtime.GOMAXPROCS(0), Phased: true, Precision: mode.name, Arithmetic: "a GPU of capability " + capabilityName(card.Capability), Card: card.Address,
	}}
	b.background.Queue = device.NewQueue(b.runInBackground)
	if b.info.Threads > 1 {
		b.background.from = size.background
	}
	b.retain = func() (driver.Context, error) { return d.Retain(ordinal) }
	b.encoder = table.Encoder{Arithmetic: mode.arithmetic, Wide: size.wide, Largest: size.largest, Fill: size.fill, Early: size.early}
	if b.ctx, err = b.retain(); err != nil {
		return nil, err
	}
	if err := inContext(b.ctx, func() error { return b.acquire(card, size) }); err != nil {
		return nil, errors.Join(err, b.release())
	}
	b.background.sizer = b.encoder
	return b, nil
}

// acquire makes the device's handles, each after those that it depends on.
func (b *backend) acquire(card driver.Card, size sizes) (err error) {
	ctx := b.ctx
	if b.stream, err = ctx.NewStream(); err != nil {
		return err
	}
	b.own(func() error { return ctx.DestroyStream(b.stream) })

	kernel := buildFor(card, size)
	b.encoder.Tensor = kernel.tensor
	if b.kernel, err = ctx.LoadKernel(kernel.Kernel, kernel.sharedBytes); err != nil {
		return explainLoad(err, card)
	}
	b.own(func() error { return ctx.UnloadKernel(b.kernel) })
	if card.Cooperative {
		blocks, err := ctx.Occupancy(b.kernel, table.Threads)
		if err != nil {
			return err
		}
		b.encoder.Resident = blocks * card.Processors
	}

	b.allocations = map[plan.Addr]struct{}{}
	b.own(b.freeAll)
	workspace, err := b.alloc(size.workspaceBytes)
	if err != nil {
		return err
	}
	if b.blas, err = ctx.NewBLAS(blasLibraries(card), b.stream, workspace, size.workspaceBytes); err != nil {
		return err
	}
	b.own(func() error { return ctx.DestroyBLAS(b.blas) })

	b.own(b.ring.close)
	return b.ring.open(ctx, b.stream, size.slots, size.slotBytes)
}

// own notes how to destroy a handle.
func (b *backend) own(destroy func() error) { b.owned = append(b.owned, destroy) }

// release destroys the handles in the reverse order of their making, and only then
// lets go of the context. It carries on past errors.
func (b *backend) release() error {
	err := inContext(b.ctx, func() error {
		var errs []error
		for _, destroy := range slices.Backward(b.owned) {
			errs = append(errs, destroy())
		}
		return errors.Join(errs...)
	})
	return errors.Join(err, b.ctx.Release())
}

func explainLoad(err error, card driver.Card) error {
	if !failedWith(err, driver.UnsupportedPTX) {
		return err
	}
	return fmt.Errorf("the NVIDIA driver is too old: it supports CUDA %s, and %s is needed: %w",
		versionName(card.Driver), versionName(door.Kernel.Driver), err)
}

// blasLibraries returns the versions of cuBLAS that a card can use, best first.
// Version 13 needs a driver as new as itself, and dropped the cards before Turing.
func blasLibraries(card driver.Card) []string {
	if card.Driver >= 13000 && card.Capability >= 75 {
		return []string{"libcublas.so.13", "libcublas.so.12"}
	}
	return []string{"libcublas.so.12"}
}

func failedWith(err error, code int) bool {
	failure, ok := errors.AsType[*driver.Error](err)
	return ok && failure.Code == code
}

func capabilityName(c int) string { return fmt.Sprintf("%d.%d", c/10, c%10) }

func versionName(v int) string { return fmt.Sprintf("%d.%d", v/1000, v%1000/10) }
