package exec

import (
	"errors"
	"testing"

	"github.com/shoal-ml/shoal/conformance/plantest"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels"
)

func openCPUBackend(t *testing.T, cfg device.Config) device.Backend {
	t.Helper()
	b, err := newCPU(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// alwaysQueued is a CPU that queues every plan.
type alwaysQueued struct{ *cpuBackend }

func (c alwaysQueued) Run(p *plan.Plan) error {
	if !c.queue.Offer(p, true) {
		c.run(p)
	}
	return nil
}

// Neither the number of threads nor the queue may change a bit.
func TestCPUConforms(t *testing.T) {
	for i, instructions := range kernels.Available() {
		t.Run(instructions, func(t *testing.T) {
			t.Parallel()
			if i > 0 {
				plantest.OnlyInSweep(t)
			}
			open := func(threads int) *cpuBackend {
				return openCPUBackend(t, device.Config{Instructions: instructions, Threads: threads}).(*cpuBackend)
			}
			plantest.Run(t, open(1), open(2), open(5), alwaysQueued{open(2)})
		})
	}
}

func TestCPUMemory(t *testing.T) {
	b := openCPUBackend(t, device.Config{})
	if _, err := b.Alloc(1 << 60); !errors.Is(err, device.ErrOutOfMemory) {
		t.Errorf("allocating an exabyte: %v, want ErrOutOfMemory", err)
	}
	addr, err := b.Alloc(100)
	if err != nil || addr%device.Alignment != 0 {
		t.Fatalf("Alloc(100) = %v, %v, want an aligned address", addr, err)
	}
	if err := b.Free(addr); err != nil {
		t.Error(err)
	}
	if b.Free(addr) == nil {
		t.Error("a second Free succeeded")
	}
}
