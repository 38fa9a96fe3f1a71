package dispatch

import (
	"slices"
	"testing"
	"time"
)

// onCard returns a rig of three flushers, whose flushes have waited so long for the card.
func onCard(t *testing.T, wait time.Duration) *rig {
	r := newRig(t, 3)
	for range 8 {
		var f Flush
		r.add(time.Millisecond)
		r.Start(&f)
		r.merger.Flush(f.Requests)
		r.Finish(&f, Times{time.Millisecond, wait})
	}
	return r
}

// startAll adds reads that take 100 µs to plan, and returns the widths of the flushes that can start.
func (r *rig) startAll(reads int) (widths []int) {
	for range reads {
		r.add(100 * time.Microsecond)
	}
	for r.IsReady() {
		f := new(Flush)
		r.Start(f)
		widths = append(widths, len(f.Requests))
	}
	return widths
}

func TestFlushesOverlapWherePlanningTakesLongerThanTheCard(t *testing.T) {
	for _, c := range []struct {
		wait  time.Duration
		reads int
		want  []int
	}{
		{time.Millisecond, 19, []int{19}},
		{time.Millisecond, 24, []int{12, 12}},
		{time.Millisecond, 90, []int{30, 30, 30}},
		{10 * time.Millisecond, 90, []int{90}},
		{0, 4, []int{4}}, // too little to wake a thread for
	} {
		if got := onCard(t, c.wait).startAll(c.reads); !slices.Equal(got, c.want) {
			t.Errorf("with waits of %v, %d reads make the flushes %v, want %v", c.wait, c.reads, got, c.want)
		}
	}
}

func TestFewReadsWaitForTheFlushUnderWay(t *testing.T) {
	r := onCard(t, time.Millisecond)
	for i, c := range []struct {
		reads int
		want  []int
	}{{1, []int{1}}, {8, nil}, {3, []int{11}}, {11, []int{11}}, {50, nil}} {
		if got := r.startAll(c.reads); !slices.Equal(got, c.want) {
			t.Errorf("arrival %d starts the flushes %v, want %v", i, got, c.want)
		}
	}
}

func TestLargeReadsHaveOneFlushAtATime(t *testing.T) {
	r := onCard(t, time.Millisecond)
	for range 2 * sharing {
		r.add(20 * time.Millisecond)
	}
	if large, small := r.startAll(0), r.startAll(1); len(large) != 1 || !slices.Equal(small, []int{1}) {
		t.Errorf("large reads start the flushes %v, and a small one then %v", large, small)
	}
}

func TestTinyReadsShareAFlushOnASlowHost(t *testing.T) {
	const nodes = 5
	o := overlap{flushers: 3}
	o.measure(nodes, Times{Host: time.Millisecond})
	if most := o.most(4*nodes, 2); most != 4*nodes || o.share() <= nodes {
		t.Errorf("a flush takes %d nodes of %d, and a share is %g", most, 4*nodes, o.share())
	}
}
