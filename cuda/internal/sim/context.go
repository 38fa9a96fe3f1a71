package sim

import (
	"slices"
	"unsafe"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
)

// context implements driver.Context. Each reference to the primary context counts as
// a context of its own, since any other may be released at any time.
type context struct {
	*Machine
	ordinal   int
	reference *handle
	entered   int
}

// handle is anything that a context makes and must destroy.
type handle struct {
	kind  string
	owner *context

	block  device.Block // of an allocation, or of a pinned buffer, which a card can reach too
	pinned []byte       // of a pinned buffer
	queue  []func()     // of a stream
	done   int          // of a stream: the work that has left its queue
	stream *handle      // of an event or a cuBLAS handle
	mark   int          // of an event: it is reached when its stream has done so much
	member *member      // of a communicator
}

func (c *context) newHandle(kind string) *handle {
	h := &handle{kind: kind, owner: c}
	c.live[h] = struct{}{}
	return h
}

// call checks the context and the handles of a call, and then makes it.
func (c *context) call(name string, f func() error, handles ...any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entered == 0 {
		return c.misuse("%s: no context is current", name)
	}
	for _, h := range append(handles, c.reference) {
		h := h.(*handle)
		if h.owner != c {
			return c.misuse("%s: a %s from another context", name, h.kind)
		}
		if _, ok := c.live[h]; !ok {
			return c.misuse("%s: a destroyed %s", name, h.kind)
		}
	}
	if c.failIn--; c.failIn == 0 {
		c.failure = &driver.Error{Call: name, Code: 999, Name: "CUDA_ERROR_UNKNOWN"}
		return c.failure
	}
	return f()
}

// find returns one of the context's handles, or nil.
func (c *context) find(match func(*handle) bool) *handle {
	for h := range c.live {
		if h.owner == c && match(h) {
			return h
		}
	}
	return nil
}

func (c *context) create(call, kind string, fill func(*handle) error, handles ...any) (h *handle, err error) {
	err = c.call(call, func() error {
		h = c.newHandle(kind)
		err := fill(h)
		if err != nil {
			delete(c.live, h)
		}
		return err
	}, handles...)
	return h, err
}

func (c *context) destroy(call string, match func(*handle) bool) error {
	return c.call(call, func() error {
		h := c.find(match)
		if h == nil {
			return c.misuse("%s: no such handle in this context", call)
		}
		if c.find(func(s *handle) bool { return len(s.queue) > 0 }) != nil {
			return c.misuse("%s: queued work may still use the %s", call, h.kind)
		}
		if h.pinned != nil {
			door.Runtime(c.host).Free(h.block)
		} else {
			door.Runtime(c.cpu).Free(h.block)
		}
		delete(c.live, h)
		return nil
	})
}

func is(h any) func(*handle) bool { return func(other *handle) bool { return other == h } }

func blank(*handle) error { return nil }

func (c *context) Enter() error { return c.enter(1) }
func (c *context) Leave() error { return c.enter(-1) }

func (c *context) enter(n int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entered += n
	return nil
}

func (c *context) Release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.live[c.reference]; !ok || c.entered != 0 {
		return c.misuse("cuDevicePrimaryCtxRelease: the context is released already, or still current")
	}
	delete(c.live, c.reference)
	return nil
}

func (c *context) Alloc(bytes int64) (plan.Addr, error) {
	h, err := c.create("cuMemAlloc", "allocation", func(h *handle) (err error) {
		if h.block, err = door.Runtime(c.cpu).Alloc(int(bytes+3) / 4); err != nil {
			return &driver.Error{Call: "cuMemAlloc", Code: driver.OutOfMemory, Name: "CUDA_ERROR_OUT_OF_MEMORY"}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return h.block.Addr, nil
}

func (c *context) Free(addr plan.Addr) error {
	return c.destroy("cuMemFree", func(h *handle) bool { return h.block.Bytes > 0 && h.pinned == nil && h.block.Addr == addr })
}

func (c *context) AllocPinned(bytes int) ([]byte, error) {
	h, err := c.create("cuMemHostAlloc", "pinned buffer", func(h *handle) (err error) {
		if h.block, err = door.Runtime(c.host).Alloc((bytes + 3) / 4); err == nil {
			h.pinned = at[byte](h.block.Addr, bytes)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return h.pinned, nil
}

func (c *context) FreePinned(host []byte) error { return c.destroy("cuMemFreeHost", pins(host)) }

// holds matches the allocation that some bytes are part of.
func holds(addr plan.Addr, bytes int) func(*handle) bool {
	return func(h *handle) bool {
		return h.block.Addr <= addr && addr+plan.Addr(bytes) <= h.block.Addr+plan.Addr(h.block.Bytes)
	}
}

// pins matches the pinned buffer that host is part of.
func pins(host []byte) func(*handle) bool {
	address := func(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
	return func(h *handle) bool {
		return address(h.pinned) <= address(host) && address(host)+uintptr(len(host)) <= address(h.pinned)+uintptr(len(h.pinned))
	}
}

func (c *context) NewStream() (driver.Stream, error) {
	return c.create("cuStreamCreate", "stream", blank)
}
func (c *context) NewEvent() (driver.Event, error) { return c.create("cuEventCreate", "event", blank) }

func (c *context) LoadKernel(k device.Kernel, _ int) (driver.Kernel, error) {
	return c.create("cuModuleLoadData", "module", func(*handle) error {
		if k.Driver > c.card.Driver {
			return &driver.Error{Call: "cuModuleLoadData", Code: driver.UnsupportedPTX, Name: "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"}
		}
		return nil
	})
}

func (c *context) NewBLAS(libraries []string, s driver.Stream, _ plan.Addr, _ int64) (driver.BLAS, error) {
	return c.create("cublasCreate", "cuBLAS handle", func(h *handle) error {
		if !slices.Contains(libraries, "libcublas.so.12") {
			return driver.ErrNoBLAS
		}
		h.stream = s.(*handle)
		return nil
	}, s)
}

func (c *context) DestroyStream(s driver.Stream) error { return c.destroy("cuStreamDestroy", is(s)) }
func (c *context) DestroyEvent(e driver.Event) error   { return c.destroy("cuEventDestroy", is(e)) }
func (c *context) UnloadKernel(k driver.Kernel) error  { return c.destroy("cuModuleUnload", is(k)) }
func (c *context) DestroyBLAS(b driver.BLAS) error     { return c.destroy("cublasDestroy", is(b)) }

func (c *context) Occupancy(k driver.Kernel, _ int) (int, error) {
	return occupancy, c.call("cuOccupancyMaxActiveBlocksPerMultiprocessor", func() error { return nil }, k)
}
