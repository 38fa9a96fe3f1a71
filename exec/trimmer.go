package exec

import (
	"sync/atomic"
	"time"
	"weak"
)

// Memory goes back to the system once it has lain unused for patience ticks.
const (
	tickLength = time.Second
	patience   = 8
	// wakefulTicks follow the last use of a device: enough for all that it left to grow old.
	wakefulTicks = patience + 2
)

// trimmer is the clock by which a device gives memory back. Its timer runs only for
// some ticks after a use, and does not keep the device alive.
//
// The timer is never stopped or reset, which under testing/synctest only its own bubble may do.
type trimmer struct {
	onTick    func()
	ticksLeft atomic.Int32 // 0 if no timer is set
	calls     atomic.Int32 // those that are in the backend's Run or Wait

	plans int64 // the device's count at the latest tick
}

func (t *trimmer) init(rt *runtime) {
	ref := weak.Make(rt)
	t.onTick = func() {
		if rt := ref.Value(); rt != nil && rt.tick() {
			time.AfterFunc(tickLength, rt.trimmer.onTick)
		}
	}
}

// wake notes a use of the device.
func (t *trimmer) wake() {
	if t.ticksLeft.Load() != wakefulTicks && t.ticksLeft.Swap(wakefulTicks) == 0 {
		time.AfterFunc(tickLength, t.onTick)
	}
}

// tick gives back what is due, and reports whether another tick must follow.
func (rt *runtime) tick() (again bool) {
	if rt.enter() != nil {
		return false
	}
	defer rt.life.RUnlock() // the user's logger is not for this goroutine to call
	t := &rt.trimmer
	// The clock stands still while one plan runs on, so a loop of slow steps keeps its memory.
	plans := rt.plans.Load()
	if t.calls.Load() > 0 && plans == t.plans {
		return true
	}
	t.plans = plans
	rt.sweep()
	// If the backend refuses, the memory stays. If the device is lost, its next call says so.
	_ = rt.trim()
	rt.collectGarbage(t.ticksLeft.Load() == 1)
	return t.ticksLeft.Add(-1) > 0
}

// trim gives back the heap's unused memory, and working memory that plans have shrunk away from.
func (rt *runtime) trim() error {
	heapIsDue, tables, data := rt.heap.tick(), rt.tableDemand.tick(), rt.dataDemand.tick()
	if !heapIsDue && tables+data == 0 {
		return nil
	}
	// This wait holds no lock, so work goes on meanwhile.
	if err := rt.backend.Wait(); err != nil {
		return err
	}
	if tables+data > 0 {
		rt.dropLayouts()
		rt.garbage.dropped.Add(tables)
		if err := rt.backend.Shrink(); err != nil {
			return err
		}
	}
	// Device memory has its counterpart on the Go heap, in inputs, results and packed weights.
	bytes, err := rt.heap.trim()
	rt.garbage.dropped.Add(bytes)
	return err
}
