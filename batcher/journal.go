package batcher

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// kindOf returns the kind of a task, given a unit of its batch.
func (d *dag) kindOf(t task, u int32) account.KindID {
	if t.feed != wholeBatch {
		return ^account.KindID(t.slot)
	}
	return account.KindID(d.units[u].sig)
}

// note tells the journal, if there is one, of a task that has been lowered from a step on.
func (p *planner) note(t task, firstStep int) {
	journal := p.cfg.Journal
	if journal == nil {
		return
	}
	batch, steps := p.scheduler.batch(int(t.batch)), p.plan.Steps
	kind, width := p.kindOf(t, batch[0]), len(batch)
	if t.feed == wholeBatch && !p.inBackward {
		journal.Units, p.noted = flat.Zeroed(journal.Units, len(p.units)), p.noted+1
		for _, u := range batch {
			journal.Units[u] = account.Unit{Kind: kind, Batch: p.noted}
		}
	}
	if len(steps) > firstStep {
		if t.feed != wholeBatch {
			width = steps[firstStep].Rows
		}
		journal.Tasks = append(journal.Tasks, account.Task{Kind: kind, Width: width, EndStep: len(steps)})
	}
}

func (p *planner) Describe() error {
	journal, s := p.cfg.Journal, &p.scheduler
	journal.Kinds = map[account.KindID]*account.Kind{account.WeightGradients: {Op: "weight gradients", Node: -1}}
	if len(p.units) == 0 {
		return nil
	}
	if err := s.schedule(0); err != nil {
		return err
	}
	for i, t := range s.tasks {
		u := s.batch(int(t.batch))[0]
		id := p.kindOf(t, u)
		if journal.Kinds[id] == nil {
			journal.Kinds[id] = p.describe(t, u)
		}
		if t.feed == wholeBatch || s.endsProduct(i) {
			journal.Kinds[id].Together++
		}
	}
	for id, n := range slices.Backward(p.tape.Nodes) {
		if kind := journal.Kinds[^account.KindID(n.Attr)]; n.Op == tape.Product && kind != nil {
			kind.Node = int32(id)
		}
	}
	onPath := make([]int32, len(p.units))
	for id, kind := range journal.Kinds {
		if kind.Bound = kind.Together; kind.Together > 1 {
			kind.Bound = p.longestPath(onPath, max(int32(id), -1), max(int32(^id), -1))
		}
	}
	if len(p.units) <= account.MaxDrawn {
		for u := range p.units {
			for _, need := range s.needsOf(u) {
				journal.Units[u].Needs = append(journal.Units[u].Needs, int(need))
			}
		}
	}
	return nil
}

func (d *dag) describe(t task, u int32) *account.Kind {
	n, sig := d.nodeOf(u), d.signatureOf(u)
	k := &account.Kind{Op: n.Op.String(), Node: d.units[u].node}
	feeds := sig.feeds
	switch {
	case t.feed != wholeBatch:
		k.Op, feeds = tape.Product.String(), feeds[t.feed:][:1]
	case n.Op == tape.Reduce || n.Op == tape.Normalize:
		k.Op, k.Structure = plan.Func(n.Fn).String(), " along an axis" // tape.Sum is another Sum
	case n.Op == tape.Elem:
		sig.pattern.describe(k)
	}
	k.Structure = k.Op + k.Structure
	for _, f := range feeds {
		if f.hasParam() {
			param := d.tape.Params[f.slot]
			k.Weights, k.Shapes = append(k.Weights, param.Name), k.Shapes+param.Shape.String()
		}
	}
	return k
}

// describe names a group by its functions, in the order of their first use.
func (p *pattern) describe(k *account.Kind) {
	var names []string
	k.Structure, k.Shapes = fmt.Sprint(p.results), fmt.Sprint(p.width)
	for _, t := range p.terms {
		k.Structure += fmt.Sprint(t.input, t.op, t.args)
		k.Constants += fmt.Sprint(t.k, " ")
		if name := t.op.String(); t.input < 0 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	k.Op = strings.Join(names, "+")
}
