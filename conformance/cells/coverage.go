package cells

import (
	"fmt"
	"testing"

	"github.com/shoal-ml/shoal/exec"
)

// coverage keeps the test from going hollow.
type coverage struct {
	reached         map[string]int // what the reused graphs have run
	together, alone int            // the batches of some examples in one graph, and in one each
}

func newCoverage() *coverage { return &coverage{reached: map[string]int{}} }

const (
	betweenSteps     = " between steps"
	betweenInstances = " between instances"

	otherSize      = "another size"
	otherModel     = "another collection"
	crowdedCaches  = "crowded caches"
	frozenWeights  = "frozen weights"
	midGraphUpdate = "an update in mid-graph"
	reverts        = "Revert"
	revertedRound  = "a reverted round"
	keptBias       = "a bias kept for the next round"
	pendingAtReset = "expressions pending at Reset"
	readsInEach    = "a read in Each"
	exprGradients  = "Expr.Gradient"
	inferenceGraph = "an Inference graph"
	refusal        = "a refused Backward"
	namedCall      = "a call of a graph.Cell that does not run its function"
)

func required() []string {
	all := []string{
		otherSize + betweenSteps, otherSize + betweenInstances, otherModel + betweenSteps, otherModel + betweenInstances,
		crowdedCaches, frozenWeights, midGraphUpdate, reverts, readsInEach, exprGradients, inferenceGraph, refusal,
		revertedRound, keptBias, pendingAtReset, namedCall,
	}
	for _, m := range misses {
		all = append(all, m.name+betweenSteps, m.name+betweenInstances)
	}
	for _, o := range allOps {
		all = append(all, o.name)
	}
	for _, l := range layouts {
		all = append(all, string(l))
	}
	for _, e := range endings {
		all = append(all, string(e))
	}
	for _, s := range surroundings {
		all = append(all, fmt.Sprint(sgdStep, " ", s), fmt.Sprint(setValues, " ", s))
	}
	return all
}

func (c *coverage) require(t *testing.T) {
	for _, what := range required() {
		if c.reached[what] == 0 {
			t.Errorf("no script has %s", what)
		}
	}
	if 3*c.together > 2*c.alone {
		t.Errorf("the instances hardly batch: examples take %d batches together, and %d alone", c.together, c.alone)
	}
}

// countBatches counts those of a script's first examples, near misses included.
func (c *coverage) countBatches(t *testing.T, dev *exec.Device, s *script) {
	r, rd := newRunner(t, dev, s, s.strategy, nil), &s.steps[0].rounds[0]
	batches := func(examples []example) int {
		r.g.Reset()
		r.record(rd, withoutReads(examples))
		must(t, r.g.Forward())
		return r.g.Stats().Batches
	}
	c.together += batches(rd.examples)
	for i := range rd.examples {
		c.alone += batches(rd.examples[i : i+1])
	}
	r.close()
}

func (r *runner) reach(what string) { r.reachIf(true, what) }

func (r *runner) reachIf(happened bool, what string) {
	if happened && r.reached != nil {
		r.reached[what]++
	}
}

// reachStep notes what a step has had, once it has run.
func (r *runner) reachStep(st *step) {
	if st.cell != r.script.cell {
		r.reach(st.cell.miss.name + betweenSteps)
	}
	r.reachIf(st.crowded, crowdedCaches)
	r.reachIf(st.abandons, pendingAtReset)
	r.reachIf(r.script.inference, inferenceGraph)
	r.reachIf(len(r.out.refusals) > 0 && r.out.refusals[0], refusal)
	for i, rd := range st.rounds {
		r.reach(string(rd.ending))
		r.reach(fmt.Sprint(rd.update, " ", rd.around))
		r.reachIf(rd.frozen.mask != 0, frozenWeights)
		r.reachIf(rd.update != noUpdate && i < len(st.rounds)-1, midGraphUpdate)
		r.reachIf(rd.reverted, revertedRound)
		r.reachIf(rd.keepsBias, keptBias)
		r.reachExamples(&rd, st.cell)
	}
}

func (r *runner) reachExamples(rd *round, usual *cell) {
	others := 0
	for _, e := range rd.examples {
		others += e.model
		r.reach(string(e.layout))
		for _, in := range e.instances {
			if in.cell != usual {
				r.reach(in.cell.miss.name + betweenInstances)
			}
			r.reachIf(in.detour != nil, reverts)
			r.reachIf(rd.each && in.cell.readAtOnce != 0, readsInEach)
		}
	}
	difference := otherModel
	if r.script.sizes[0] != r.script.sizes[1] {
		difference = otherSize
	}
	r.reachIf(others == len(rd.examples), difference+betweenSteps)
	r.reachIf(others > 0 && others < len(rd.examples), difference+betweenInstances)
}
