package kernels

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// joinPairs computes values that have one use in the pass that uses them, where the set has a
// kernel for both. It returns the definitions that remain, and renumbers them in stored.
func joinPairs(set *simd.Set, defs []definition, loads int, stored []int) []definition {
	uses := make([]int, loads+len(defs))
	for _, v := range stored {
		uses[v]++
	}
	for _, d := range defs {
		for _, v := range d.args {
			uses[v]++
		}
	}
	// Going backwards gives a costly operation the sum before it, whose loads it then hides.
	for i := len(defs) - 1; i >= 0; i-- {
		for at, v := range defs[i].args {
			if v >= loads && uses[v] == 1 && defs[i].absorb(set, at, &defs[v-loads]) {
				break
			}
		}
	}
	return compact(defs, loads, stored)
}

// absorb takes in the definition of an operand if it can, and leaves that without a kernel.
func (d *definition) absorb(set *simd.Set, at int, inner *definition) bool {
	pair := simd.Pair{Outer: d.op, Inner: inner.op, At: at}
	if d.op == elem.Add || d.op == elem.Mul {
		pair.At = 0
	}
	kernel := set.Pairs[pair]
	if kernel == nil {
		return false
	}
	k := d.k
	if pair.Outer == elem.Mul { // which has no constant, but may have an operand that does
		k = inner.k
	}
	*d = definition{elem.NumOps, kernel, slices.Concat(inner.args, d.args[:at], d.args[at+1:]), k}
	*inner = definition{op: elem.NumOps}
	return true
}

// compact drops the definitions that have no kernel.
func compact(defs []definition, loads int, stored []int) (kept []definition) {
	numbers := make([]int, len(defs))
	renumber := func(values []int) {
		for i, v := range values {
			if v >= loads {
				values[i] = numbers[v-loads]
			}
		}
	}
	for i, d := range defs {
		if d.kernel != nil {
			renumber(d.args)
			numbers[i], kept = loads+len(kept), append(kept, d)
		}
	}
	renumber(stored)
	return kept
}
