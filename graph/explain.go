package graph

import (
	"strings"

	"github.com/shoal-ml/shoal/explain"
	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/planning"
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
	a, err := g.account()
	if err != nil {
		return nil, blame.Caller(err)
	}
	return explain.New(a), nil
}

// shownPasses are those that change a plan, in an order in which none needs a later one.
var shownPasses = []planning.Pass{
	0, planning.Views, planning.Fuse, planning.Components, planning.Absorb, planning.InlineSums, planning.DeferWeights,
}

func (g *Graph) account() (*account.Account, error) {
	r, err := g.newRehearsal()
	if err != nil {
		return nil, err
	}
	defer r.close()
	a := &account.Account{Device: g.rt.Info().Name, Nodes: g.Stats().Nodes}
	for _, f := range g.history.flushes {
		a.Flushes = append(a.Flushes, account.Flush{InEach: f.InEach, Site: lineOf(f.Site)})
	}
	off := planning.AllPasses
	for _, pass := range shownPasses {
		off &^= pass
		run, err := r.run(off, false)
		if err != nil {
			return nil, err
		}
		a.Stages = append(a.Stages, account.Stage{Pass: pass.String(), Run: run})
	}
	for range 2 { // the first pays for fresh memory and cold caches
		if a.Timed, err = r.run(0, true); err != nil {
			return nil, err
		}
	}
	for _, kind := range a.Timed.Kinds {
		if g.recordSites && kind.Node >= 0 {
			kind.Site = lineOf(g.sites[kind.Node])
		}
	}
	return a, nil
}

// lineOf drops the calls from a site.
func lineOf(site string) string {
	line, _, _ := strings.Cut(site, ": ")
	return line
}
