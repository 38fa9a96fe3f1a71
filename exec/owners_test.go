package exec

import (
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shoal-ml/shoal/internal/device"
)

// Stats and the trimmer look at owners, which must not keep one from the collection that makes room.
func TestDroppedMemoryIsFoundWhileOthersLook(t *testing.T) {
	const bytes = 4 << 20
	dev := NewCPU(MemoryLimit(bytes + bytes/2))
	defer dev.Close()
	var done atomic.Bool
	var monitor sync.WaitGroup
	monitor.Go(func() {
		for !done.Load() {
			dev.Stats()
		}
	})
	defer monitor.Wait()
	defer done.Store(true)
	// Go scans a preempted goroutine conservatively, so now and then a dead pointer of the monitor's counts.
	const rounds = 30
	failures := 0
	for range rounds {
		owner := new([64]byte)
		if _, err := device.NewHoldings(owner, dev.rt).Alloc(bytes / 4); err != nil {
			failures++
		}
		goruntime.KeepAlive(owner)
	}
	if failures > rounds/3 {
		t.Errorf("%d of %d allocations have failed", failures, rounds)
	}
}
