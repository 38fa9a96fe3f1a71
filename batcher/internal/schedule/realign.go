package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/flat"
)

// Depth suits a recurrence whose steps are all alike. Where they differ, as in a lattice or in a
// tree with several kinds of node, examples at one depth are at different places of a step. An
// agenda lets them wait for each other. No one policy suits all models, so it tries a few.

var policies = []policy{
	{compare: productsLast(shallower)},
	{compare: productsLast(shallower), together: true},
	{compare: productsLast(rarer)},
}

// productsLast runs what has no product first, so that more products are ready at once.
func productsLast(compare func(a, b *queue) int) func(a, b *queue) int {
	return func(a, b *queue) int { return cmp.Or(cmp.Compare(min(a.cost, 1), min(b.cost, 1)), compare(a, b)) }
}

// rarer makes examples meet again at the work that every step has.
func rarer(a, b *queue) int { return cmp.Compare(a.jobs, b.jobs) }

// realign keeps, for each component, the ranks that give the fewest batches of products.
func (s *Scheduler) realign() {
	a := &s.agenda
	if len(a.linked) == 0 {
		return
	}
	s.openMisaligned()
	for _, p := range policies {
		if !slices.ContainsFunc(a.trials, func(t trial) bool { return t.isOpen }) {
			return
		}
		s.runAgenda(p)
		s.keepBetter()
	}
}

// openMisaligned finds the components in which depth has put two queues at one rank.
func (s *Scheduler) openMisaligned() {
	a, ranks := &s.agenda, int32(0)
	s.base = s.base[:0]
	for _, height := range s.height {
		s.base, ranks = append(s.base, ranks), ranks+height
	}
	queueAt := flat.Zeroed(s.keys[:0], int(ranks)) // plus 1
	for _, job := range a.linked {
		queue := s.links[job].queue
		component := a.queues[queue].component
		if at := &queueAt[s.base[component]+s.ranks[job]]; *at != queue+1 {
			a.trials[component].isOpen = a.trials[component].isOpen || *at != 0
			*at = queue + 1
		}
	}
	s.keys = queueAt
	for _, q := range a.queues {
		t := &a.trials[q.component]
		t.bound, t.best = max(t.bound, q.path), count{math.MaxInt32, math.MaxInt32}
	}
}

func (t *trial) isBetter() bool {
	return t.isOpen && cmp.Or(cmp.Compare(t.batches.products, t.best.products), cmp.Compare(t.batches.all, t.best.all)) < 0
}

// keepBetter takes the ranks of the latest agenda wherever they are the best so far.
func (s *Scheduler) keepBetter() {
	a := &s.agenda
	for i := range a.queues {
		q := &a.queues[i]
		q.isKept = a.trials[q.component].isBetter()
	}
	for _, job := range a.linked {
		if l := &s.links[job]; a.queues[l.queue].isKept {
			s.ranks[job] = l.rank
		}
	}
	for component := range a.trials {
		if t := &a.trials[component]; t.isBetter() {
			cost := t.batches.products
			if t.products == 0 {
				cost = t.batches.all
			}
			t.best, t.isOpen, s.height[component] = t.batches, cost > t.bound+t.bound/16, t.height
		}
	}
}
