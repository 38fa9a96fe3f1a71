package device

import (
	"slices"
	"sync"
)

// Requests knows which requests are running or queued on a device's servers, so that what any
// of them may yet use can outlast them. Its zero value has none.
type Requests struct {
	mu     sync.Mutex
	groups []requestGroup // oldest first
	oldest uint64         // the number of the first
}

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
