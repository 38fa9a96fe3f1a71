package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
)

// ErrNotFinite means that an update was skipped because the gradient, or the sum
// of its squares, was NaN or infinite. That update changed nothing, and training
// can go on. It wraps graph.ErrNotFinite.
var ErrNotFinite = fmt.Errorf("the gradient was %w", graph.ErrNotFinite)

// Optimizer updates the parameters of a collection, including any that are added
// later. It is safe for concurrent use.
type Optimizer struct {
	mu     sync.Mutex
	err    error // why it cannot be used
	params *weights.Collection
	rt     device.Runtime
	update updater

	settings []resume.Setting

	scheduled     bool // the device changes the learning rate
	averagesInUse bool

	// The device counts skipped updates. One download of that count at a time is
	// in flight, and is looked at only once something else has waited for it.
	skipped  [1]float32
	ticket   int64 // of that download, or 0
	reported float32
}

func newOptimizer(params *graph.Params, rate float32, c *config, r rule) *Optimizer {
	o := &Optimizer{}
	if o.err = cmp.Or(params.Err(), blame.Caller(cmp.Or(checkRate(rate), c.check()))); o.err != nil {
		return o
	}
	o.params, o.settings = graph.Collection(params), c.settings()
	o.rt, o.scheduled = o.params.Store.Runtime, c.cycle != nil
	o.update = updater{
		rt: o.rt, rule: r, programs: newPrograms(r, c), denseTables: c.denseTables, averaging: c.averaging,
		state: state{memory: device.NewHoldings(o, o.rt)},
		rate:  [1]float32{rate}, rateIsNew: true,
	}
	return o
}

// check returns an error if the optimizer cannot be used. The caller holds mu.
func (o *Optimizer) check() error {
	if o.err == nil && o.params == nil {
		return blame.Caller(args.Errorf("the optimizer was not made by a constructor"))
	}
	return o.err
}

// Step updates the parameters and drops their gradients.
//
// The device itself skips an update whose gradient is not finite. Since Step does
// not wait for it, ErrNotFinite comes later, in the same way on every device: from
// the next Step if each minibatch reads its loss, and always from Wait. The Step
// that reports it has done its own update. After any other error, nothing has changed.
func (o *Optimizer) Step() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.check(); err != nil {
		return err
	}
	if o.averagesInUse {
		return blame.Caller(fmt.Errorf("%w: the averages are in use; call UseAverages(false) first", graph.ErrArgument))
	}
	locks, store := o.rt.Locks(), o.params.Store
	locks.Weights.Lock()
	defer locks.Weights.Unlock()
	if err := errors.Join(store.Failure, blame.Caller(store.Err())); err != nil {
		return err
	}
	var download []float32
	count := o.reported
	if o.rt.Settled(o.ticket) {
		count, download = o.skipped[0], o.skipped[:]
	}
	ticket, err := o.update.run(o.params.Params, download)
	if err != nil {
		return blame.Caller(err)
	}
	if download != nil {
		o.ticket = ticket
	}
	return o.report(count)
}

// Wait waits for the device, and returns ErrNotFinite if it has skipped an update
// that no call has reported yet.
func (o *Optimizer) Wait() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.check(); err != nil || o.update.control == 0 {
		return err
	}
	if err := device.Read(o.rt, o.update.control.Plus(slotSkipped), o.skipped[:]); err != nil {
		return blame.Caller(err)
	}
	return o.report(o.skipped[0])
}

func (o *Optimizer) report(skipped float32) error {
	if skipped == o.reported {
		return nil
	}
	fresh := skipped - o.reported
	o.reported = skipped
	return blame.Caller(fmt.Errorf("skipped %.0f earlier update(s): %w", fresh, ErrNotFinite))
}

// SetRate sets the learning rate from the next step on. Under [Cyclical], it sets
// that of the next step only. It does not wait for the device.
func (o *Optimizer) SetRate(rate float32) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := cmp.Or(o.check(), blame.Caller(checkRate(rate))); err != nil {
		return err
	}
	o.update.rate[0], o.update.rateIsNew = rate, true
	return nil
}

// Rate returns the learning rate of the next step. Under [Cyclical] it waits for
// the device, which alone knows how many steps counted; if that fails, Rate
// returns NaN and Step will give the error.
func (o *Optimizer) Rate() float32 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.scheduled || o.update.rateIsNew {
		return o.update.rate[0]
	}
	var rate [1]float32
	if o.err != nil || device.Read(o.rt, o.update.control.Plus(slotRate), rate[:]) != nil {
		return float32(math.NaN())
	}
	return rate[0]
}

// Close gives the optimizer's state back to the device. Step then fails with
// exec.ErrClosed. Closing twice is harmless, and the error is always nil.
func (o *Optimizer) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.params != nil {
		o.update.memory.Release()
	}
	o.err = fmt.Errorf("optimizer: %w", exec.ErrClosed)
	return nil
}
