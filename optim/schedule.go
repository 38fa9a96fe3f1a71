package optim

import (
	"fmt"
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
)

// Warmup lets the learning rate rise in a straight line from 0: step t takes (t − 1)/steps of
// it, until that is all of it. Like [LinearDecay] and [CosineDecay], it has the values of the
// schedules of Python's transformers, and leaves [Optimizer.Rate] at the peak.
func Warmup(steps int) Option {
	return func(c *config) { c.schedule.warmup = c.count("warm-up", steps, 0) }
}

// LinearDecay lets the learning rate fall in a straight line from the end of any [Warmup],
// to reach 0 after a total of steps that includes it. Later steps take a rate of 0.
func LinearDecay(total int) Option { return decay(linear, total) }

// CosineDecay is [LinearDecay] along half a period of a cosine (Loshchilov and Hutter, 2017).
func CosineDecay(total int) Option { return decay(cosine, total) }

// The curves of a decay, as checkpoints name them.
const (
	linear = "linear"
	cosine = "cosine"
)

func decay(curve string, total int) Option {
	return func(c *config) {
		c.Require(c.schedule.curve == "" || c.schedule.curve == curve, "there can be a linear or a cosine decay, but not both")
		c.schedule.curve, c.schedule.total = curve, c.count("decay's total", total, 1)
	}
}

// maxCount is where a float32 stops counting.
const maxCount = 1 << 24

func (c *config) count(name string, steps, least int) int {
	c.Require(steps >= least && steps <= maxCount, "the %s is %d steps, and must be from %d to %d", name, steps, least, maxCount)
	return steps
}

// schedule is a warm-up and a decay. Its zero value has neither.
type schedule struct {
	warmup, total int
	curve         string // empty with no decay
}

func (s schedule) String() string {
	switch {
	case s.curve != "":
		return fmt.Sprintf("warm-up %d, %s to %d", s.warmup, s.curve, s.total)
	case s.warmup > 0:
		return fmt.Sprint("warm-up ", s.warmup)
	}
	return none
}

// apply returns the part of the rate that this step takes. The device counts the steps, as
// it alone knows which are skipped.
func (s schedule) apply(c *control, rate term) term {
	if s == (schedule{}) {
		return rate
	}
	done := c.variable("steps", 0)
	done.set(done.shift(1))
	k := func(n int) term { return rate.constant(float32(n)) }
	part := k(1)
	if s.curve != "" {
		part = k(s.total).sub(done.term).max(k(0)).div(k(s.total - s.warmup))
	}
	if s.curve == cosine {
		part = part.scale(math.Pi/2).unary(elem.Sin, 0).square() // unlike (1 + cos)/2, it stays accurate near 0
	}
	if s.warmup > 0 {
		part = k(s.warmup).exceeds(done.term).choose(done.div(k(s.warmup)), part)
	}
	return rate.mul(part)
}
