package cuda

import (
	"errors"
	"fmt"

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
	bytes int64
}

// minRegion is enough for most plans.
const minRegion = 4 << 20

// enlarge gives a region at least the size asked for, and loses its content. It
// takes twice that if it can, since every enlargement waits for the device.
func (b *backend) enlarge(r *region, bytes int64) (err error) {
	if bytes <= r.bytes {
		return nil
	}
	if err := b.vacate(r); err != nil {
		return err
	}
	for _, size := range []int64{max(2*bytes, minRegion), bytes} {
		r.bytes = size
		if r.addr, err = b.alloc(size); !errors.Is(err, device.ErrOutOfMemory) {
			return err
		}
	}
	*r = region{}
	return err
}

// vacate frees a region's memory, if it has any.
func (b *backend) vacate(r *region) error {
	old := *r
	if *r = (region{}); old.bytes == 0 {
		return nil
	}
	return b.free(old.addr)
}

func (b *backend) Shrink() error {
	b.background.Wait()
	b.background.Shrink()
	return b.call(func() error {
		b.encoder.Shrink()
		for _, r := range []*region{&b.table, &b.scratch} {
			if r.bytes > minRegion {
				if err := b.vacate(r); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
