package dispatch

import (
	"slices"
	"time"
)

// lane is reads of one sort, in the order of their turns.
type lane struct {
	reads    []*Read
	nodes    int64   // that they have left
	underWay int     // its flushes
	speed    float64 // cost a second
	isKnown  bool    // that has been measured
}

func (l *lane) insert(at int, reads ...*Read) {
	for _, r := range reads {
		l.nodes += r.Left.Nodes
	}
	l.reads = slices.Insert(l.reads, at, reads...)
}

func (l *lane) remove(from, to int) {
	for _, r := range l.reads[from:to] {
		l.nodes -= r.Left.Nodes
	}
	l.reads = slices.Delete(l.reads, from, to)
}

// dropDone serves the reads that need no flush.
func (l *lane) dropDone() {
	l.reads = slices.DeleteFunc(l.reads, func(r *Read) bool {
		nodes := r.Left.Nodes // once served, it is its request's again
		isDone := serveIfDone(r)
		if isDone {
			l.nodes -= nodes
		}
		return isDone
	})
}

func (l *lane) costOf(d time.Duration) float64 { return l.speed * d.Seconds() }

func (l *lane) timeOf(cost float64) time.Duration {
	return time.Duration(cost / l.speed * float64(time.Second))
}

// measure moves the speed towards that of a flush. One stall cannot take it far.
func (l *lane) measure(cost float64, took time.Duration) {
	const mostlyOverhead = time.Millisecond
	expected := cost / l.speed
	if cost == 0 || took < mostlyOverhead && took.Seconds() > expected {
		return
	}
	slower := min(took.Seconds()/expected, 4)
	l.speed /= (1 + slower) / 2
	l.isKnown = l.isKnown || slower > 2.0/3 && slower < 1.5
}
