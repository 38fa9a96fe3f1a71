package cuda

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
)

// queueLargePlan leaves a plan with a large table and much scratch in the stream.
func queueLargePlan(t *testing.T, d testDevice) {
	p := plan.Plan{Words: make([]uint64, minRegion/8)}
	var g plan.Gatherer
	from := p.NewBuffer(1, false)
	p.Upload(from, []float32{1})
	g.Copy(p.NewBuffer(16<<20, false), from, 1)
	g.AddTo(&p)
	_, err := door.Runtime(d.Device).Run(&p)
	must(t, err)
}

// The simulated driver reports a free that overtakes queued work.
func TestMemoryGoesBack(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		for _, smallWork := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				d := r.open(t)
				m := newTrainee(d.Device, 4)
				_, err := m.train(1)
				must(t, err)
				queueLargePlan(t, d)
				for range 12 {
					if time.Sleep(time.Second); smallWork {
						must(t, m.g.Backward(m.record()))
					}
				}
				if bytes := d.backend.table.bytes.Load(); bytes > minRegion {
					t.Errorf("the table still has %d bytes", bytes)
				}
				if owned := d.Stats().MemoryOwned; owned > 8<<20 {
					t.Errorf("the heap still has %d bytes", owned)
				}
				must(t, multiply(d.Device))
			})
		}
	})
}

func TestALongTrainingLoopNeverStalls(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		d := simRig(t).open(t)
		m := newTrainee(d.Device, 4)
		_, err := m.train(5)
		must(t, err)
		before := d.Stats()
		for range 20 {
			_, err := m.train(1)
			must(t, err)
			time.Sleep(2 * time.Second)
		}
		if after := d.Stats(); after.Stalls != before.Stalls || after.MemoryOwned != before.MemoryOwned {
			t.Errorf("the statistics went from %+v to %+v", before, after)
		}
	})
}
