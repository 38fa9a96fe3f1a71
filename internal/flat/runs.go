package flat

import (
	"iter"
	"slices"
)

// SortedRuns sorts a slice stably, and yields each run of equal elements.
func SortedRuns[T any](all []T, order func(a, b T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if !slices.IsSortedFunc(all, order) {
			slices.SortStableFunc(all, order)
		}
		for rest := all; len(rest) > 0; {
			n := 1
			for n < len(rest) && order(rest[0], rest[n]) == 0 {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
