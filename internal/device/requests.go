package device

import (
	"math"
	"slices"
	"sync"
	"time"
)

// Requests knows which requests are running or queued on a device's servers, so that what any
// of them may yet use can outlast them. Its zero value has none.
type Requests struct {
	mu     sync.Mutex
	groups []requestGroup // oldest first
	oldest uint64         // the number of the first
	graced []func()       // those of AfterGrace that still wait, oldest first
	ended  int            // how many no longer do
}

// Grace is how long a caller may take from looking up a model to beginning its request.
const Grace = time.Second

// requestGroup is the requests that began between two calls of After.
type requestGroup struct {
	unfinished int
	after      []func()
}

// Begin notes a request, and returns the argument for End.
func (r *Requests) Begin() (group uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.groups); n == 0 || r.groups[n-1].after != nil {
		r.groups = append(r.groups, requestGroup{})
	}
	last := len(r.groups) - 1
	r.groups[last].unfinished++
	return r.oldest + uint64(last)
}

// End notes the end of a request, and calls the functions that have waited for it last.
func (r *Requests) End(group uint64) {
	var due []func()
	r.mu.Lock()
	r.groups[group-r.oldest].unfinished--
	for len(r.groups) > 0 && r.groups[0].unfinished == 0 {
		due = append(due, r.groups[0].after...)
		r.groups, r.oldest = slices.Delete(r.groups, 0, 1), r.oldest+1
	}
	r.mu.Unlock()
	for _, f := range due {
		f()
	}
}

// After has f called once the present requests have ended, whatever others begin meanwhile.
// If there are none, it returns false and never calls f.
func (r *Requests) After(f func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.groups) - 1
	if last >= 0 {
		r.groups[last].after = append(r.groups[last].after, f)
	}
	return last >= 0
}

// AfterGrace is After for the requests that begin within Grace too. It always has f called.
func (r *Requests) AfterGrace(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.graced = append(r.graced, f)
	count := r.ended + len(r.graced)
	time.AfterFunc(Grace, func() { r.endGraces(count) })
}

// EndGraces cuts them all short, and reports whether there were any.
func (r *Requests) EndGraces() bool { return r.endGraces(math.MaxInt) }

// endGraces ends those among the first so many that there have been.
func (r *Requests) endGraces(count int) bool {
	r.mu.Lock()
	n := min(max(count-r.ended, 0), len(r.graced))
	due := slices.Clone(r.graced[:n])
	r.graced, r.ended = slices.Delete(r.graced, 0, n), r.ended+n
	r.mu.Unlock()
	for _, f := range due {
		if !r.After(f) {
			f()
		}
	}
	return n > 0
}
