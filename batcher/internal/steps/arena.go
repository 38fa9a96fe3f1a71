// Package steps collects the rows of steps that have no one batch behind them, and writes
// those into a plan.
package steps

import "github.com/shoal-ml/shoal/internal/plan"

// Arena is a buffer that grows while others are made, or 0 before there is one.
// One step must write all of it.
type Arena plan.Addr

// Grow adds some floats to an arena, and returns their address.
func (a *Arena) Grow(p *plan.Plan, floats int, kept bool) plan.Addr {
	if *a == 0 {
		*a = Arena(p.NewBuffer(0, kept))
	}
	buffer := &p.Buffers[plan.Addr(*a).Buffer()]
	buffer.Floats += floats
	return plan.Addr(*a).Plus(buffer.Floats - floats)
}
