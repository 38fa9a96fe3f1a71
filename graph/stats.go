package graph

import (
	"time"

	"github.com/shoal-ml/shoal/graph/internal/merge"
)

// Stats describes what a graph has done since its last Reset.
type Stats struct {
	Nodes          int // operations recorded; a call may record several, and a step of a recurrent layer only one or two
	Flushes        int // times that pending nodes were computed
	Batches        int // of the forward pass
	ProductBatches int // those that multiply matrices
	Steps          int // given to the device, forward and backward

	// Planning is the host's time for batching and for laying out memory. It
	// does not count recording, nor the device's work.
	Planning time.Duration
}

// Stats returns the graph's statistics.
func (g *Graph) Stats() Stats {
	if g.eval == nil {
		return Stats{}
	}
	e, counts, waves := g.eval, g.eval.Planner.Counts(), merge.Tally{}
	if g.waves.merger != nil {
		waves = g.waves.merger.Tally
	}
	return Stats{
		Nodes: len(g.tape.Nodes), Flushes: e.Flushes, Batches: counts.Batches + waves.Batches,
		ProductBatches: counts.Products + waves.Products, Steps: e.Steps + waves.Steps, Planning: e.Planning + waves.Planning,
	}
}

// LowerBound returns figures that no order of batching could bring Stats.Batches
// and Stats.ProductBatches below, for what has been computed since the last Reset.
// It reads the whole graph once for each kind of batch, so keep it out of loops
// that are being timed.
func (g *Graph) LowerBound() (batches, productBatches int) {
	if g.eval == nil {
		return 0, 0
	}
	bound := g.eval.Planner.Bound()
	if g.waves.areOn {
		bound = g.boundOfWaves()
	}
	return bound.Batches, bound.Products
}
