package graph

import (
	"strings"

	"github.com/shoal-ml/shoal/explain"
	"github.com/shoal-ml/shoal/graph/internal/replay"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Explain reports how all that has been recorded since the last Reset was batched,
// what that cost, and why narrow batches were not wider. With [RecordSites], it names
// the lines. It covers the latest Backward too, and may come after the optimizer's step.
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
	a, err := replay.Account(replay.Graph{
		Tape: &g.tape, History: &g.history, Loss: loss,
		Runtime: g.rt, Strategy: g.strategy, Planning: g.planning, BeginBackward: g.beginBackward,
	})
	if err != nil {
		return nil, blame.Caller(err)
	}
	for _, kind := range a.Timed.Kinds {
		if g.recordSites && kind.Node >= 0 {
			kind.Site = lineOf(g.sites[kind.Node])
		}
	}
	return door.NewReport(a).(*explain.Report), nil
}

// lineOf drops the calls from a site.
func lineOf(site string) string {
	line, _, _ := strings.Cut(site, ": ")
	return line
}
