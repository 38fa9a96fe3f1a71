package exec

import (
	"cmp"
	"fmt"
	goruntime "runtime"
	"sync"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/team"
	"github.com/shoal-ml/shoal/kernels"
)

// cpuBackend runs most plans before Run returns. A large one whose results nobody
// is waiting for goes to a queue, so that the other cores have work while the
// caller records and plans the next graph.
//
// One plan at a time has the team of threads; any others run on one thread each.
type cpuBackend struct {
	cpuMemory
	instructions string
	team         *team.Team
	queue        *cpuQueue

	leading sync.Mutex
	leader  device.Runner

	mu     sync.Mutex
	loners []device.Runner // those not in use
}

func newCPU(cfg device.Config) (device.Backend, error) {
	c := &cpuBackend{
		instructions: cmp.Or(cfg.Instructions, kernels.Available()[0]),
		team:         team.New(cmp.Or(cfg.Threads, goruntime.GOMAXPROCS(0))),
	}
	var err error
	if c.leader, err = door.NewRunner(c.instructions, c.team); err != nil {
		c.team.Close()
		return nil, fmt.Errorf("cpu: %w", err)
	}
	c.queue = newCPUQueue(c.run)
	return c, nil
}

func (c *cpuBackend) Info() device.Info {
	threads := fmt.Sprint(c.team.Size(), " threads")
	if c.team.Size() == 1 {
		threads = "1 thread"
	}
	return device.Info{Name: fmt.Sprintf("cpu (%s, %s)", c.instructions, threads), Arithmetic: c.instructions}
}

const (
	// minQueuedRows makes a plan large. Its graph took the caller about as long as
	// it takes to wake a thread and hand the work back.
	minQueuedRows = 1000
	// maxQueuedFloats bounds the uploads that the queue makes a copy of.
	maxQueuedFloats = 1 << 20
)

func (c *cpuBackend) Run(p *plan.Plan) error {
	rows, floats := 0, 0
	for i := range p.Steps {
		rows += p.Steps[i].Rows
	}
	for _, t := range p.Uploads {
		floats += len(t.Host)
	}
	worthQueueing := rows >= minQueuedRows && len(p.Downloads) == 0 && c.team.Size() > 1
	if floats <= maxQueuedFloats && (worthQueueing || c.queue.busy()) {
		c.queue.add(p)
		return nil
	}
	c.queue.wait()
	c.run(p)
	return nil
}

func (c *cpuBackend) run(p *plan.Plan) {
	r := c.takeRunner()
	defer c.returnRunner(r)
	for _, t := range p.Uploads {
		copy(hostmem.Floats(t.Addr, len(t.Host)), t.Host)
	}
	r.Run(p)
	for _, t := range p.Downloads {
		copy(t.Host, hostmem.Floats(t.Addr, len(t.Host)))
	}
}

func (c *cpuBackend) takeRunner() device.Runner {
	if c.leading.TryLock() {
		return c.leader
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.loners); n > 0 {
		r := c.loners[n-1]
		c.loners = c.loners[:n-1]
		return r
	}
	r, _ := door.NewRunner(c.instructions, team.New(1)) // the leader has the same instructions
	return r
}

func (c *cpuBackend) returnRunner(r device.Runner) {
	if r == c.leader {
		c.leading.Unlock()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loners = append(c.loners, r)
}

func (c *cpuBackend) Wait() error {
	c.queue.wait()
	return nil
}

func (c *cpuBackend) Free(addr plan.Addr) error {
	c.queue.wait()
	return c.cpuMemory.Free(addr)
}

func (*cpuBackend) Counters() device.Counters { return device.Counters{} }

func (c *cpuBackend) Close() error {
	c.queue.wait()
	c.team.Close()
	return c.freeAll()
}
