package cuda

import (
	"errors"
	"testing"

	"github.com/shoal-ml/shoal/graph"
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
