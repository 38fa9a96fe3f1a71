package main

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-ml/shoal/graph"
)

// A request is the work for the nth example.
type request func(g *graph.Graph, n int) error

// send returns the latency of the nth request. A deadline of 0 is none.
func (r request) send(server *graph.Server, n int, deadline time.Duration) (time.Duration, error) {
	ctx, start := context.Background(), time.Now()
	if deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, deadline)
		defer cancel()
	}
	err := server.Do(ctx, func(g *graph.Graph) error { return r(g, n) })
	return time.Since(start), err
}

// idleLatency returns the median latency of requests that have a server to themselves.
func (r request) idleLatency(server *graph.Server) (time.Duration, error) {
	const samples = 15
	latencies := make([]time.Duration, warmUp+samples)
	for n := range latencies {
		var err error
		if latencies[n], err = r.send(server, n, 0); err != nil {
			return 0, err
		}
	}
	return max(quantile(latencies[warmUp:], 0.5), time.Microsecond), nil // some clocks are coarse
}

// crowd is clients who each wait for a reply and then send again: the next example if the
// reply was an answer in time, and else the same.
type crowd struct {
	server   *graph.Server
	request  request
	deadline time.Duration
	patient  bool // they keep the deadline to themselves, and wait for late answers
}

// tally counts replies.
type tally struct {
	timely, late, refused int
	elapsed               time.Duration
}

func (t tally) perSecond(n int) float64 { return float64(n) / t.elapsed.Seconds() }

// run has some clients send, each at least once, until a time has passed. It counts the
// replies that come after a part of that time, and the time from then to the last answer.
func (c crowd) run(clients int, uncounted, duration time.Duration) (total tally, err error) {
	var taken atomic.Int64
	var all sync.WaitGroup
	tallies, errs, told, start := make([]tally, clients), make([]error, clients), c.deadline, time.Now()
	if c.patient {
		told = 0
	}
	for i := range clients {
		all.Go(func() {
			n := taken.Add(1)
			for more := true; more; more = time.Since(start) < duration {
				latency, err := c.request.send(c.server, int(n), told)
				var count *int
				switch own := &tallies[i]; {
				case errors.Is(err, graph.ErrBusy):
					count = &own.refused
				case err != nil && !errors.Is(err, context.DeadlineExceeded):
					errs[i] = err
					return
				case err != nil || latency > c.deadline:
					count = &own.late
				default:
					count = &own.timely
				}
				if time.Since(start) >= uncounted {
					*count++
				}
				if err == nil {
					tallies[i].elapsed = time.Since(start) - uncounted
				}
				if err == nil && (c.patient || latency <= c.deadline) {
					n = taken.Add(1)
				}
				runtime.Gosched() // as a client's round trip would
			}
		})
	}
	all.Wait()
	total.elapsed = duration - uncounted
	for _, t := range tallies {
		total.elapsed = max(total.elapsed, t.elapsed)
		total.timely, total.late, total.refused = total.timely+t.timely, total.late+t.late, total.refused+t.refused
	}
	return total, cmp.Or(errs...)
}
