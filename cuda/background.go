package cuda

import (
	"errors"
	"sync/atomic"

	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// background translates and launches a large plan with no downloads, such as a backward pass, on
// another core, while the caller records its next graph. The plan then starts later, which is a
// loss if anything has to wait for it. So after that has happened, the next few run at once.
type background struct {
	*device.Queue
	from  int           // the size of a large plan; 0 for none
	sizer table.Encoder // is used in the caller's turn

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
	isWorthIt := isLarge && g.pause.Load() <= 0
	switch {
	case b.isLost.Load():
		return false
	case (isWorthIt || g.IsBusy()) && b.reserve(p):
		return g.Offer(p, isWorthIt)
	default:
		g.Wait()
		return false
	}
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

// reserve reports whether the table and the scratch are enough for a plan in the background, where nobody
// could be told that the card is full. It enlarges them if it can.
func (b *backend) reserve(p *plan.Plan) bool {
	tableBytes, scratchBytes := b.background.sizer.Enough(p)
	return b.hasRoomFor(tableBytes, scratchBytes) || b.call(func() error { return b.makeRoomFor(tableBytes, scratchBytes) }) == nil
}

// runInBackground has nobody to return an error to, so any loses the device.
func (b *backend) runInBackground(p *plan.Plan) {
	_ = b.call(func() error {
		encoding := b.counters.Encoding // which no caller has spent
		defer func() { b.counters.Encoding = encoding }()
		err := b.run(p)
		if errors.Is(err, device.ErrOutOfMemory) {
			p.Serial = true                           // which gives the same bits, in the memory that was reserved
			b.background.pause.Store(backgroundPause) // a caller can make room
			if err = b.run(p); errors.Is(err, device.ErrOutOfMemory) {
				return errors.New("internal error: a plan in the background has outgrown its memory")
			}
		}
		return err
	})
}
