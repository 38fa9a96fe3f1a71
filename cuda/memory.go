package cuda

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

func (b *backend) Alloc(bytes int64) (addr plan.Addr, err error) {
	err = b.call(func() error {
		addr, err = b.alloc(bytes)
		return err
	})
	return addr, err
}

func (b *backend) Free(addr plan.Addr) error {
	b.background.Wait()
	return b.call(func() error { return b.free(addr) })
}

func (b *backend) alloc(bytes int64) (plan.Addr, error) {
	addr, err := b.ctx.Alloc(max(bytes, 1))
	if failedWith(err, driver.OutOfMemory) {
		return 0, fmt.Errorf("%s: %w: no room for %d bytes: %w", b.info.Name, device.ErrOutOfMemory, bytes, err)
	}
	if err == nil {
		b.allocations[addr] = struct{}{}
	}
	return addr, err
}

// free waits for queued work, which cuMemFree may do but does not promise to.
func (b *backend) free(addr plan.Addr) error {
	b.counters.Stalls++
	if err := b.drain(); err != nil {
		return err
	}
	delete(b.allocations, addr)
	return b.ctx.Free(addr)
}

// freeAll frees what Close finds still allocated. The context may live on in
// another device, so releasing it would free nothing.
func (b *backend) freeAll() error {
	var errs []error
	for addr := range b.allocations {
		errs = append(errs, b.ctx.Free(addr))
	}
	return errors.Join(errs...)
}

// region is device memory of the backend's own, which grows to fit each plan.
type region struct {
	addr  plan.Addr
	bytes atomic.Int64 // can be read while another goroutine holds mu
}

// minRegion is enough for most plans.
const minRegion = 4 << 20

func (b *backend) hasRoomFor(tableBytes, scratchBytes int64) bool {
	return tableBytes <= b.table.bytes.Load() && scratchBytes <= b.scratch.bytes.Load()
}

func (b *backend) makeRoomFor(tableBytes, scratchBytes int64) error {
	if err := b.enlarge(&b.table, tableBytes); err != nil {
		return err
	}
	return b.enlarge(&b.scratch, scratchBytes)
}

// enlarge gives a region at least the size asked for, and loses its content. It takes twice that if
// it can, since every enlargement waits for the device. On a full card the region stays as it is.
func (b *backend) enlarge(r *region, bytes int64) error {
	if bytes <= r.bytes.Load() {
		return nil
	}
	size := max(2*bytes, minRegion)
	addr, err := b.alloc(size)
	if errors.Is(err, device.ErrOutOfMemory) {
		size = bytes
		addr, err = b.alloc(size)
	}
	if err != nil {
		return err
	}
	return b.replace(r, addr, size)
}

// replace gives a region other memory, and frees what it had.
func (b *backend) replace(r *region, addr plan.Addr, bytes int64) error {
	old := r.addr
	if r.addr = addr; r.bytes.Swap(bytes) == 0 {
		return nil
	}
	return b.free(old)
}

// vacate frees the regions that are larger than a size.
func (b *backend) vacate(over int64) error {
	for _, r := range []*region{&b.table, &b.scratch} {
		if r.bytes.Load() > over {
			if err := b.replace(r, 0, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *backend) Shrink() error {
	b.turn.Lock()
	defer b.turn.Unlock()
	b.background.Wait()
	b.background.Shrink()
	b.background.sizer.Shrink()
	return b.call(func() error {
		b.encoder.Shrink()
		return b.vacate(minRegion)
	})
}
