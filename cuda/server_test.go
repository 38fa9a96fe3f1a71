package cuda

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

func TestAServerPlansAFlushWhileTheCardRunsAnother(t *testing.T) {
	const nodes, most = 2000, 2000
	if runtime.GOMAXPROCS(0) == 1 {
		t.Skip("flushes overlap only with several cores")
	}
	onBoth(t, func(t *testing.T, r rig) {
		r.waits = new(sync.RWMutex)
		server := graph.NewServer(r.open(t).Device, graph.MaxRequests(most+1, 0))
		defer server.Close()
		count := func(from float32) error {
			return server.Do(t.Context(), func(g *graph.Graph) error {
				x := g.Input(graph.Dims(1), []float32{from})
				for range nodes {
					x = x.Shift(1)
				}
				got, err := x.Values()
				return errors.Join(err, differ(got, []float32{from + nodes}, 0))
			})
		}
		must(t, count(0)) // which shows how long a flush takes

		r.waits.Lock()
		var clients sync.WaitGroup
		for i := int64(1); i <= most && server.Stats().Flushes < 3; i++ {
			clients.Go(func() {
				if err := count(float32(i)); err != nil {
					t.Error(err)
				}
			})
			for s := server.Stats(); s.Reads+int64(s.Waiting) <= i; s = server.Stats() {
				runtime.Gosched()
			}
		}
		if flushes := server.Stats().Flushes; flushes < 3 {
			t.Errorf("%d reads wait for one flush", most)
		}
		r.waits.Unlock()
		clients.Wait()
	})
}

// The device has room for the scratch of either request, but not of both.
func TestAFlushDoesNotFailForTheScratchOfAnother(t *testing.T) {
	const floats, manyNodes = 1 << 22, 1 << 14
	if runtime.GOMAXPROCS(0) == 1 {
		t.Skip("flushes overlap only with several cores")
	}
	r, isSlow, launching := simRig(t), new(atomic.Bool), make(chan struct{})
	r.before = func(call string) error {
		if call == "Launch" && isSlow.Swap(false) {
			close(launching)
			time.Sleep(300 * time.Millisecond) // as it does when the card is far behind
		}
		return nil
	}
	server := graph.NewServer(r.open(t, exec.MemoryLimit(6*floats)).Device)
	defer server.Close()
	sum := func(ones int) error {
		return server.Do(t.Context(), func(g *graph.Graph) error {
			x := g.Constant(graph.Dims(floats), 1).Sum()
			for range ones {
				x = x.Shift(1)
			}
			got, err := x.Values()
			return errors.Join(err, differ(got, []float32{float32(floats + ones)}, 0))
		})
	}
	must(t, errors.Join(sum(0), sum(manyNodes)))

	isSlow.Store(true)
	small := make(chan error)
	go func() { small <- sum(0) }()
	<-launching
	large := sum(manyNodes)
	must(t, errors.Join(large, <-small))
}
