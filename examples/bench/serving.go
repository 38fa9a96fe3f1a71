package main

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shoal-ml/shoal/graph"
)

// The methods that send each example to a graph.Server as a request of its own. There
// are as many clients as a minibatch has examples, and a step is that many requests.
var (
	serving      = method{steps: 50, run: timeClients}
	loneRequests = method{steps: 1000, run: timeLoneRequests}
	soaking      = method{steps: 1563, run: soak} // 100,000 requests of 64 clients
)

// newServer returns a server with room for all clients, and one more.
func (t trial) newServer() *graph.Server { return t.serverWith(graph.MaxRequests(t.Batch+1, 0)) }

func (t trial) serverWith(limits ...graph.Option) *graph.Server {
	return graph.NewServer(t.dev, append(limits, t.passes(), graph.Seed(t.Seed), graph.Autobatch(t.Strategy))...)
}

// examples returns the request that answers the treebank's own examples.
func (t trial) examples() request {
	return func(g *graph.Graph, n int) error {
		_, err := t.answer(g, n)
		return err
	}
}

// clients requests an example for each latency, from the first on. Each client waits
// for its reply, and then takes the next example.
func (t trial) clients(server *graph.Server, first int, latencies []time.Duration) error {
	var taken atomic.Int64
	var all sync.WaitGroup
	request, errs := t.examples(), make([]error, t.Batch)
	for client := range errs {
		all.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(latencies) && errs[client] == nil; i = int(taken.Add(1)) - 1 {
				latencies[i], errs[client] = request.send(server, first+i, 0)
			}
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}

// timeClients compares a server with the same code run in minibatches.
func timeClients(t trial) (result, error) {
	offline, err := timeMinibatches(t, newInferrer(t))
	if err != nil {
		return result{}, err
	}
	server, latencies := t.newServer(), make([]time.Duration, t.steps*t.Batch)
	defer server.Close()
	if err := t.clients(server, 0, make([]time.Duration, warmUp*t.Batch)); err != nil {
		return result{}, err
	}
	before, allocated, start := server.Stats(), allocations(), time.Now()
	err = t.clients(server, warmUp*t.Batch, latencies)
	perSecond, after := float64(len(latencies))/time.Since(start).Seconds(), server.Stats()
	return result{ExamplesPerS: perSecond, Allocs: ratio(allocations()-allocated, t.steps), Figures: map[string]float64{
		"of_offline": perSecond / offline.ExamplesPerS,
		"width":      float64(after.Reads-before.Reads) / float64(after.Flushes-before.Flushes),
		"median_ms":  milliseconds(quantile(latencies, 0.5)),
		"p99_ms":     milliseconds(quantile(latencies, 0.99)),
	}}, err
}

// idleTime lets all threads fall asleep, as they would before a lone request.
const idleTime = time.Millisecond

// timeLoneRequests runs each example twice, in a graph of its own and through an idle
// server. The delay is the difference. Here a step is one request.
func timeLoneRequests(t trial) (result, error) {
	t.Batch = 1
	alone, server, request := newInferrer(t), t.newServer(), t.examples()
	defer alone.close()
	defer server.Close()
	var latencies, delays []time.Duration
	var total time.Duration
	allocated := allocations()
	for n := range warmUp + t.steps {
		time.Sleep(idleTime)
		start := time.Now()
		alone.g.Reset()
		_, errAlone := t.answer(alone.g, n)
		direct := time.Since(start)
		time.Sleep(idleTime)
		served, err := request.send(server, n, 0)
		if err = cmp.Or(errAlone, err); err != nil {
			return result{}, err
		}
		if n >= warmUp {
			latencies, delays, total = append(latencies, served), append(delays, served-direct), total+served
		}
	}
	return result{
		ExamplesPerS: float64(t.steps) / total.Seconds(), Allocs: ratio(allocations()-allocated, warmUp+t.steps),
		Figures: map[string]float64{
			"median_ms":       milliseconds(quantile(latencies, 0.5)),
			"median_delay_us": microseconds(quantile(delays, 0.5)),
			"p99_delay_us":    microseconds(quantile(delays, 0.99)),
			"p1_delay_us":     microseconds(quantile(delays, 0.01)), // how noisy the difference is
		},
	}, nil
}

// soak reports the memory of the device and of Go's heap after the first quarter of a
// long run, and at its end. It all happens inside one more request, so that the server
// is never without one.
func soak(t trial) (res result, err error) {
	server, latencies := t.newServer(), make([]time.Duration, t.steps*t.Batch)
	defer server.Close()
	res.Figures = map[string]float64{"requests": float64(len(latencies))}
	part := func(name string, from, to int) error {
		err := t.clients(server, from, latencies[from:to])
		var host runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&host)
		res.Figures["device_mb_"+name] = megabytes(t.dev.Stats().MemoryOwned)
		res.Figures["heap_mb_"+name] = megabytes(int64(host.HeapAlloc))
		return err
	}
	allocated, start, quarter := allocations(), time.Now(), len(latencies)/4
	err = server.Do(context.Background(), func(g *graph.Graph) error {
		_, err := t.answer(g, 0)
		return cmp.Or(err, part("early", 0, quarter), part("late", quarter, len(latencies)))
	})
	res.ExamplesPerS, res.Allocs = float64(len(latencies))/time.Since(start).Seconds(), ratio(allocations()-allocated, t.steps)
	runtime.KeepAlive(latencies) // or the heap would shrink by them
	return res, err
}
