package dispatch

import (
	"math"
	"time"
)

// overlap decides when the host had better plan one flush while a card runs another. A card takes
// about as long over a narrow flush as over a wide one. So a flush beside others must have a share of
// nodes that takes as long to plan as flushes have lately waited for the card. If the card falls
// behind, the waits grow, and so do the flushes.
type overlap struct {
	flushers int
	// Recent means, in seconds.
	perNode, wait float64
}

const (
	// leastShare repays the waking of a thread.
	leastShare = 250 * time.Microsecond
	// leastNodes bounds it too, since a flush of fewer takes a time that does not depend on them.
	leastNodes = 64
)

// share returns that number of nodes, which is infinite where flushes do not overlap.
func (o *overlap) share() float64 {
	if o.flushers == 1 || o.perNode == 0 {
		return math.Inf(1)
	}
	return max(max(o.wait, leastShare.Seconds())/o.perNode, leastNodes)
}

// most returns how many of some waiting nodes a flush is to take, if it leaves some flushers idle.
func (o *overlap) most(nodes int64, idle int) int64 {
	flushes := min(int64(float64(nodes)/o.share()), int64(idle+1))
	return nodes / max(flushes, 1)
}

func (o *overlap) measure(nodes int64, t Times) {
	if nodes > 0 {
		follow(&o.perNode, t.Host.Seconds()/float64(nodes))
		follow(&o.wait, t.Wait.Seconds())
	}
}

// follow moves a mean towards a value. One stall cannot take it far.
func follow(mean *float64, value float64) {
	if *mean == 0 {
		*mean = value
	}
	*mean += (min(value, 4**mean) - *mean) / 4
}
