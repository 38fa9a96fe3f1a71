package main

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/shoal-ml/shoal/graph"
)

// mixing sends small requests to a server that is busy with large ones. In a step there is one
// very large request, or a long one from each of as many clients as a minibatch has examples.
var mixing = method{steps: 3, run: timeMixed}

const (
	smallWords    = 8
	largePerBatch = 48 // words of the very large request for each example of -batch: 3,072 by default
	// smallInterval is the time from one small request to the next, whether or not it is answered.
	smallInterval = 10 * time.Millisecond
)

// timeMixed gives the waits of the small requests: their latencies less that of an idle server.
// Its examples are the long sentences.
func timeMixed(t trial) (res result, err error) {
	server, small := t.serverWith(), t.sentencesOf(smallWords)
	defer server.Close()
	idle, err := small.idleLatency(server)
	if err != nil {
		return res, err
	}
	res.Figures = map[string]float64{}
	phase := func(name string, clients, words int) (perSecond float64, err error) {
		done := make(chan struct{})
		var errHeavy error
		go func() {
			defer close(done)
			perSecond, errHeavy = t.sentencesOf(words).fromEach(server, clients, t.steps)
		}()
		latencies, refused, err := small.trickle(server, done)
		for figure, share := range map[string]float64{"median": 0.5, "p99": 0.99, "max": 1} {
			res.Figures[name+"_wait_"+figure+"_ms"] = milliseconds(quantile(latencies, share) - idle)
		}
		res.Figures[name+"_small_refused"], res.Figures[name+"_words_per_s"] = float64(refused), perSecond*float64(words)
		return perSecond, cmp.Or(errHeavy, err)
	}
	if _, err := phase("large", 1, largePerBatch*t.batch); err != nil {
		return res, err
	}
	res.ExamplesPerS, err = phase("crowd", t.batch, longPerBatch*t.batch)
	return res, err
}

// insist sends the nth request until it is answered, and returns how often it was refused.
func (r request) insist(server *graph.Server, n int) (refused int, err error) {
	for ; ; refused++ {
		if _, err := r.send(server, n, 0); !errors.Is(err, graph.ErrBusy) {
			return refused, err
		}
		time.Sleep(time.Millisecond)
	}
}

// fromEach has each of some clients send requests in turn, and returns the answers a second.
func (r request) fromEach(server *graph.Server, clients, each int) (float64, error) {
	var all sync.WaitGroup
	errs, start := make([]error, clients), time.Now()
	for i := range clients {
		all.Go(func() {
			for step := 0; step < each && errs[i] == nil; step++ {
				_, errs[i] = r.insist(server, step*clients+i)
			}
		})
	}
	all.Wait()
	return float64(clients*each) / time.Since(start).Seconds(), cmp.Or(errs...)
}

// trickle sends a request at once, and then at intervals until done is closed. A latency runs from
// when the request was due, so that a stall counts against all whom it holds up.
func (r request) trickle(server *graph.Server, done <-chan struct{}) (latencies []time.Duration, refused int, err error) {
	var all sync.WaitGroup
	var mu sync.Mutex
	for n, due, more := 0, time.Now(), true; more; n, due = n+1, due.Add(smallInterval) {
		all.Go(func() {
			refusals, failure := r.insist(server, n)
			latency := time.Since(due)
			mu.Lock()
			defer mu.Unlock()
			latencies, refused, err = append(latencies, latency), refused+refusals, cmp.Or(err, failure)
		})
		select {
		case <-done:
			more = false
		case <-time.After(time.Until(due.Add(smallInterval))):
		}
	}
	all.Wait()
	return latencies, refused, err
}
