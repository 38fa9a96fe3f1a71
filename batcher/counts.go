package batcher

import (
	"github.com/shoal-ml/shoal/batcher/internal/schedule"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

func (p *planner) Counts() planning.Counts { return p.counts }

func (p *planner) Bound() (bound planning.Counts) {
	p.dropLookahead()
	g := &p.cells.Graph
	for signature, batches := range schedule.Bounds(g, schedule.Units(g)) {
		count(&bound, g.Signatures[signature], batches)
	}
	return bound
}

// count adds batches of an op. Inputs take no step.
func count(c *planning.Counts, op tape.Op, batches int) {
	if op != tape.Input && op != tape.Extern {
		c.Batches += batches
	}
	if op == tape.Product || op == tape.MatMul {
		c.Products += batches
	}
}
