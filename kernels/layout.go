package kernels

import (
	"math"

	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// cursor walks through the elements of an operand, a piece of a run at a time.
type cursor struct {
	first            plan.Addr // of the current run
	at               int       // within it
	run, step, pitch int
}

// newCursor starts at element i.
func newCursor(base plan.Addr, l plan.Layout, i int) (c cursor) {
	c.run, c.step, c.pitch = l.Parts()
	if c.run == 1 { // one long run serves better
		c.run, c.step = math.MaxInt, c.pitch
	}
	c.first, c.at = base.Plus(i/c.run*c.pitch), i%c.run
	return c
}

// next passes over at most n elements of one run, and returns the first and their number.
func (c *cursor) next(n int) (plan.Addr, int) {
	addr, n := c.first.Plus(c.at*c.step), min(n, c.run-c.at)
	if c.at += n; c.at == c.run {
		c.first, c.at = c.first.Plus(c.pitch), 0
	}
	return addr, n
}

// read returns the address of the next n elements: their own if they are contiguous, and
// else that of a copy in a tile.
func (t *task) read(c cursor, n int, tile plan.Addr) plan.Addr {
	if c.step == 1 && n <= c.run-c.at {
		return c.first.Plus(c.at)
	}
	t.readInto(c, n, tile)
	return tile
}

func (t *task) readInto(c cursor, n int, to plan.Addr) {
	if whole := n / c.run; c.step > 1 && c.pitch == 1 && whole >= simd.TransposeRows+1 {
		head := (c.run - c.at) % c.run
		t.readInto(c, head, to)
		if head > 0 {
			c.next(head)
		}
		whole = (n - head) / c.run
		t.transpose(to.Plus(head), c.run, c.first, c.step, c.run, whole)
		done := head + whole*c.run
		c.first, to, n = c.first.Plus(whole), to.Plus(done), n-done
	}
	for n > 0 {
		from, count := c.next(n)
		switch {
		case c.step == 1:
			move(to, from, count)
		case c.step == 0 && count > lineFloats:
			t.fill(to, count, *hostmem.At(from))
		default:
			copyStrided(to, 1, from, c.step, count)
		}
		to, n = to.Plus(count), n-count
	}
}

// write stores a tile as the next n elements.
func (c cursor) write(from plan.Addr, n int) {
	for n > 0 {
		to, count := c.next(n)
		if c.step == 1 {
			move(to, from, count)
		} else {
			copyStrided(to, c.step, from, 1, count)
		}
		from, n = from.Plus(count), n-count
	}
}
