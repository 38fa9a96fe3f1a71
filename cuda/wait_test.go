package cuda

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/plan"
)

// isIdle reports whether the card has done all that is in the stream.
func (b *backend) isIdle(t *testing.T) (isIdle bool) {
	must(t, b.call(func() error {
		end, err := b.ctx.NewEvent()
		if err != nil {
			return err
		}
		b.own(func() error { return b.ctx.DestroyEvent(end) })
		if err = b.ctx.Record(b.stream, end); err == nil {
			isIdle, err = b.ctx.Reached(end)
		}
		return err
	}))
	return isIdle
}

// Such a plan has no table, and so sends nothing through the ring.
func TestWaitCoversAPlanOfOneWideProduct(t *testing.T) {
	d := simRig(t).plain().twoSlots().open(t)
	g := graph.New(d.Device)
	w := g.Param(graph.NewParams(d.Device).Add("w", graph.Dims(2, 2), graph.FromValues([]float32{1, 2, 3, 4})))
	x := g.Input(graph.Dims(2), []float32{1, 10})
	must(t, errors.Join(g.Forward(), d.Wait()))
	for range 3 { // more than the ring has slots
		x = w.MatMul(x)
		must(t, g.Forward())
	}
	if must(t, d.Wait()); !d.backend.isIdle(t) {
		t.Error("Wait has returned before the products were done")
	}
	got, err := x.Values()
	must(t, errors.Join(err, differ(got, []float32{847, 1234}, 0)))
}

// startRead queues a plan whose download is 7.
func startRead(t *testing.T, b *backend) (addr plan.Addr, into []float32) {
	addr, err := b.Alloc(4)
	must(t, err)
	var p plan.Plan
	into = make([]float32, 1)
	p.Upload(addr, []float32{7})
	p.Download(addr, into)
	must(t, b.Run(&p))
	return addr, into
}

// The wait comes between the failure of a later plan and the loss of the device.
func TestWaitIgnoresAnEventThatWasNotRecorded(t *testing.T) {
	r, hooks := simRig(t), map[string]func() error{}
	r.before = func(call string) error {
		hook := hooks[call]
		if delete(hooks, call); hook == nil {
			return nil
		}
		return hook()
	}
	d, err := r.tryOpen()
	must(t, err)
	addr, got := startRead(t, d.backend)
	hooks["Record"] = func() error { return errors.New("no event") }
	hooks["Leave"] = func() error {
		if err := errors.Join(d.backend.Wait(), differ(got, []float32{7}, 0)); err != nil {
			t.Error(err)
		}
		return nil
	}
	err = d.backend.Run(&plan.Plan{Uploads: []plan.Transfer{{Addr: addr, Host: []float32{8}}}})
	if !errors.Is(err, exec.ErrDeviceLost) || !errors.Is(d.Close(), exec.ErrDeviceLost) {
		t.Errorf("got %v, want ErrDeviceLost", err)
	}
}

// One wait is about to deliver a download when the device is lost, and another then fails.
func TestNothingIsDeliveredAfterAWaitHasFailed(t *testing.T) {
	const aWhile, reused = 50 * time.Millisecond, 9
	d, err := simRig(t).tryOpen()
	must(t, err)
	b := d.backend
	_, into := startRead(t, b)
	var waits sync.WaitGroup
	b.ring.retiring.Lock()
	waits.Go(func() { _ = b.Wait() })
	time.Sleep(aWhile)
	waits.Go(func() {
		_ = b.fail(errors.New("a fault"))
		wantError(t, b.Wait(), "a fault")
		into[0] = reused
	})
	time.Sleep(aWhile)
	b.ring.retiring.Unlock()
	waits.Wait()
	wantError(t, d.Close(), "a fault")
	must(t, differ(into, []float32{reused}, 0))
}
