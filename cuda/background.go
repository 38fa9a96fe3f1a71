package cuda

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// background translates and launches a large plan with no downloads, such as a backward pass, on
// another core, while the caller records its next graph. The plan then starts later, which is a
// loss if anything has to wait for it. So after that has happened, the next few run at once.
type background struct {
	*device.Queue
	from int // the size of a large plan; 0 for none

	isUnjudged atomic.Bool  // nothing has waited since the last such plan
	wasBusy    atomic.Bool  // that was unfinished at the latest download since, or there was none
	pause      atomic.Int32 // how many must be done before they are needed, until the background takes one again
}

const backgroundPause = 4

// offer reports whether the background has taken a plan. Otherwise that is idle.
func (b *backend) offer(p *plan.Plan) bool {
	g := &b.background
	isLarge := g.from > 0 && len(p.Downloads) == 0 && p.Size() >= g.from
	switch {
	case isLarge:
		g.isUnjudged.Store(true)
		g.wasBusy.Store(true)
	case len(p.Downloads) > 0 && g.isUnjudged.Load():
		g.wasBusy.Store(g.IsBusy() || b.isStreamBusy())
	}
	return !b.isLost.Load() && g.Offer(p, isLarge && g.pause.Load() <= 0)
}

func (b *backend) isStreamBusy() (isBusy bool) {
	_ = b.call(func() (err error) { // an error loses the device, which the caller will see
		isBusy, err = b.ring.isBusy()
		return err
	})
	return isBusy
}

// catchUp is for a caller who needs the results of all plans so far. It returns when they are in the stream.
func (g *background) catchUp() {
	switch {
	case !g.isUnjudged.Swap(false):
	case g.wasBusy.Load():
		g.pause.Store(backgroundPause)
	case g.pause.Load() > 0:
		g.pause.Add(-1)
	}
	g.Wait()
}

// runInBackground has nobody to return an error to, so any loses the device.
func (b *backend) runInBackground(p *plan.Plan) {
	_ = b.call(func() error {
		encoding := b.counters.Encoding // which no caller has spent
		defer func() { b.counters.Encoding = encoding }()
		err := b.run(p)
		if errors.Is(err, device.ErrOutOfMemory) {
			err = b.runFromHost(p)
		}
		return err
	})
}

// runFromHost runs a plan whose table or scratch the card has no room for, and waits for it. They lie
// in pinned memory, which is slow. The next plan that its caller waits for makes room, or fails.
func (b *backend) runFromHost(p *plan.Plan) error {
	b.encoder.Begin(p, 0, 0)
	work := b.encoder.Finish()
	tableBytes := (work.TableBytes + device.Alignment) &^ (device.Alignment - 1)
	pinned, err := b.ctx.AllocPinned(int(tableBytes + work.ScratchBytes))
	if err != nil {
		return err
	}
	table, scratch, addr := b.table, b.scratch, plan.Addr(uintptr(unsafe.Pointer(&pinned[0])))
	b.table, b.scratch = region{addr, tableBytes}, region{addr + plan.Addr(tableBytes), work.ScratchBytes}
	err = b.run(p)
	b.table, b.scratch = table, scratch
	return errors.Join(err, b.drain(), b.ctx.FreePinned(pinned))
}
