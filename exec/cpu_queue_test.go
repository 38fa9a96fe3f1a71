package exec

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// stalledCPU is a CPU whose queue stands still until it is released.
type stalledCPU struct {
	*cpuBackend
	t       *testing.T
	release func()
	memory  plan.Addr
	plan    plan.Plan
}

func newStalledCPU(t *testing.T) *stalledCPU {
	t.Helper()
	c, gate := openCPUBackend(t, device.Config{Threads: 2}).(*cpuBackend), make(chan struct{})
	c.queue = device.NewQueue(func(p *plan.Plan) {
		<-gate
		c.run(p)
	})
	memory, err := c.Alloc(1 << 20)
	if err != nil {
		t.Fatal(err)
	}
	return &stalledCPU{cpuBackend: c, t: t, release: func() { close(gate) }, memory: memory}
}

// multiply runs a large plan that sets a weight of one element, and multiplies 10 by it.
func (s *stalledCPU) multiply(w *plan.Weight, value float32, result []float32) {
	s.t.Helper()
	in, out := s.memory.Plus(1), s.memory.Plus(2)
	w.Version++
	s.plan.Reset()
	s.plan.Upload(s.memory, []float32{value, 10})
	s.plan.Add(plan.Step{Kind: plan.Product, Rows: minQueuedRows, Weight: w},
		[]plan.Seq{plan.Spaced(in, 0, minQueuedRows)}, []plan.Seq{plan.Spaced(out, 1, minQueuedRows)}, nil)
	if result != nil {
		s.plan.Download(out, result)
	}
	if err := s.Run(&s.plan); err != nil {
		s.t.Error(err)
	}
}

func TestPlansFollowAQueuedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, got := newStalledCPU(t), make([]float32, 2)
		w := &plan.Weight{Addr: s.memory, Rows: 1, Cols: 1}
		s.multiply(w, 1, nil)
		s.multiply(w, 2, got[:1])
		s.multiply(w, 3, got[1:])
		if !slices.Equal(got, []float32{0, 0}) {
			t.Errorf("plans overtook the queue, and gave %v", got)
		}
		s.release()
		if err := s.Wait(); err != nil || !slices.Equal(got, []float32{20, 30}) {
			t.Errorf("got %v and %v, want 20 and 30", got, err)
		}
	})
}

func TestCallsWaitForTheQueue(t *testing.T) {
	for name, call := range map[string]func(*stalledCPU) error{
		"Wait": (*stalledCPU).Wait,
		"Free": func(s *stalledCPU) error { return s.Free(s.memory) },
		"a large upload": func(s *stalledCPU) error {
			const floats = 2 << 20
			to, err := s.Alloc(4 * floats)
			if err != nil {
				return err
			}
			return s.Run(&plan.Plan{Uploads: []plan.Transfer{{Addr: to, Host: make([]float32, floats)}}})
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, returned := newStalledCPU(t), make(chan error, 1)
			s.multiply(&plan.Weight{Addr: s.memory, Rows: 1, Cols: 1}, 1, nil)
			go func() { returned <- call(s) }()
			synctest.Wait()
			if len(returned) > 0 {
				t.Errorf("%s returned before the queue was done", name)
			}
			s.release()
			if err := <-returned; err != nil {
				t.Error(err)
			}
		})
	}
}

func TestShrinkingSparesWorkInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, got := newStalledCPU(t), make([]float32, 1)
		w := &plan.Weight{Addr: s.memory, Rows: 1, Cols: 1}
		leader, loner, spare := s.takeRunner(), s.takeRunner(), s.takeRunner()
		s.returnRunner(spare)
		s.multiply(w, 1, nil)
		s.multiply(w, 2, got)
		must(t, s.Shrink())
		s.returnRunner(leader)
		s.returnRunner(loner)
		s.release()
		must(t, s.Wait())
		if got[0] != 20 {
			t.Errorf("got %v, want 20", got)
		}
		if s.leader == leader.Runner || len(s.loners) > 0 {
			t.Error("a runner was kept")
		}
	})
}
