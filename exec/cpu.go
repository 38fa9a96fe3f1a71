package exec

import (
	"cmp"
	"fmt"
	goruntime "runtime"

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
type cpuBackend struct {
	cpuMemory
	cpuRunners
	queue *device.Queue
}

func newCPU(cfg device.Config) (device.Backend, error) {
	c := &cpuBackend{cpuRunners: cpuRunners{
		instructions: cmp.Or(cfg.Instructions, kernels.Available()[0]),
		team:         team.New(cmp.Or(cfg.Threads, goruntime.GOMAXPROCS(0))),
	}}
	var err error
	if c.leader, err = door.NewRunner(c.instructions, c.team); err != nil {
		c.team.Close()
		return nil, fmt.Errorf("cpu: %w", err)
	}
	c.queue = device.NewQueue(c.run)
	return c, nil
}

func (c *cpuBackend) Info() device.Info {
	threads := fmt.Sprint(c.team.Size(), " threads")
	if c.team.Size() == 1 {
		threads = "1 thread"
	}
	return device.Info{Name: fmt.Sprintf("cpu (%s, %s)", c.instructions, threads), Threads: c.team.Size(), Arithmetic: c.instructions}
}

// minQueuedRows makes a plan large. Its graph took the caller about as long as
// it takes to wake a thread and hand the work back.
const minQueuedRows = 1000

func (c *cpuBackend) Run(p *plan.Plan) error {
	rows := 0
	for i := range p.Steps {
		rows += p.Steps[i].Rows
	}
	if !c.queue.Offer(p, rows >= minQueuedRows && len(p.Downloads) == 0 && c.team.Size() > 1) {
		c.run(p)
	}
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

func (c *cpuBackend) Wait() error {
	c.queue.Wait()
	return nil
}

func (c *cpuBackend) Free(addr plan.Addr) error {
	c.queue.Wait()
	return c.cpuMemory.Free(addr)
}

func (c *cpuBackend) Shrink() error {
	c.dropRunners()
	c.queue.Shrink()
	return nil
}

func (*cpuBackend) Counters() device.Counters { return device.Counters{} }

func (c *cpuBackend) Close() error {
	c.queue.Wait()
	c.team.Close()
	return c.freeAll()
}
