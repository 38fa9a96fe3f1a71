package exec

import (
	"sync"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/team"
)

// cpuRunners are a CPU's runners, each with working memory of its own. One plan at a
// time has the team of threads; any others run on one thread each.
type cpuRunners struct {
	instructions string // which the first leader has shown to be available
	team         *team.Team

	mu      sync.Mutex
	leading bool            // a plan has the team
	leader  device.Runner   // nil if it was dropped
	loners  []device.Runner // those not in use
	drops   int
}

// takenRunner is a runner in use.
type takenRunner struct {
	device.Runner
	leads bool
	drops int // as of its taking
}

func (c *cpuRunners) takeRunner() takenRunner {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := takenRunner{leads: !c.leading, drops: c.drops}
	switch n := len(c.loners); {
	case r.leads:
		if c.leader == nil {
			c.leader, _ = door.NewRunner(c.instructions, c.team)
		}
		r.Runner, c.leading = c.leader, true
	case n > 0:
		r.Runner, c.loners = c.loners[n-1], c.loners[:n-1]
	default:
		r.Runner, _ = door.NewRunner(c.instructions, team.New(1))
	}
	return r
}

func (c *cpuRunners) returnRunner(r takenRunner) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.leads {
		c.leading = false
	} else if r.drops == c.drops {
		c.loners = append(c.loners, r.Runner)
	}
}

// dropRunners lets go of all runners. Those in use finish their plans first.
func (c *cpuRunners) dropRunners() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leader, c.loners = nil, nil
	c.drops++
}
