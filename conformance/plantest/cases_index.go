package plantest

import "github.com/shoal-ml/shoal/internal/plan"

// anyIndex draws an index for an axis of length n. Some are out of range, and
// some are not whole.
func (s *scene) anyIndex(n int) float32 {
	if s.rand.IntN(8) == 0 {
		return pick(s, -1, -0.5, 0.5, float32(n)-0.25, float32(n), 1<<32, 1e30, inf, -inf, nan)
	}
	return float32(s.rand.IntN(n))
}

// selection adds an Index or a Scatter. Its indices vary along the axes whose
// bits are set: 1 for inner, 2 for m and 4 for outer.
func (s *scene) selection(kind plan.Kind, varying int, inner, n, m, outer extents) {
	rows := len(n)
	counts, dim := same(1, rows), seqs(list(s, inner), list(s, n), list(s, m), list(s, outer), plan.Seq{}, plan.Seq{}, plan.Seq{})
	for _, axis := range s.rand.Perm(3) {
		dim[4+axis] = plan.Same(0, rows)
		if varying>>axis&1 != 0 {
			dim[4+axis], counts = list(s, counts), counts.times([]extents{inner, m, outer}[axis])
		}
	}
	indices := s.place(counts, s.anyLayout(repeated), poisoned)
	for r, addr := range indices {
		row := s.at(addr, counts[r])
		for i := range row {
			row[i] = s.anyIndex(n[r])
		}
	}
	from, to := inner.times(n).times(outer), inner.times(m).times(outer)
	if kind == plan.Scatter {
		from, to = to, from
	}
	s.add(plan.Step{Kind: kind, Rows: rows}, seqs(s.input(from), list(s, indices)), seqs(s.output(to)), dim...)
}

func indexes(s *scene) { selectionShapes(s, plan.Index) }

func scatters(s *scene) { selectionShapes(s, plan.Scatter) }

func selectionShapes(s *scene, kind plan.Kind) {
	for varying := range 8 {
		for _, e := range edges {
			s.selection(kind, varying, same(e, 2), same(pick(s, 1, 4), 2), same(pick(s, 1, 6), 2), same(pick(s, 1, 2), 2))
			s.selection(kind, varying, same(pick(s, 1, 1, 3), 1), same(e, 1), same(pick(s, 1, e, 2*e), 1), same(2, 1))
			s.selection(kind, varying, same(1, 3), same(3, 3), same(e, 3), same(1, 3))
		}
		s.selection(kind, varying, s.ragged(12, 20), s.ragged(40, 20), s.ragged(40, 20), s.ragged(3, 20))
		s.selection(kind, varying, same(300, 1), same(20, 1), same(50, 1), same(pick(s, 1, 3), 1))
		s.check()
	}
	rows := scaled(many, 300)
	s.selection(kind, 2, same(1, rows), same(3, rows), same(2, rows), same(1, rows))
	s.selection(kind, 2, same(1, 9), s.ragged(2000, 9), s.skewed(many, 9), same(1, 9))
	s.selection(kind, 7, same(1, 9), s.skewed(many, 9), s.ragged(9, 9), same(2, 9))
	s.check()
}

func (s *scene) topK(inner, n, m, outer extents) {
	lines := inner.times(outer)
	s.add(plan.Step{Kind: plan.TopK, Rows: len(n)}, seqs(s.input(lines.times(n))), seqs(s.output(lines.times(m))),
		list(s, inner), list(s, n), list(s, m), list(s, outer))
}

// upTo returns random extents that are at most the given ones.
func (s *scene) upTo(limits extents) (e extents) {
	for _, limit := range limits {
		e = append(e, 1+s.rand.IntN(limit))
	}
	return e
}

func topKs(s *scene) {
	var rising float32
	for _, s.draw = range []func() float32{
		func() float32 { return pick(s, special...) },
		func() float32 { return pick(s, special[0], special[1], -1) },
		func() float32 { return nan },
		func() float32 { rising++; return rising },
		s.ordinary,
	} {
		for _, n := range edges {
			s.topK(same(1, 3), same(n, 3), same(pick(s, 1, min(n, 5), n), 3), same(1, 3))
		}
		n := s.ragged(70, 20)
		s.topK(s.ragged(5, 20), n, s.upTo(n), s.ragged(3, 20))
		s.topK(same(1, len(edges)), edges, s.upTo(edges), same(1, len(edges)))
		s.check()
	}
	rows := scaled(many, 300)
	s.topK(same(1, 3), extents{many, 3000, 3}, extents{10, 3000, 2}, extents{2, 1, 1})
	s.topK(same(1, rows), same(3, rows), same(2, rows), same(1, rows))
	s.check()
}
