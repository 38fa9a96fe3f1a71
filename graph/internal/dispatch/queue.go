// Package dispatch decides what a server computes next, and what it refuses. It is given all
// times, and its caller holds one lock.
package dispatch

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/shoal-ml/shoal/graph/internal/merge"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Read is a request that waits for values.
type Read struct {
	*merge.Request
	Context context.Context
	// Served is told when the read is done, or has been dropped because its context is.
	Served chan struct{}

	cost float64 // of all of it
}

// Flushes of small reads, which are computed whole, take turns with flushes of a piece of each of
// some large ones. So a small read waits for one piece at most, or two where flushes overlap.
const (
	smallRead  = 5 * time.Millisecond
	smallFlush = 100 * time.Millisecond
	largeFlush = 16 * time.Millisecond
	// sharing is how many large reads advance together, which lets them batch.
	sharing = 32
	// However slow the device, these many nodes are a small read, and a flush may have these many.
	fewNodes, fewNodesOfFlush = 1 << 12, 1 << 16
)

// Queue holds the reads of a server.
type Queue struct {
	scale        merge.Scale
	limit        tape.Work // of a flush
	small, large lane
	usual        float64 // the cost of recent small reads
	overlap      overlap

	underWay []*Flush
	latest   *lane // of the latest flush, or nil
}

// Flush is the pieces of some reads, from Start until Finish. Its memory can be used again.
type Flush struct {
	Requests []*merge.Request

	reads []*Read
	lane  *lane
	work  tape.Work
}

// Times is how long the host took over a flush, and how long it then waited for the device.
type Times struct{ Host, Wait time.Duration }

// NewQueue returns an empty one.
func NewQueue(scale merge.Scale, limit tape.Work) Queue {
	limit.Elements = min(limit.Elements, scale.Wave)
	return Queue{scale: scale, limit: limit, small: lane{speed: scale.Speed}, large: lane{speed: scale.Speed}, overlap: overlap{flushers: scale.Flushes}}
}

// Len returns the number of reads that wait, besides those of the flushes under way.
func (q *Queue) Len() int { return len(q.small.reads) + len(q.large.reads) }

// HasBacklog reports whether there will be work after the flushes under way.
func (q *Queue) HasBacklog() bool { return q.Len() > 0 || q.large.underWay > 0 }

// IsReady reports whether Start would have anything to do.
func (q *Queue) IsReady() bool { return q.nextLane() != nil }

// HasShare reports whether so much waits that a flush need wait for no more.
func (q *Queue) HasShare() bool { return float64(q.small.nodes) >= q.overlap.share() }

// nextLane returns that of the next flush, or nil if there is to be none yet. Large reads have one
// flush at a time. Small ones wait for a flush of others, unless they are enough to overlap it.
func (q *Queue) nextLane() *lane {
	small := len(q.small.reads) > 0 && (q.small.underWay == 0 || q.HasShare())
	large := len(q.large.reads) > 0 && q.large.underWay == 0
	switch {
	case len(q.underWay) == q.scale.Flushes || !small && !large:
		return nil
	case !large || small && q.latest != &q.small:
		return &q.small
	default:
		return &q.large
	}
}

// laneOf returns the one for a read of some cost.
func (q *Queue) laneOf(cost float64) *lane {
	if cost <= max(q.small.costOf(smallRead), q.scale.Cost(tape.Work{Nodes: fewNodes})) {
		return &q.small
	}
	return &q.large
}

// Add queues a read that has begun.
func (q *Queue) Add(r *Read) {
	r.cost = q.scale.Cost(r.Left)
	l := q.laneOf(r.cost)
	l.insert(len(l.reads), r)
	if l == &q.small {
		q.usual += (r.cost - q.usual) / 8
	}
}

// Remove takes a read out, and reports false if it is in a flush or has been served.
func (q *Queue) Remove(r *Read) bool {
	for _, l := range [...]*lane{&q.small, &q.large} {
		if at := slices.Index(l.reads, r); at >= 0 {
			l.remove(at, at+1)
			return true
		}
	}
	return false
}

// Start cuts the pieces of the next flush, and reports whether there is one. Finish must then follow.
func (q *Queue) Start(f *Flush) bool {
	q.small.dropDone()
	q.large.dropDone()
	switch f.lane = q.nextLane(); f.lane {
	case nil:
		return false
	case &q.small:
		q.cutSmall(f)
	default:
		q.cutLarge(f)
	}
	f.lane.remove(0, len(f.reads))
	f.lane.underWay++
	q.underWay, q.latest = append(q.underWay, f), f.lane
	return true
}

// serveIfDone lets go of a read that needs no more work, or that nobody waits for.
func serveIfDone(r *Read) bool {
	isDone := r.IsDone() || r.Context.Err() != nil
	if isDone {
		r.Served <- struct{}{}
	}
	return isDone
}

func (q *Queue) cutSmall(f *Flush) {
	budget := max(q.small.costOf(smallFlush), q.scale.Cost(tape.Work{Nodes: fewNodesOfFlush}))
	most := q.overlap.most(q.small.nodes, q.scale.Flushes-len(q.underWay)-1)
	var total tape.Work
	for i, r := range q.small.reads {
		if total = total.Plus(r.Left); i > 0 && (total.Exceeds(q.limit) || q.scale.Cost(total) > budget || total.Nodes-r.Left.Nodes/2 > most) {
			return
		}
		f.add(r, r.Cut(func(w tape.Work) bool { return !w.Exceeds(q.limit) }))
	}
}

func (q *Queue) cutLarge(f *Flush) {
	budget := max(q.large.costOf(largeFlush), q.scale.Cost(tape.Work{Nodes: fewNodes / 8}))
	reads := q.large.reads[:min(len(q.large.reads), sharing)]
	for i, r := range reads {
		cost := q.scale.Cost(f.work)
		if i > 0 && (f.work.Exceeds(q.limit) || cost >= budget) {
			return
		}
		share := (budget - cost) / float64(len(reads)-i)
		if !r.HasBegun() { // it may be far slower than those that the speed was measured on
			share = min(share, budget/4)
		}
		f.add(r, r.Cut(func(w tape.Work) bool { return q.scale.Cost(w) <= share && !f.work.Plus(w).Exceeds(q.limit) }))
	}
}

func (f *Flush) add(r *Read, piece tape.Work) {
	f.reads, f.Requests, f.work = append(f.reads, r), append(f.Requests, r.Request), f.work.Plus(piece)
}

// Finish ends a flush, and returns how many reads it has served.
func (q *Queue) Finish(f *Flush, t Times) (served int) {
	l := f.lane
	if !slices.ContainsFunc(f.reads, func(r *Read) bool { return r.Err != nil }) {
		l.measure(q.scale.Cost(f.work), (t.Host+t.Wait)/time.Duration(l.underWay))
		if l == &q.small {
			q.overlap.measure(f.work.Nodes, t)
		}
	}
	unfinished, at := slices.DeleteFunc(f.reads, serveIfDone), 0
	if l == &q.large { // behind those that had no room in this flush
		at = min(len(l.reads), sharing-len(f.reads))
	}
	l.insert(at, unfinished...)
	l.underWay--
	q.underWay = slices.DeleteFunc(q.underWay, func(other *Flush) bool { return other == f })
	served = len(f.reads) - len(unfinished)
	clear(f.reads) // or they would keep alive the graphs that the server lets go of
	clear(f.Requests)
	*f = Flush{Requests: f.Requests[:0], reads: f.reads[:0]}
	return served
}

// Forecast returns how long a read that has begun would wait for others, and how long it would
// take itself. Both are 0 until the speed is known, and if no deadline needs them.
func (q *Queue) Forecast(r *Read, left time.Duration) (others, own time.Duration) {
	return q.forecast(q.scale.Cost(r.Left), left)
}

// ForecastNext is Forecast for a request that has yet to begin, and is like the small reads that
// are under way. If there are none, it knows nothing.
func (q *Queue) ForecastNext(left time.Duration) (others, own time.Duration) {
	if len(q.small.reads) == 0 && q.small.underWay == 0 {
		return 0, 0
	}
	return q.forecast(q.usual, left)
}

func (q *Queue) forecast(cost float64, left time.Duration) (others, own time.Duration) {
	l, ahead := q.laneOf(cost), 0.0
	if !l.isKnown || left == Forever {
		return 0, 0
	}
	// Others count in full, since newcomers take their places. But large reads advance together,
	// so none delays another by more than that one's own cost.
	most := math.Inf(1)
	if l == &q.large {
		most = cost
	}
	count := func(reads []*Read) {
		for _, other := range reads {
			ahead += min(other.cost, most)
		}
	}
	count(l.reads)
	for _, f := range q.underWay {
		if f.lane == l {
			count(f.reads)
		} else {
			others += f.lane.timeOf(q.scale.Cost(f.work))
		}
	}
	return others + l.timeOf(ahead), l.timeOf(cost)
}
