package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shoal-ml/shoal/internal/account"
)

// Split is alike work, from the same lines if those are known, that took more than one batch.
type Split struct {
	Op        string
	Site      string   // all its lines, such as "tree.go:31" or "tree.go:31, tree.go:40"; or ""
	Weights   []string // the parameters that it reads
	Batches   int
	MeanWidth float64
	Time      time.Duration // of both passes
	// Reasons account for every batch but one, the weightiest first.
	Reasons []Reason
}

// Reason is why there are some more batches than one.
type Reason struct {
	Cause   Cause
	Batches int
	Site    string // of a read, or ""
}

// Cause is something that keeps work apart. Later releases may add more.
type Cause string

// The causes.
const (
	// Dependency means that the work needs results of its own kind, as in a recurrence.
	Dependency Cause = "a dependency"
	// DifferentWeights means that it reads different parameters of the same shapes.
	DifferentWeights Cause = "different weights"
	// DifferentShapes means that it reads parameters or slices of different shapes.
	DifferentShapes Cause = "different shapes"
	// DifferentConstants means that it differs in a number, such as the factor of Scale.
	DifferentConstants Cause = "different constants"
	// ReadOutsideEach means that a value was read before the rest had been recorded.
	ReadOutsideEach Cause = "a read outside Each"
	// ReadInsideEach is the same for examples that were all parked at a read.
	ReadInsideEach Cause = "a read inside Each"
	// Order means that the strategy ran some of it before the rest was ready, or alone.
	Order Cause = "the strategy's order"
)

func findSplits(tallies []*tally, flushes []account.Flush) (splits []Split) {
	for _, family := range groupBy(tallies, func(t *tally) string { return t.Site + " " + t.Structure }) {
		s, rows := Split{Op: family[0].Op, Site: family[0].Site}, 0
		for _, t := range family {
			s.Weights = append(s.Weights, t.Weights...)
			s.Batches, s.Time, rows = s.Batches+t.batches, s.Time+t.forward+t.backward, rows+t.rows
		}
		if s.Batches > 1 {
			slices.Sort(s.Weights)
			s.Weights, s.MeanWidth, s.Reasons = slices.Compact(s.Weights), float64(rows)/float64(s.Batches), reasonsFor(family, flushes)
			splits = append(splits, s)
		}
	}
	slices.SortStableFunc(splits, func(a, b Split) int {
		return cmp.Compare(float64(b.Time)/b.MeanWidth, float64(a.Time)/a.MeanWidth)
	})
	return splits
}

// reasonsFor takes one obstacle away after another, and gives each the batches that
// its removal would save.
func reasonsFor(family []*tally, flushes []account.Flush) (reasons []Reason) {
	var left, together, bound, last int
	first := len(flushes)
	for _, t := range family {
		left, together, bound = left+t.batches, together+t.Together, bound+t.bound()
		first, last = min(first, t.firstFlush), max(last, t.lastFlush)
	}
	remove := func(r Reason, remaining int) {
		if r.Batches = left - remaining; r.Batches > 0 {
			reasons, left = append(reasons, r), remaining
		}
	}
	remove(readBetween(flushes[first:last]), together)
	remove(Reason{Cause: Order}, bound)
	remove(Reason{Cause: DifferentWeights}, merged(family, func(t *tally) string { return fmt.Sprint(t.Shapes, "|", t.Constants) }))
	remove(Reason{Cause: DifferentConstants}, merged(family, func(t *tally) string { return t.Shapes }))
	remove(Reason{Cause: DifferentShapes}, merged(family, func(*tally) string { return "" }))
	remove(Reason{Cause: Dependency}, 1)
	slices.SortStableFunc(reasons, func(a, b Reason) int { return cmp.Compare(b.Batches, a.Batches) })
	return reasons
}

// merged returns the fewest batches that would be left if all kinds with one key were one.
func merged(family []*tally, key func(*tally) string) (batches int) {
	for _, group := range groupBy(family, key) {
		batches += slices.MaxFunc(group, func(a, b *tally) int { return a.bound() - b.bound() }).bound()
	}
	return batches
}

// readBetween blames the first read outside Each that ended one of some flushes.
func readBetween(flushes []account.Flush) Reason {
	if i := slices.IndexFunc(flushes, func(f account.Flush) bool { return !f.InEach }); i >= 0 {
		return Reason{Cause: ReadOutsideEach, Site: flushes[i].Site}
	}
	return Reason{Cause: ReadInsideEach}
}
