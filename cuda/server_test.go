package cuda

import (
	"errors"
	"runtime"
	"sync"
	"testing"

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
