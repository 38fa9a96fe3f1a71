package sim

import (
	"errors"
	"hash/maphash"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/plan"
)

// inFlight fills the target of a download until it has run. Four of it are a NaN.
const inFlight = 0xff

// CheckRead reports whether downloaded values were read with no wait for them. No
// driver sees the host read, so a test has to show it what was read.
func CheckRead(values []float32) error {
	if slices.ContainsFunc(values, func(v float32) bool { return math.Float32bits(v) == inFlight*0x01010101 }) {
		return errors.New("a download was read with no wait")
	}
	return nil
}

// add queues work on a stream.
func (s *handle) add(work func()) { s.queue = append(s.queue, work) }

// advance runs a stream until it has done so much work.
func (s *handle) advance(mark int) {
	for ; s.done < mark; s.done++ {
		s.queue[0]()
		s.queue[0], s.queue = nil, s.queue[1:]
	}
}

// transfer checks both ends of a copy, and queues the work that prepare returns.
func (c *context) transfer(call string, s driver.Stream, addr plan.Addr, host []byte, prepare func() (work func())) error {
	return c.call(call, func() error {
		if c.find(pins(host)) == nil {
			return c.misuse("%s: the host memory is not pinned", call)
		}
		if c.find(holds(addr, len(host))) == nil {
			return c.misuse("%s: %d bytes at %v are in no allocation", call, len(host), addr)
		}
		s.(*handle).add(prepare())
		return nil
	}, s)
}

// watch returns a check that a pinned buffer still holds what it does now.
func (c *context) watch(host []byte) (check func()) {
	seed := maphash.MakeSeed()
	queued := maphash.Bytes(seed, host)
	return func() {
		if maphash.Bytes(seed, host) != queued {
			_ = c.misuse("a pinned buffer was rewritten in flight")
		}
	}
}

func (c *context) Upload(s driver.Stream, to plan.Addr, from []byte) error {
	return c.transfer("cuMemcpyHtoDAsync", s, to, from, func() func() {
		check := c.watch(from)
		return func() {
			check()
			copy(at[byte](to, len(from)), from)
		}
	})
}

func (c *context) Download(s driver.Stream, to []byte, from plan.Addr) error {
	return c.transfer("cuMemcpyDtoHAsync", s, from, to, func() func() {
		for n := copy(to, []byte{inFlight}); n < len(to); {
			n += copy(to[n:], to[:n])
		}
		check := c.watch(to)
		return func() {
			check()
			copy(to, at[byte](from, len(to)))
		}
	})
}

func (c *context) Launch(s driver.Stream, k driver.Kernel, l driver.Launch) error {
	name := "cuLaunchKernel"
	if l.Cooperative {
		name = "cuLaunchCooperativeKernel"
	}
	return c.call(name, func() error {
		if l.Cooperative && int(l.Blocks) > occupancy*c.card.Processors {
			return c.misuse("%s: %d blocks cannot all run at once", name, l.Blocks)
		}
		s.(*handle).add(func() { c.runLaunch(l) })
		return nil
	}, s, k)
}

func (c *context) Gemm(b driver.BLAS, g driver.Gemm) error {
	return c.call("cublasGemmEx", func() error {
		if c.card.Capability < oldestFor(g.Arithmetic) {
			return &driver.Error{Call: "cublasGemmEx", Code: 8, Name: "CUBLAS_STATUS_ARCH_MISMATCH"}
		}
		b.(*handle).stream.add(func() { runGemm(g) })
		return nil
	}, b)
}

func (c *context) Record(s driver.Stream, e driver.Event) error {
	return c.call("cuEventRecord", func() error {
		stream, event := s.(*handle), e.(*handle)
		event.stream, event.mark = stream, stream.done+len(stream.queue)
		return nil
	}, s, e)
}

func (c *context) Reached(e driver.Event) (reached bool, err error) {
	err = c.call("cuEventQuery", func() error {
		event := e.(*handle)
		reached = event.stream == nil || event.stream.done >= event.mark
		return nil
	}, e)
	return reached, err
}

func (c *context) WaitEvent(e driver.Event) error {
	return c.call("cuEventSynchronize", func() error {
		if event := e.(*handle); event.stream != nil {
			event.stream.advance(event.mark)
		}
		return nil
	}, e)
}

func (c *context) WaitStream(s driver.Stream) error {
	return c.call("cuStreamSynchronize", func() error {
		stream := s.(*handle)
		stream.advance(stream.done + len(stream.queue))
		return nil
	}, s)
}
