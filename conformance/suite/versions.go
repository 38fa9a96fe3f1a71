package suite

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/optim"
)

// newVersions replaces a model while a server uses it.
func newVersions(t *testing.T, open Opener) {
	t.Run("under load", func(t *testing.T) { versionsUnderLoad(t, open(t)) })
	t.Run("closed under requests", func(t *testing.T) { closedUnderRequests(t, open(t)) })
	t.Run("closed to make room", func(t *testing.T) { closedToMakeRoom(t, open(t, exec.MemoryLimit(6<<20))) })
	t.Run("an optimizer is closed", func(t *testing.T) { optimizerClosedUnderRequest(t, open(t)) })
}

// numbered is a model whose weights are all the number of its version.
type numbered struct {
	params              *graph.Params
	matrix, table, bias *graph.Param
}

func newNumbered(dev *exec.Device, version float32) *numbered {
	params, init := graph.NewParams(dev), graph.Constant(version)
	return &numbered{
		params, params.Add("matrix", graph.Dims(2, 2), init), params.AddTable("table", 1, graph.Dims(2), init), params.Add("bias", graph.Dims(2), init),
	}
}

// version reads one parameter after another, and calls between after each.
func (m *numbered) version(g *graph.Graph, between func()) (version float32, err error) {
	product := func() graph.Expr { return g.Param(m.matrix).MatMul(vector(g, 1, 0)) }
	for i, use := range []func() graph.Expr{
		product, func() graph.Expr { return g.Lookup(m.table, 0) }, func() graph.Expr { return g.Param(m.bias) }, product,
	} {
		got, err := use().Values()
		if err != nil {
			return 0, err
		} else if i > 0 && got[0] != version {
			return 0, errors.New("a request has mixed two versions")
		}
		version = got[0]
		between()
	}
	return version, nil
}

func versionsUnderLoad(t *testing.T, dev *exec.Device) {
	const clients, rounds = 6, 15
	server, g := newServer(t, dev, graph.MaxRequests(clients/2, clients)), setting{dev: dev}.graph()
	var current atomic.Pointer[numbered]
	current.Store(newNumbered(dev, 0))
	oneModel := dev.Stats().MemoryInUse
	var done atomic.Bool
	var served atomic.Int64
	var crowd sync.WaitGroup
	stop := func() { done.Store(true); crowd.Wait() }
	defer stop()
	for range clients {
		crowd.Go(func() {
			for !done.Load() {
				if err := server.Do(t.Context(), func(g *graph.Graph) error {
					m := current.Load()
					runtime.Gosched()
					_, err := m.version(g, runtime.Gosched)
					return err
				}); err != nil {
					t.Error(err)
				}
				served.Add(1)
			}
		})
	}
	awaitAnswer := func() {
		for before := served.Load(); served.Load() == before; {
			runtime.Gosched()
		}
	}
	for round := range rounds {
		m, next := current.Load(), newNumbered(dev, float32(round))
		must(t, load(t, written(t, next.params), m.params))
		awaitAnswer()
		opt := optim.NewSGD(m.params, 1)
		descend(t, g, m.params, opt, 0.5)
		awaitAnswer()
		must(t, errors.Join(opt.Close(), current.Swap(next).params.Close()))
		awaitAnswer()
	}
	stop()
	must(t, g.Close())
	endGraces(dev)
	if now := dev.Stats().MemoryInUse; now != oneModel {
		t.Errorf("%d bytes are in use, and a model takes %d", now, oneModel)
	}
}

// closedUnderRequests closes a model that one request has begun to use, another is about to,
// and a third is queued for. None of them has yet had its values drawn in full.
func closedUnderRequests(t *testing.T, dev *exec.Device) {
	server, other := newServer(t, dev, graph.MaxRequests(2, 1)), newServer(t, dev)
	idle, m := dev.Stats().MemoryInUse, newNumbered(dev, 7)
	arrived, closed := make(chan bool, 8), make(chan bool)
	pause := func() { arrived <- true; <-closed }
	var requests sync.WaitGroup
	request := func(before, between func()) {
		requests.Go(func() {
			if err := server.Do(t.Context(), func(g *graph.Graph) error {
				before()
				version, err := m.version(g, between)
				if err == nil && version != 7 {
					t.Errorf("a request has the weights %g, want 7", version)
				}
				return err
			}); err != nil {
				t.Error(err)
			}
		})
	}
	request(func() {}, pause)
	request(pause, func() {})
	<-arrived
	<-arrived
	request(func() {}, func() {})
	for server.Stats().Queued == 0 {
		runtime.Gosched()
	}
	must(t, errors.Join(m.params.Close(), m.params.Close()))
	endGraces(dev)

	// It takes the old memory if that is free.
	next := newNumbered(dev, 8)
	written(t, next.params)
	g := setting{dev: dev}.graph()
	_, err := m.version(g, func() {})
	fails(t, err, exec.ErrClosed, "")
	must(t, errors.Join(g.Close(), next.params.Close()))

	// A later request neither holds the memory back nor finds the model once that has gone.
	fails(t, other.Do(t.Context(), func(g *graph.Graph) error {
		close(closed)
		requests.Wait()
		if now := dev.Stats().MemoryInUse; now != idle {
			t.Errorf("%d bytes are in use, and %d were before", now, idle)
		}
		_, err := m.version(g, func() {})
		return err
	}), exec.ErrClosed, "inside its function")
}

// endGraces saves waiting for the requests that might yet come for closed parameters.
func endGraces(dev *exec.Device) { door.Runtime(dev).Locks().Requests.EndGraces() }

// closedToMakeRoom serves models of which the device holds one.
func closedToMakeRoom(t *testing.T, dev *exec.Device) {
	server := newServer(t, dev)
	for version := range 3 {
		params := graph.NewParams(dev)
		table := params.AddTable("table", 1<<20, graph.Dims(1), graph.Constant(float32(version)))
		must(t, server.Do(t.Context(), func(g *graph.Graph) error {
			exactly(t, "a row", values(t, g.Lookup(table, 1)), float32(version))
			return nil
		}))
		must(t, params.Close())
	}
}

// optimizerClosedUnderRequest changes no weight, and so must copy none.
func optimizerClosedUnderRequest(t *testing.T, dev *exec.Device) {
	params, g := graph.NewParams(dev), setting{dev: dev}.graph()
	w, opt := params.Add("w", graph.Dims(1<<16), graph.Init{}), optim.NewAdam(params, 1)
	descend(t, g, params, opt, 1)
	must(t, newServer(t, dev).Do(t.Context(), func(g *graph.Graph) error {
		g.Param(w)
		before := dev.Stats().MemoryInUse
		must(t, opt.Close())
		if freed := before - dev.Stats().MemoryInUse; freed < 4<<16 {
			t.Errorf("closing the optimizer has freed %d bytes", freed)
		}
		return nil
	}))
}
