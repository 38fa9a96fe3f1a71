package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/resume"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Optimizer updates the parameters of a collection, including any that are added
// later. It is safe for concurrent use.
type Optimizer struct {
	mu     device.OuterLock
	err    error // why it cannot be used
	params *weights.Collection
	rt     device.Runtime
	update updater

	settings []resume.Setting

	scheduled     bool // the device changes the learning rate
	averagesInUse bool
	skips         skips
}

func newOptimizer(params *graph.Params, rate float32, c *config, r rule) *Optimizer {
	o := &Optimizer{}
	if o.err = cmp.Or(params.Err(), blame.Caller(cmp.Or(checkRate(rate), c.check()))); o.err != nil {
		return o
	}
	collection := door.Collection(params)
	c.resolveGroups(params, collection.Prefix, r)
	if o.err = blame.Caller(c.Err); o.err != nil {
		return o
	}
	o.params, o.settings, r = collection, c.settings(), r.withGroups(c)
	o.rt, o.scheduled = o.params.Store.Runtime, c.cycle != nil
	o.mu.Weights = &o.rt.Locks().Weights
	o.update = updater{
		rt: o.rt, rule: r, programs: newPrograms(r, c), vacant: map[int]int{},
		clips: c.clip > 0, denseTables: c.denseTables, averaging: c.averaging, scalesSweep: c.scalesSweep(),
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
// The device itself skips an update whose gradient is not finite, and ErrNotFinite
// comes later, in the same step on every device: from the next Step if a value has
// been read meanwhile, such as the loss, and else from one of the next eight. For
// that alone, a loop that reads nothing waits for the device in every eighth Step.
// The Step that reports it has done its own update. After any other error, nothing
// has changed.
func (o *Optimizer) Step() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.check(); err != nil {
		return err
	}
	if o.averagesInUse {
		return blame.Caller(fmt.Errorf("%w: the averages are in use; call UseAverages(false) first", graph.ErrArgument))
	}
	if err := o.skips.catchUp(o.rt, maxUnchecked); err != nil {
		return blame.Caller(err)
	}
	store := o.params.Store
	store.AwaitRoom()
	lock := &o.rt.Locks().Weights
	lock.Lock()
	defer lock.Unlock()
	if err := errors.Join(store.Failure, blame.Caller(cmp.Or(store.Err(), o.params.CheckFilled()))); err != nil {
		return err
	}
	ticket, err := o.update.run(o.params.Params, o.skips.download[:])
	if err != nil {
		return blame.Caller(err)
	}
	o.skips.queued(ticket)
	return blame.Caller(o.skips.report())
}

// Wait waits for the device, and returns ErrNotFinite if it has skipped an update
// that no call has reported yet.
func (o *Optimizer) Wait() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.check(); err != nil {
		return err
	}
	if err := o.rt.Wait(); err != nil {
		return blame.Caller(err)
	}
	o.skips.read()
	return blame.Caller(o.skips.report())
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

// Rate returns the learning rate of the next step, before a warm-up, a decay or
// [ScaleRate] multiplies it. Under [Cyclical] it waits for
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

// Close gives the optimizer's state back to the device, whatever it returns. Like
// Wait, it reports the skipped updates that no call has. Step then fails with
// exec.ErrClosed. Closing twice is harmless.
func (o *Optimizer) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	isOpen := o.check() == nil
	o.err = fmt.Errorf("optimizer: %w", exec.ErrClosed)
	if !isOpen {
		return nil
	}
	unlock := o.params.Store.Lock()
	o.update.release(o.params.Params)
	unlock()
	switch err := o.skips.catchUp(o.rt, 1); {
	case errors.Is(err, exec.ErrClosed): // the device finished its work first
		o.skips.read()
	case err != nil:
		return blame.Caller(err)
	}
	return blame.Caller(o.skips.report())
}
