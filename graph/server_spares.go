package graph

import (
	"slices"
	"time"
)

// spares is the graphs of requests that have ended. The latest is used first, so that those
// which only a burst has needed lie idle.
type spares struct {
	graphs  []*Graph
	idle    int // the first so many have not been taken since the last trim
	trimmed time.Time
}

// maxSpareBytes is the most that a graph may have room for. Without it, a rare large request
// would in time leave its buffers in every one.
const maxSpareBytes = 1 << 20

// take returns nil if there is none.
func (s *spares) take() (g *Graph) {
	if last := len(s.graphs) - 1; last >= 0 {
		g, s.graphs[last] = s.graphs[last], nil
		s.graphs, s.idle = s.graphs[:last], min(s.idle, last)
	}
	return g
}

func (s *spares) put(g *Graph) {
	if capacityOf(g) <= maxSpareBytes {
		s.graphs = append(s.graphs, g)
	} else {
		g.rt.Dropped(capacityOf(g))
	}
}

// trim drops the idle ones, and reports whether any is left.
func (s *spares) trim(now time.Time) bool {
	if now.Sub(s.trimmed) < trimEvery { // by another flusher
		return len(s.graphs) > 0
	}
	s.trimmed = now
	for _, g := range s.graphs[:s.idle] {
		g.rt.Dropped(capacityOf(g))
	}
	s.graphs = slices.Delete(s.graphs, 0, s.idle)
	s.idle = len(s.graphs)
	return s.idle > 0
}

func capacityOf(g *Graph) int64 { return int64(g.tape.Capacity() + g.request.Capacity()) }
