// Package team runs the parts of a job on several cores, with little enough
// delay to suit jobs of a few microseconds.
//
// Each member is dealt a run of consecutive parts, the same run for every job of
// the same size, so that it finds its data in its own cache. A member who runs
// out takes parts from the far end of the others' runs. The caller is member 0,
// and so never waits for a worker that is asleep or has no core: only for parts
// that have been begun.
package team

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// patience is how long a member spins before it sleeps: about what it costs
	// to put a thread to sleep and have it running again.
	patience = 100 * time.Microsecond
	// spinsPerClock is the number of spins between looks at the clock.
	spinsPerClock = 64
	// maxClocks ends a spin where the clock stands still, as it does under testing/synctest.
	maxClocks = 2000
	// apart is the distance in bytes at which cores do not contend for a line.
	apart = 128
)

// Job does one part on behalf of one member. A member does one part at a time.
type Job func(member, part int)

// Team is a caller and its workers. It has one caller at a time.
type Team struct {
	members []member
	closed  atomic.Bool
	workers sync.WaitGroup

	_ [apart]byte
	// job may be read only by a member who holds an unfinished part.
	job        Job
	unfinished atomic.Int64
	_          [apart]byte
}

type member struct {
	share  share
	asleep atomic.Bool
	alarm  chan struct{} // gets one token from whoever else clears asleep
	_      [apart]byte
}

// New starts a team of the given size, the caller included.
func New(size int) *Team {
	t := &Team{members: make([]member, size)}
	for i := range t.members {
		t.members[i].alarm = make(chan struct{}, 1)
	}
	for i := 1; i < size; i++ {
		t.workers.Go(func() { t.serve(i) })
	}
	return t
}

// Size returns the number of members.
func (t *Team) Size() int { return len(t.members) }

// Do runs parts 0 to parts-1 of a job and returns when all are done.
func (t *Team) Do(parts int, job Job) {
	n := min(parts, len(t.members))
	if n <= 1 {
		for part := range parts {
			job(0, part)
		}
		return
	}
	t.job = job
	t.unfinished.Store(int64(parts))
	for i := n - 1; i >= 0; i-- {
		t.members[i].share.deal(i*parts/n, (i+1)*parts/n)
		t.members[i].wake()
	}
	t.work(0)
	t.members[0].await(func() bool { return t.unfinished.Load() == 0 })
}

// Close stops the workers and waits for them.
func (t *Team) Close() {
	t.closed.Store(true)
	for i := range t.members {
		t.members[i].wake()
	}
	t.workers.Wait()
}

func (t *Team) serve(self int) {
	m := &t.members[self]
	for !t.closed.Load() {
		m.await(func() bool { return !m.share.empty() || t.closed.Load() })
		t.work(self)
	}
}

// work does a member's own parts, and then any that the others have not begun.
func (t *Team) work(self int) {
	var done int64
	for i := range t.members {
		s := &t.members[(self+i)%len(t.members)].share
		for part, ok := s.take(i == 0); ok; part, ok = s.take(i == 0) {
			t.job(self, part)
			done++
		}
	}
	if done > 0 && t.unfinished.Add(-done) == 0 {
		t.members[0].wake()
	}
}

// await returns once ready holds. Whoever makes it hold must then call wake.
func (m *member) await(ready func() bool) {
	for !Spin(patience, ready) {
		m.asleep.Store(true)
		if ready() && m.asleep.Swap(false) {
			return
		}
		<-m.alarm
	}
}

func (m *member) wake() {
	if m.asleep.Load() && m.asleep.Swap(false) {
		m.alarm <- struct{}{}
	}
}

// Spin reports whether ready came to hold before some patience ran out.
func Spin(patience time.Duration, ready func() bool) bool {
	var start time.Time
	for range maxClocks {
		for range spinsPerClock {
			if ready() {
				return true
			}
			pause()
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > patience {
			break
		}
	}
	return false
}
