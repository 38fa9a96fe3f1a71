package eval

import (
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// lookahead decides when a planner looks at a tape that is still being recorded.
type lookahead struct {
	tape   *tape.Tape
	stride int // the nodes between two looks; 0 for none
	least  int // those of a graph that repays them
	ring   func()
}

func (a *lookahead) init(t *tape.Tape, planner planning.Planner, info device.Info, cfg planning.Config) {
	// A CPU's cores are otherwise busy with the last backward pass, or with a server's requests.
	hasIdleCore := info.Threads > 1 && (info.Card != "" || cfg.Inference && !cfg.Transient)
	switch {
	case !cfg.Runs(planning.Lookahead):
	case cfg.Stride > 0:
		a.stride, a.least = cfg.Stride, cfg.Stride
	case hasIdleCore && cfg.Transient: // its nodes are copies, which come slowly
		a.stride, a.least = 1<<9, 3<<10
	case hasIdleCore:
		a.stride, a.least = 1<<10, 12<<10
	}
	a.tape, a.ring = t, func() {
		if planner.LookAhead() {
			t.SetAlarm(a.stride, a.ring)
		}
	}
}

// begin follows a reset of the tape, which had some nodes. The next graph is likely to have as many.
func (a *lookahead) begin(nodes int) {
	switch {
	case a.stride == 0:
	case nodes >= a.least:
		a.tape.SetAlarm(a.stride, a.ring)
	default:
		a.tape.SetAlarm(a.least, a.ring)
	}
}
