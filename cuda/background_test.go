package cuda

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/device"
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

// sized checks that Enough is enough for each plan.
type sized struct {
	*backend
	t        *testing.T
	settings table.Encoder
}

func (d testDevice) sized(t *testing.T) sized { return sized{d.backend, t, d.backend.encoder} }

func (b sized) Run(p *plan.Plan) error {
	e, apart := b.settings, *p
	apart.Serial = true
	tableBytes, scratchBytes := e.Enough(p)
	e.Begin(&apart, device.Alignment, device.Alignment)
	if w := e.Finish(); w.TableBytes > tableBytes || w.ScratchBytes > scratchBytes {
		b.t.Errorf("a plan takes %d and %d bytes, where %d and %d were to be enough", w.TableBytes, w.ScratchBytes, tableBytes, scratchBytes)
	}
	return b.backend.Run(p)
}

// stepOnAFullCard returns a trainee's weights after a step whose backward pass is left to a function.
func stepOnAFullCard(t *testing.T, r rig, mode string, backward func(b *backend, run func() error)) []float32 {
	d := r.open(t, Precision(mode))
	m := newTrainee(d.Device, 64)
	m.sentences = 80
	_, err := m.train(2)
	must(t, err)
	m.random = newTrainee(d.Device, 64).random // a minibatch that the heap has had room for
	loss := m.record()
	_, err = loss.Scalar()
	must(t, err)
	backward(d.backend, func() error { return errors.Join(m.g.Backward(loss), d.Wait()) })
	must(t, m.opt.Step())
	weights, err := m.words.Values()
	must(t, err)
	return weights
}

func TestAFullCardLosesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		var isFull atomic.Bool
		r = r.inBackground()
		r.isFull, r.wide = &isFull, 1<<17 // so that cuBLAS has operands in scratch
		r.tensor.From, r.tensor.Until = 1<<22, math.MaxInt64
		for _, mode := range []string{"float32", "fp16"} {
			want := stepOnAFullCard(t, r, mode, func(_ *backend, run func() error) { must(t, run()) })

			got := stepOnAFullCard(t, r, mode, func(b *backend, run func() error) {
				must(t, b.call(func() error { return b.vacate(0) }))
				isFull.Store(true)
				if err := run(); !errors.Is(err, exec.ErrOutOfMemory) || errors.Is(err, exec.ErrDeviceLost) {
					t.Errorf("with no table, the backward pass gives %v", err)
				}
				isFull.Store(false)
				must(t, run())
			})
			must(t, differ(got, want, 0))

			got = stepOnAFullCard(t, r, mode, func(b *backend, run func() error) {
				isSerial := false
				b.background.Queue = device.NewQueue(func(p *plan.Plan) { // as if no more had been reserved
					e := b.encoder
					e.Shrink()
					tableBytes, scratchBytes := e.Enough(p)
					b.table.bytes.Store(tableBytes)
					b.scratch.bytes.Store(max(scratchBytes, 1))
					isFull.Store(true)
					b.runInBackground(p)
					isFull.Store(false)
					isSerial = isSerial || p.Serial
				})
				if must(t, run()); !isSerial || b.background.pause.Load() == 0 {
					t.Errorf("the backward pass was serial: %v; the pause is %d", isSerial, b.background.pause.Load())
				}
			})
			must(t, differ(got, want, 0))
		}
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
