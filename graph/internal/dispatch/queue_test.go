package dispatch

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph/internal/merge"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// rig runs a queue on a device on which each node is said to take a microsecond.
type rig struct {
	Queue
	t      *testing.T
	rt     device.Runtime
	merger *merge.Merger
	now    time.Duration
}

func newRig(t *testing.T, flushes int) *rig {
	dev := exec.NewCPU(exec.Threads(1))
	t.Cleanup(func() { dev.Close() })
	rt, scale := door.Runtime(dev), merge.Scale{Wave: 1 << 30, Node: 1, Speed: 1e6, Flushes: flushes}
	return &rig{Queue: NewQueue(scale, tape.Work{Nodes: 1 << 30, Elements: 1 << 30}), t: t, rt: rt, merger: merge.New(rt, batcher.Auto, planning.Config{})}
}

// read begins one of a chain that takes some time.
func (r *rig) read(ctx context.Context, takes time.Duration) *Read {
	t := &tape.Tape{Data: []float32{1}}
	last := t.Add(tape.Input, 0, 0, 1, tape.NoArg, tape.NoArg)
	for range takes/time.Microsecond - 1 {
		last = t.Add(tape.Elem, uint8(elem.Neg), 0, 1, last, tape.NoArg)
	}
	read := &Read{merge.NewRequest(t, nil, r.rt, nil), ctx, make(chan struct{}, 1), 0}
	read.Begin([]int32{last}, make([]float32, 1))
	return read
}

func (r *rig) add(takes time.Duration) *Read {
	read := r.read(r.t.Context(), takes)
	r.Add(read)
	return read
}

// flush returns how many reads had a part in it.
func (r *rig) flush() int {
	var f Flush
	if !r.Start(&f) {
		return 0
	}
	took, width := time.Duration(f.work.Nodes)*time.Microsecond, len(f.Requests)
	r.merger.Flush(f.Requests)
	r.Finish(&f, Times{Host: took})
	r.now += took
	return width
}

// until returns the time at which a read is served.
func (r *rig) until(read *Read) time.Duration {
	for len(read.Served) == 0 {
		if r.flush() == 0 {
			r.t.Fatal("the read is lost")
		}
	}
	return r.now
}

func TestSmallReadsPassALargeOne(t *testing.T) {
	r := newRig(t, 1)
	large := r.add(200 * time.Millisecond)
	for range 4 {
		start := r.now
		r.flush()
		if took := r.until(r.add(2*time.Millisecond)) - start; took > largeFlush+2*time.Millisecond {
			t.Errorf("a piece and a small read take %v", took)
		}
	}
	if end := r.until(large); end != 208*time.Millisecond || large.Err != nil {
		t.Errorf("all ends after %v, with %v", end, large.Err)
	}
}

func TestSmallReadsDoNotStarveALargeOne(t *testing.T) {
	r := newRig(t, 1)
	large := r.add(60 * time.Millisecond)
	for flushes := 0; len(large.Served) == 0; flushes++ {
		r.add(time.Millisecond)
		if r.flush() == 0 || flushes > 10 {
			t.Fatalf("it has %+v left", large.Left)
		}
	}
}

func TestLargeReadsAdvanceTogether(t *testing.T) {
	r := newRig(t, 1)
	r.add(300 * time.Millisecond)
	medium := r.add(20 * time.Millisecond)
	if width, end := r.flush(), r.until(medium); width != 2 || end > 3*largeFlush {
		t.Errorf("a flush has %d reads, and the smaller ends after %v", width, end)
	}
}

func TestNoWorkIsDoneForAReadThatHasGone(t *testing.T) {
	r := newRig(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	begun, waiting := r.read(ctx, 100*time.Millisecond), r.read(ctx, time.Millisecond)
	r.Add(begun)
	r.flush()
	r.Add(waiting)
	cancel()
	if r.flush() != 0 || len(begun.Served)+len(waiting.Served) != 2 || r.Len() != 0 {
		t.Errorf("the reads have %+v and %+v left", begun.Left, waiting.Left)
	}
}

func TestTheNextRequestIsForeseenOnlyWhileSmallReadsAreUnderWay(t *testing.T) {
	r := newRig(t, 1)
	want := func(when string, others, own time.Duration) {
		t.Helper()
		if a, b := r.ForecastNext(time.Second); a.Round(time.Millisecond) != others || b.Round(time.Millisecond) != own {
			t.Errorf("%s: got %v and %v, want %v and %v", when, a, b, others, own)
		}
	}
	for range 30 {
		r.until(r.add(2 * time.Millisecond))
	}
	want("idle", 0, 0)
	r.add(2 * time.Millisecond)
	want("behind a read that waits", 2*time.Millisecond, 2*time.Millisecond)
	r.Start(new(Flush))
	want("behind one in a flush", 2*time.Millisecond, 2*time.Millisecond)
}

func TestForecast(t *testing.T) {
	r := newRig(t, 1)
	forecast := func(takes time.Duration) []time.Duration {
		others, own := r.Forecast(r.read(t.Context(), takes), time.Second)
		return []time.Duration{others.Round(time.Millisecond), own.Round(time.Millisecond)}
	}
	if got := forecast(time.Millisecond); slices.Max(got) != 0 {
		t.Errorf("before any flush, it is %v", got)
	}
	r.until(r.add(2 * time.Millisecond))
	r.until(r.add(30 * time.Millisecond))
	for _, ms := range []time.Duration{3, 4, 10, 100} {
		r.add(ms * time.Millisecond)
	}
	for ms, others := range map[time.Duration]time.Duration{2: 3 + 4, 40: 10 + 40} {
		if got, want := forecast(ms*time.Millisecond), []time.Duration{others * time.Millisecond, ms * time.Millisecond}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestTheSpeedFollowsTheDevice(t *testing.T) {
	l := lane{speed: 1e6}
	for range 12 {
		l.measure(1e6, 100*time.Millisecond)
	}
	if l.speed < 0.99e7 || l.speed > 1e7 || !l.isKnown {
		t.Errorf("got %+v, want a speed of 1e7", l)
	}
	l.measure(1e6, time.Minute)
	if l.speed < 3e6 || l.speed > 5e6 {
		t.Errorf("after a stall the speed is %g", l.speed)
	}
}
