package disttest

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/mpi"
)

// Hangs has one of two ranks hang at each exchange of a job in turn, on a clock that is
// simulated. With default options, the other's call must fail after an hour and be named.
func Hangs(t *testing.T, open func(*testing.T) *exec.Device) {
	synctest.Test(t, func(t *testing.T) {
		devs, waited := []*exec.Device{open(t), open(t)}, map[string]bool{}
		for n := 1; ; n++ {
			start := time.Now()
			call, err := hangAt(t, n, devs)
			if err == nil {
				break
			}
			if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), call) || time.Since(start) != time.Hour {
				t.Fatalf("a hang at exchange %d, in %s, gave after %v: %v", n, call, time.Since(start), err)
			}
			waited[call] = true
		}
		if want := map[string]bool{"Join": true, "Wrap": true, "Step": true, "Broadcast": true, "Sum": true, "Close": true}; !maps.Equal(waited, want) {
			t.Errorf("only these calls have waited: %v", waited)
		}
	})
}

// hangAt returns the call of rank 0 that failed, if rank 1 has as many as n exchanges.
func hangAt(t *testing.T, n int, devs []*exec.Device) (call string, err error) {
	j, released := newJob(2), make(chan struct{})
	var other sync.WaitGroup
	other.Go(func() { _, _ = makeAllCalls(t, &hanging{Comm: j.ranks[1], t: t, left: n, released: released}, devs[1]) })
	call, err = makeAllCalls(t, &hanging{Comm: j.ranks[0], t: t}, devs[0])
	other.Wait()
	close(released)
	j.end()
	return call, err
}

func makeAllCalls(t *testing.T, comm mpi.Comm, dev *exec.Device) (string, error) {
	group, err := Over(comm)
	if err != nil {
		return "Join", err
	}
	defer group.Close()
	l := newLearner(t, dev, group)
	defer l.close()
	l.on(0, func() { l.resume(1) })
	for _, c := range []struct {
		name string
		call func() error
	}{
		{"Wrap", func() (err error) { l.shared, err = group.Wrap(l.adam); return err }},
		{"Step", func() error { l.resume(1); return l.step() }},
		{"Broadcast", func() error { return group.Broadcast(l.params) }},
		{"Sum", func() error { return group.Sum([]float64{1}) }},
		{"Close", group.Close},
	} {
		if err := c.call(); err != nil {
			return c.name, err
		}
	}
	return "", nil
}

// hanging is a rank that stops at some exchange. It also checks that no call is made while
// another is pending, since Buffer and Close free what that one uses.
type hanging struct {
	mpi.Comm
	t        *testing.T
	left     int // exchanges until it hangs, or 0 for never
	released chan struct{}
	pending  atomic.Bool
}

func (h *hanging) Buffer(bytes int) []byte {
	if h.pending.Load() {
		h.t.Error("Buffer is called under a pending call")
	}
	return h.Comm.Buffer(bytes)
}

func (h *hanging) Do(op mpi.Op, buffer []byte) error {
	return h.exchange(func() error { return h.Comm.Do(op, buffer) })
}

func (h *hanging) Close() error { return h.exchange(h.Comm.Close) }

func (h *hanging) exchange(call func() error) error {
	if h.pending.Swap(true) {
		h.t.Error("an exchange begins under a pending call")
	}
	defer h.pending.Store(false)
	if h.left--; h.left == 0 {
		<-h.released
		return nil
	}
	return call()
}
