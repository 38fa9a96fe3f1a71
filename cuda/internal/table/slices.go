package table

import "github.com/shoal-ml/shoal/internal/plan"

// sliceDepth returns the terms in each slice of a product's depth. Adding up the slices
// takes a phase, so there are several only if it is deep and has very few patches.
func (t Tensor) sliceDepth(patches, k int) int {
	const few, shallowest, panel = 4, 128, 32
	slices := min(t.Processors/patches, k/shallowest)
	if slices < few {
		return k
	}
	return ceilDiv(k, slices*panel) * panel
}

// sliced is a product whose slices lie end to end in scratch.
type sliced struct {
	first, out    plan.Addr
	count, floats int
	accumulate    bool
}

// tensorProduct adds a product for the tensor cores to the group.
func (e *Encoder) tensorProduct(d factors, out plan.Addr, accumulate bool) {
	each := e.Tensor.spread(d.m, d.n)
	depth := e.Tensor.sliceDepth(each.units, d.k)
	if depth == d.k {
		e.addUniform(e.terms(d, 0, d.k, out, accumulate), each)
		return
	}
	s := sliced{out: out, count: ceilDiv(d.k, depth), floats: d.m * d.n, accumulate: accumulate}
	s.first = e.borrow(4 * s.count * s.floats)
	for n := range s.count {
		e.addUniform(e.terms(d, n*depth, min((n+1)*depth, d.k), s.first.Plus(n*s.floats), false), each)
	}
	e.sliced = append(e.sliced, s)
}

// addSlices adds the step that sums a product's slices.
func (e *Encoder) addSlices(s sliced) {
	sources := e.from[:0]
	if s.accumulate {
		sources = append(sources, uint64(s.out))
	}
	for n := range s.count {
		sources = append(sources, uint64(s.first.Plus(n*s.floats)))
	}
	e.from = sources
	head := e.gather(e.list(sources), Seq{Base: uint64(s.out)}, Seq{Base: uint64(s.floats)}, 1, len(sources))
	e.addUniform(head, folds(Sums, s.floats, len(sources)))
}
