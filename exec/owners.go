package exec

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shoal-ml/shoal/internal/device"
)

// The memory in use may grow by its own size between collections, within these bounds.
const minSlack, maxSlack = 32 << 20, 1 << 30

// owners takes back the memory of graphs, collections and optimizers that were dropped
// without Close. The garbage collector does not see a device's memory, and so would not
// run for its sake.
type owners struct {
	collector device.Collector

	mu    sync.Mutex
	all   []*device.Holdings
	swept int          // their number after the latest sweep
	goal  atomic.Int64 // the bytes in use that call for a collection, less minSlack
}

func (rt *runtime) Track(h *device.Holdings) {
	o := &rt.owners
	o.mu.Lock()
	o.all = append(o.all, h)
	due := len(o.all) > 2*o.swept
	o.mu.Unlock()
	if due {
		rt.sweep()
	}
}

// sweep reclaims, unless another goroutine is about to.
func (rt *runtime) sweep() { rt.owners.collector.TrySweep(rt.reclaim) }

// reclaim frees the holdings whose owners the garbage collector has found unreachable.
func (rt *runtime) reclaim() {
	o := &rt.owners
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(h *device.Holdings) bool { return h.Reclaim(rt.free) })
	o.swept = len(o.all)
}

// collect runs the garbage collector, and frees what it finds. Some bytes are about to be taken.
func (rt *runtime) collect(bytes int64) {
	rt.owners.collector.Collect(rt.reclaim)
	live := rt.heap.used()
	rt.owners.goal.Store(live + bytes + min(max(live, minSlack), maxSlack) - minSlack)
}

// alloc takes a block from the heap. It collects when that is due, and before it gives up.
func (rt *runtime) alloc(bytes int64) (device.Block, error) {
	rt.trimmer.wake()
	if rt.heap.used()+bytes <= rt.owners.goal.Load()+minSlack {
		if b, err := rt.heap.alloc(bytes); !errors.Is(err, ErrOutOfMemory) {
			return b, err
		}
	}
	rt.collect(bytes)
	b, err := rt.heap.alloc(bytes)
	if errors.Is(err, ErrOutOfMemory) && rt.endGraces() {
		b, err = rt.heap.alloc(bytes)
	}
	if err != nil {
		rt.owners.goal.Add(-bytes)
	}
	return b, err
}

// endGraces frees the closed parameters that only a request yet to come could use, and reports
// whether to try again. It leaves its call meanwhile, since to free them is a call too.
func (rt *runtime) endGraces() bool {
	rt.life.RUnlock()
	ended := rt.locks.Requests.EndGraces()
	rt.life.RLock()
	return ended && rt.err == nil
}

// free returns a block to the heap.
func (rt *runtime) free(b device.Block) {
	rt.heap.free(b)
	rt.trimmer.wake()
}
