package graph

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// outdated knows the nodes whose weights changed between their recording and their flush,
// and all that depends on those. They are computed like any other, but cannot be read.
type outdated struct {
	flushed int     // the nodes that have been looked at
	causes  []int32 // by node: the slot that changed plus 1, or 0; empty until one has
}

func (o *outdated) truncate(nodes int) {
	o.flushed, o.causes = min(o.flushed, nodes), o.causes[:min(len(o.causes), nodes)]
}

// markOutdated looks at the pending nodes and the targets of a flush. The caller holds
// the weights' read lock.
func (g *Graph) markOutdated(targets []int32) {
	t, o := &g.tape, &g.outdated
	fresh := o.flushed
	if o.flushed = len(t.Nodes); len(o.causes) == 0 && !t.WeightsChanged() {
		return
	}
	o.causes = flat.Zeroed(o.causes, len(t.Nodes))
	causeOf := func(id int32) int32 {
		// A parameter that only products have read has no copy in the graph.
		if n := &t.Nodes[id]; int(id) < fresh && n.Op == tape.Param && g.eval.Planner.Value(id) == 0 && t.Params[n.Attr].ChangedAfter(id) {
			o.causes[id] = int32(n.Attr) + 1
		}
		return o.causes[id]
	}
	var ofRoutine [maxRoutines]int32
	for id := int32(fresh); int(id) < len(t.Nodes); id++ {
		n, cause := &t.Nodes[id], int32(0)
		for _, a := range t.ArgsOf(n) {
			cause = max(cause, causeOf(a))
		}
		switch {
		case n.Op.ReadsParam():
			if slot := t.SlotOf(n); t.Params[slot].ChangedAfter(id) {
				cause = int32(slot) + 1
			}
		case n.Op == tape.Return:
			ofRoutine[n.Attr] = cause
		case n.Op == tape.Call:
			cause = max(cause, ofRoutine[n.Attr])
		}
		o.causes[id] = cause
	}
	for _, id := range targets {
		causeOf(id)
	}
}

// checkCurrent returns an error if any of some flushed nodes is outdated.
func (g *Graph) checkCurrent(ids ...int32) error {
	for _, id := range ids {
		if causes := g.outdated.causes; int(id) < len(causes) && causes[id] != 0 {
			return errorf(ErrWeightsChanged, "%q has changed since the expression was recorded: read it first, or record it again",
				g.tape.Params[causes[id]-1].Name)
		}
	}
	return nil
}
