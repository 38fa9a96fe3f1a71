package cuda

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
)

func TestTheBackgroundChangesNoBits(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.background = 0
		want, err := longRun(r.open(t).Device, r)
		must(t, err)
		got, err := longRun(r.inBackground().open(t).Device, r)
		must(t, errors.Join(err, differ(got, want, 0)))
	})
}

func TestAPlanInTheBackgroundNeedsNoRoomOnTheCard(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.wide = 500 // so that cuBLAS has operands in scratch
		var isFull atomic.Bool
		r = r.inBackground()
		r.isFull = &isFull
		step := func(fill bool) []float32 {
			d := r.open(t)
			m := newTrainee(d.Device, 16)
			_, err := m.train(3)
			must(t, err)
			m.random = newTrainee(d.Device, 16).random // a minibatch that the heap has had room for
			loss := m.record()
			_, err = loss.Scalar()
			must(t, err)
			if b := d.backend; fill {
				must(t, b.call(func() error { return errors.Join(b.vacate(&b.table), b.vacate(&b.scratch)) }))
				isFull.Store(true)
			}
			must(t, errors.Join(m.g.Backward(loss), m.opt.Step(), d.Wait()))
			if fill {
				if err := multiply(d.Device); !errors.Is(err, exec.ErrOutOfMemory) {
					t.Errorf("a read on the full card gives %v", err)
				}
				isFull.Store(false)
			}
			weights, err := m.words.Values()
			must(t, err)
			return weights
		}
		must(t, differ(step(true), step(false), 0))
	})
}

// The simulated card is never done before the host waits for it.
func TestTheBackgroundPausesOnceAPlanIsWaitedFor(t *testing.T) {
	r := simRig(t)
	d := r.open(t)
	b := d.backend
	b.background.from = 1 // even with one core
	memory, err := b.Alloc(4)
	must(t, err)
	var pauses []int32
	for _, isDone := range []bool{true, false, true, true, false} {
		g := graph.New(d.Device)
		x := g.Input(graph.Dims(1), []float32{1}).Neg()
		must(t, g.Forward())
		_, err := door.Runtime(d.Device).Run(&plan.Plan{Downloads: []plan.Transfer{{Addr: memory, Host: []float32{0}}}})
		if must(t, err); isDone { // an optimizer asks for such a download, and does not wait for it
			b.background.Wait()
			must(t, b.call(b.drain))
		}
		_, err = x.Scalar()
		must(t, err)
		pauses = append(pauses, b.background.pause.Load())
	}
	if want := []int32{0, backgroundPause, backgroundPause - 1, backgroundPause - 2, backgroundPause}; !slices.Equal(pauses, want) {
		t.Errorf("the pauses are %v, want %v", pauses, want)
	}
}
