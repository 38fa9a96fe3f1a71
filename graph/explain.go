package graph

import (
	"math"
	"time"

	"github.com/shoal-ml/shoal/explain"
	"github.com/shoal-ml/shoal/graph/internal/replay"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Explain reports how all that has been recorded since the last Reset was batched,
// what that cost, and why narrow batches were not wider. With [RecordSites], it gives
// each line's time and memory. It covers the latest Backward too, and may come after the optimizer's step.
//
// It computes any pending nodes, and then runs the graph twice more, step by step, in
// memory of its own. No value or gradient changes. A Server's graph cannot be explained.
func (g *Graph) Explain() (*explain.Report, error) {
	if !g.atTopLevel() {
		return nil, g.err
	}
	if g.request != nil {
		return nil, errorf(ErrArgument, "a request shares its batches with others: run its code in Each in another graph, and explain that")
	}
	if err := g.Forward(); err != nil {
		return nil, err
	}
	weights := &g.rt.Locks().Weights
	weights.RLock()
	defer weights.RUnlock()
	loss := int32(tape.NoArg)
	if x := g.nodeGradients.loss; x.node() != nil {
		loss = x.id
	}
	var sites []string
	if g.recordSites {
		sites = g.sites[:len(g.tape.Nodes)]
	}
	a, err := replay.Account(replay.Graph{
		Tape: &g.tape, History: &g.history, Loss: loss, Sites: sites, Recording: g.estimateRecording(),
		Runtime: g.rt, Strategy: g.strategy, Planning: g.planning, BeginBackward: g.beginBackward,
	})
	if err != nil {
		return nil, blame.Caller(err)
	}
	return door.NewReport(a).(*explain.Report), nil
}

// estimateRecording returns the time that as many plain nodes take in a warm graph with no sites.
// Recording itself is never timed: it is mixed with the user's code, and sites slow it down.
func (g *Graph) estimateRecording() time.Duration {
	const layers, tries = 256, 4
	plain, best := newGraph(g.rt, config{}), time.Duration(math.MaxInt64)
	for range tries {
		plain.Reset()
		x, start := plain.Input(Dims(2), []float32{0, 0}), time.Now()
		for range layers {
			x = x.Softmax(0).Add(x).Tanh().Mul(x)
		}
		best = min(best, time.Since(start))
	}
	return best * time.Duration(len(g.tape.Nodes)) / time.Duration(max(len(plain.tape.Nodes), 1))
}

// lineOf drops the calls from a site.
func lineOf(site string) string {
	line, _ := blame.Split(site)
	return line
}
