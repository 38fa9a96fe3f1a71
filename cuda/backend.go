package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// backend implements device.Backend on one stream, whose order is all that keeps
// copies, kernels and products from racing.
type backend struct {
	info   device.Info
	retain func() (driver.Context, error) // takes a reference to the card's primary context

	// The handles, which never change once the backend is open.
	ctx    driver.Context
	stream driver.Stream
	kernel driver.Kernel
	blas   driver.BLAS
	owned  []func() error // destroys them

	// turn is held, before mu, from when a plan comes until it is queued. The table and the scratch shrink only
	// under it, with the background idle; they may grow at any time.
	turn       sync.Mutex
	background background
	// These can be read while another goroutine holds mu.
	isLost    atomic.Bool
	planned   atomic.Int64 // the ring's sealed slots after the latest plan
	hasSummed atomic.Bool

	mu          sync.Mutex // guards the rest, and keeps each plan's commands together
	lost        error
	ring        ring
	encoder     table.Encoder
	allocations map[plan.Addr]struct{}
	// Every plan uses the same table and scratch: the stream finishes with them
	// before it reaches the next plan's copy.
	table, scratch region
	counters       device.Counters
}

func (b *backend) Info() device.Info { return b.info }

func (b *backend) Counters() device.Counters {
	b.background.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.counters
	c.Stalls += b.ring.stalls
	return c
}

func (b *backend) Run(p *plan.Plan) error {
	b.turn.Lock()
	defer b.turn.Unlock()
	if b.offer(p) {
		return nil
	}
	return b.call(func() error {
		err := b.run(p)
		if errors.Is(err, device.ErrOutOfMemory) { // the old table and scratch may be in the way of larger ones
			if err = b.vacate(0); err == nil {
				err = b.run(p)
			}
		}
		return err
	})
}

func (b *backend) run(p *plan.Plan) error {
	defer b.encoder.Forget()
	for {
		queued, err := b.tryRun(p)
		if queued || err != nil {
			return err
		}
	}
}

// tryRun queues a plan. If the table or the scratch is too small, it queues at most the head, and enlarges them.
func (b *backend) tryRun(p *plan.Plan) (queued bool, err error) {
	start := time.Now()
	head := b.encoder.Begin(p, b.table.addr, b.scratch.addr)
	if b.counters.Encoding += time.Since(start); b.hasRoomFor(head.TableBytes, head.ScratchBytes) {
		if err := b.queue(head); err != nil {
			return false, err
		}
	}
	start = time.Now()
	rest := b.encoder.Finish()
	if b.counters.Encoding += time.Since(start); !b.hasRoomFor(rest.TableBytes, rest.ScratchBytes) {
		return false, b.makeRoomFor(rest.TableBytes, rest.ScratchBytes)
	}
	if err := b.queue(rest); err != nil {
		return false, err
	}
	if err := b.ring.endPlan(); err != nil {
		return false, err
	}
	b.planned.Store(b.ring.sealed)
	return true, nil
}

func (b *backend) queue(work *table.Work) error {
	if err := b.ring.upload(work.TableAt, work.Table[:]...); err != nil {
		return err
	}
	for _, t := range work.Uploads {
		if err := b.ring.upload(t.Addr, table.Bytes(t.Host)); err != nil {
			return err
		}
	}
	for i := range work.Commands {
		if err := b.issue(&work.Commands[i]); err != nil {
			return err
		}
	}
	for _, d := range work.Downloads {
		if err := b.ring.download(d.From, d.Parts); err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) issue(c *table.Command) error {
	switch {
	case c.Launch.Blocks == 0:
		b.counters.BLASCalls++
		return b.ctx.Gemm(b.blas, c.Gemm)
	case c.Launch.Cooperative:
		b.counters.CooperativeLaunches++
	default:
		b.counters.PlainLaunches++
	}
	return b.ctx.Launch(b.stream, b.kernel, c.Launch)
}

// Wait waits for the latest plan's event, and so for no plan that is translated or queued meanwhile.
// A sum has no event, and its call may hang.
func (b *backend) Wait() error {
	b.background.catchUp()
	sealed := b.planned.Load()
	wait := func() error { return b.ctx.WaitEvent(b.ring.slot(sealed - 1).done) }
	if sealed == 0 || b.hasSummed.Load() || b.isLost.Load() {
		if err := b.call(func() error { return nil }); err != nil {
			return err
		}
		wait = b.drain
	}
	if err := inContext(b.ctx, wait); err != nil {
		return b.fail(err)
	}
	if b.ring.retire(sealed); b.isLost.Load() {
		return b.fail(nil)
	}
	return nil
}

// fail loses the device for a reason, unless it is lost already.
func (b *backend) fail(err error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lost == nil {
		return b.note(err)
	}
	return b.lost
}

func (b *backend) drain() error { return b.ctx.WaitStream(b.stream) }

// Close releases even a lost device, and then reports the loss.
func (b *backend) Close() error {
	err := b.Wait()
	if err := cmp.Or(err, inContext(b.ctx, b.drain)); err != nil { // work from before a loss may still be running
		_ = b.release() // a broken context only repeats its error
		return err
	}
	return b.release()
}

// call runs f under the lock and in the context, unless the device is lost.
func (b *backend) call(f func() error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lost != nil {
		return b.lost
	}
	return b.note(inContext(b.ctx, f))
}

func inContext(ctx driver.Context, f func() error) (err error) {
	if err := ctx.Enter(); err != nil {
		return err
	}
	defer func() {
		if left := ctx.Leave(); err == nil {
			err = left
		}
	}()
	return f()
}

// note loses the device on any failure but a refused allocation. Either the error
// is sticky and the context is dead, or it cut a plan short and memory holds what
// no program order explains.
func (b *backend) note(err error) error {
	if err == nil || errors.Is(err, device.ErrOutOfMemory) {
		return err
	}
	b.lost = fmt.Errorf("%s: %w: %w", b.info.Name, device.ErrLost, err)
	b.isLost.Store(true)
	b.ring.abandon()
	return b.lost
}
