package device

import (
	"runtime"
	"sync"
)

// Collector keeps the sweeps of some weak pointers apart from the collections that are run for
// their sake. To look at one during a collection would keep its object alive through it.
type Collector struct {
	mu sync.RWMutex // read-locked to collect, and locked to sweep
}

// Collect runs the garbage collector and then a sweep, which finds all that was unreachable at the call.
func (c *Collector) Collect(sweep func()) {
	c.mu.RLock()
	runtime.GC()
	c.mu.RUnlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	sweep()
}

// TrySweep runs a sweep, unless another is under way or follows a collection that is.
func (c *Collector) TrySweep(sweep func()) {
	if c.mu.TryLock() {
		defer c.mu.Unlock()
		sweep()
	}
}
