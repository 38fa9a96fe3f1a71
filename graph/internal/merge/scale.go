package merge

import (
	"cmp"
	"runtime"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Scale is what work means to a kind of device.
type Scale struct {
	// Wave is the elements of one plan, as if none were fused away or reused. A graph keeps
	// all its values while they have at most half as many.
	Wave int64
	// The multiply-adds that take as long as an element does, and as the planning of a node.
	Element, Node int64
	// Speed is a low guess at the multiply-adds of a second.
	Speed float64
	// Plans is how many run side by side.
	Plans int
	// Flushes is how many of a server may be under way, so that cores plan some while a card runs others.
	Flushes int
}

// mostFlushes keep a card busy: more would only be narrower.
const mostFlushes = 4

// ScaleOf returns that of a device.
func ScaleOf(rt device.Runtime, cfg planning.Config) Scale {
	s := Scale{Wave: 1 << 26, Element: 16, Node: 1 << 13, Speed: 1e10, Plans: runtime.GOMAXPROCS(0), Flushes: 1}
	if info := rt.Info(); info.Card != "" {
		s = Scale{Wave: 1 << 30, Element: 64, Node: 1 << 21, Speed: 5e12, Plans: 1, Flushes: min(info.Threads, mostFlushes)}
	}
	s.Wave = cmp.Or(cfg.Wave, s.Wave)
	return s
}

// Cost returns the multiply-adds that take as long as some work.
func (s Scale) Cost(w tape.Work) float64 {
	return float64(w.Arithmetic + s.Element*w.Elements + s.Node*w.Nodes)
}

// IsBetterAlone reports whether some work, on a tape of so many nodes, has too little arithmetic
// for wider batches to repay its copying, which only one core would do.
func (s Scale) IsBetterAlone(w tape.Work, nodes int) bool {
	const fewest, most = 128, 1 << 13 // below, a plan's fixed cost is worth sharing; above, it needs pieces
	arithmetic := s.Cost(w) - s.Cost(tape.Work{Nodes: w.Nodes})
	return s.Plans > 1 && nodes >= fewest && nodes <= most && w.Elements <= s.Wave/64 &&
		arithmetic <= s.Cost(tape.Work{Nodes: int64(min(s.Plans*nodes, 4*most))})
}
