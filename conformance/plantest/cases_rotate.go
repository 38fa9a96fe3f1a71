package plantest

import "github.com/shoal-ml/shoal/internal/plan"

// rotate turns heads of some pairs forth, and in a second step back.
func (s *scene) rotate(pairs, heads, columns, first extents) {
	rows := len(pairs)
	size := pairs.times(same(2, rows))
	sizes := size.times(heads).times(columns)
	for _, back := range []bool{false, true} {
		s.add(plan.Step{Kind: plan.Rotate, TransA: back, Rows: rows}, seqs(s.input(sizes)), seqs(s.output(sizes)),
			list(s, size), list(s, heads), list(s, columns), list(s, first), s.floatBits(rows, 1, 1e4, 5e5))
	}
}

func rotations(s *scene) {
	const farthest = 1_000_000
	for _, pairs := range edges {
		s.rotate(same(pairs, 2), same(pick(s, 1, 3), 2), same(pick(s, 1, 4), 2), same(pick(s, 0, 7, farthest), 2))
	}
	s.rotate(s.ragged(20, 30), s.ragged(5, 30), s.ragged(9, 30), s.ragged(farthest, 30))
	s.rotate(same(32, 20), same(6, 20), s.ragged(30, 20), same(0, 20))
	s.rotate(same(16, 50), same(2, 50), same(1, 50), s.ragged(farthest, 50))
	s.rotate(same(4, 4), extents{1, 25, 130, 1100}, same(2, 4), same(3, 4))
	s.check()

	rows := scaled(many, 300)
	s.rotate(s.skewed(scaled(many/2, 5000), 3), same(2, 3), same(2, 3), s.ragged(farthest, 3))
	s.rotate(same(2, 3), same(1, 3), s.skewed(rows, 3), same(0, 3))
	s.rotate(same(1, rows), same(1, rows), same(1, rows), s.ragged(farthest, rows))
	s.check()

	for _, s.draw = range []func() float32{
		func() float32 { return 1e30 * s.ordinary() },
		func() float32 { return 1e-30 * s.ordinary() },
		func() float32 { return pick(s, nan, inf, -inf, 0, 1, 1, 1, 1) },
	} {
		s.rotate(s.ragged(20, 6), s.ragged(3, 6), same(3, 6), extents{0, 0, 1, 2, 100, farthest})
	}
	s.check()
}
