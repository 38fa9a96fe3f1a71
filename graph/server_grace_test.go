package graph_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/device"
)

// A caller may look its model up just before Do, and lose the race with a swap. The clock is simulated.
func TestServedParamsOutlastCloseBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dev := exec.NewCPU(exec.Threads(1))
		defer dev.Close()
		server := graph.NewServer(dev)
		defer server.Close()
		params, unused := graph.NewParams(dev), graph.NewParams(dev)
		w, never := params.Add("w", graph.Dims(1), graph.Constant(7)), unused.Add("w", graph.Dims(1), graph.Constant(1))
		read := func(p *graph.Param, pause time.Duration) error {
			return server.Do(t.Context(), func(g *graph.Graph) error {
				time.Sleep(pause)
				v, err := g.Param(p).Scalar()
				if err == nil && v != 7 {
					t.Errorf("read %g, want 7", v)
				}
				return err
			})
		}
		wantClosed := func(what string, err error) {
			if !errors.Is(err, exec.ErrClosed) {
				t.Errorf("%s gives %v", what, err)
			}
		}
		must(t, read(w, 0))
		time.Sleep(time.Hour)
		must(t, errors.Join(params.Close(), unused.Close()))
		wantClosed("a parameter that no request has used", read(never, 0))
		_, err := w.Values()
		wantClosed("a use outside a request", err)
		time.Sleep(device.Grace / 2)
		must(t, read(w, 2*device.Grace))
		if bytes := dev.Stats().MemoryInUse; bytes != 0 {
			t.Errorf("%d bytes are still in use", bytes)
		}
		wantClosed("a late request", read(w, 0))
	})
}
