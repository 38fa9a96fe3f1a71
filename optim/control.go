package optim

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
)

// A control block is a few floats on the device. It holds the numbers that outlast a
// step, and through it a step's decisions reach the update without passing through
// the host. There is one that all parameters share, which begins with these slots.
// What depends on the count of steps is in a block for each parameter.
const (
	slotSkipped = iota // updates skipped so far
	slotRate           // the learning rate of the next step
	slotFinite         // 1 if this step's gradient is finite, else 0
)

const skippedName = "skipped"

// control builds a program that runs on a block once a step, and lays out the block.
// The block is the program's first input, and its output.
type control struct {
	b      elem.Builder
	slots  []slot
	finite term
	// touched is not 0 if the parameter of the block has a gradient in this step.
	touched term
	factors [quantities]factors // for the block of a parameter
}

// slot is a float of a control block. Only those with a name outlast a step.
type slot struct {
	name    string
	start   float32
	startAt map[int]float32 // overrides start for the parameters at some positions
}

// variable is a slot that outlasts a step. As a term, it is its value before the step.
type variable struct {
	term
	c    *control
	slot int
}

// input reads a float of one of the program's inputs.
func (c *control) input(operand, at int) term { return term{&c.b, c.b.Load(operand, at)} }

// begin lays out the first slots of the shared block, and returns the rate.
func (c *control) begin(finite term) variable {
	c.finite = finite
	skipped := c.variable(skippedName, 0)
	c.b.Store(0, slotSkipped, finite.choose(skipped.term, skipped.shift(1)).v)
	rate := c.variable("rate", 0)
	c.publish(finite)
	return rate
}

func (c *control) variable(name string, start float32) variable {
	c.slots = append(c.slots, slot{name: name, start: start})
	at := len(c.slots) - 1
	return variable{c.input(0, at), c, at}
}

// set gives a variable its next value, unless the step is skipped, and returns that value.
func (v variable) set(next term) term {
	v.b.Store(0, v.slot, v.c.finite.choose(next, v.term).v)
	return next
}

// publish returns a new slot, in which the step's other programs find a value.
func (c *control) publish(x term) int {
	c.slots = append(c.slots, slot{})
	c.b.Store(0, len(c.slots)-1, x.v)
	return len(c.slots) - 1
}

// layout is a finished control. It has no slots if nothing needs the block.
type layout struct {
	slots   []slot
	program *elem.Program
}

func (c *control) layout() layout { return layout{c.slots, c.b.Program()} }

// reads reports whether the program uses an input. A step must leave out one that it does not.
func (l layout) reads(input int) bool {
	return slices.ContainsFunc(l.program.Loads, func(a elem.Access) bool { return a.Operand == input })
}

// start returns the block of a position, or of resume.Shared, as it is before the first step.
func (l layout) start(position int) []float32 {
	block := make([]float32, len(l.slots))
	for i, s := range l.slots {
		block[i] = s.start
		if own, ok := s.startAt[position]; ok {
			block[i] = own
		}
	}
	return block
}

// cycle is the schedule of Cyclical.
type cycle struct{ low, high, halfPeriod, gamma float32 }

// maxHalfPeriod lets a float32 count the steps of a whole period.
const maxHalfPeriod = 1 << 23

// follow makes the learning rate follow a cycle. It counts steps within the period,
// not from the start, so that the count stays exact however long training lasts.
func (c *control) follow(rate variable, y *cycle) {
	position, height := c.variable("position", 0), c.variable("height", y.high-y.low)
	period := position.constant(2 * y.halfPeriod)
	climb := position.min(period.sub(position.term)).div(position.constant(y.halfPeriod))
	rate.set(height.mul(climb).shift(y.low))

	next := position.shift(float32(math.Mod(1, 2*float64(y.halfPeriod))))
	position.set(period.exceeds(next).choose(next, next.sub(period)))
	height.set(height.scale(y.gamma))
}
