package plantest

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// transfers puts uploads, steps that read them and downloads in one plan.
func transfers(s *scene) {
	for _, n := range append(slices.Clone(edges), scaled(1_100_000, many)) {
		data := make([]float32, n)
		for i := range data {
			data[i] = s.draw()
		}
		from, to := s.output(same(n, 1)), s.output(same(n, 1))
		s.plan.Upload(s.plan.Addr(from, 0), data)
		s.add(plan.Step{Kind: plan.Map, Rows: 1, Program: single(elem.Neg, 0)}, seqs(from), seqs(to), plan.Same(n, 1))
		s.plan.Download(s.plan.Addr(to, 0), make([]float32, n))
		s.plan.Download(s.plan.Addr(from, 0), make([]float32, 1))
	}
	s.check()
}

// gather sums counts[r] sources into row r, after its own output if own is set.
func (s *scene) gather(n, counts extents, own bool) {
	var sizes extents
	for r, count := range counts {
		sizes = append(sizes, same(n[r], count)...)
	}
	var others, in []plan.Addr
	if len(sizes) > 0 {
		others = s.sources(sizes)
	}
	fill := poisoned
	if own {
		fill = s.draw
	}
	out, starts := s.targets(n, s.anyLayout(scattered), fill), extents{0}
	for r, count := range counts {
		if own {
			in = append(in, out[r])
		}
		in, others = append(in, others[:count]...), others[count:]
		starts = append(starts, len(in))
	}
	s.add(plan.Step{Kind: plan.Gather, Rows: len(n)}, seqs(list(s, in)), seqs(list(s, out)), list(s, n), list(s, starts))
}

func gathers(s *scene) {
	for _, own := range []bool{false, true} {
		for _, n := range edges {
			for _, count := range []int{0, 1, 2, 9} {
				rows := pick(s, 1, 2, 5)
				s.gather(same(n, rows), same(count, rows), own)
			}
		}
		s.gather(s.ragged(70, 8), extents{0, 3, 1, 0, 0, 40, 1, 0}, own)
		s.gather(edges, s.ragged(4, len(edges)), own)
		s.check()
	}
}

func largeGathers(s *scene) {
	for _, c := range []struct{ n, counts extents }{
		{same(1, 1), same(many, 1)},
		{same(3, 50), s.skewed(many, 50)},
		{same(257, 2), same(700, 2)},
		{same(2, many), same(1, many)},
		{s.ragged(3, many), s.ragged(2, many)},
		{s.skewed(many, 300), s.ragged(3, 300)},
	} {
		s.gather(c.n, c.counts, s.flip())
		s.check()
	}
}

// strided copies tensors whose axes are stored in a random order, some with
// gaps and some broadcast.
func (s *scene) strided(shape [4]extents) {
	rows := len(shape[0])
	sizes, results := same(1, rows), same(1, rows)
	var dim [8]plan.Seq
	for _, axis := range s.rand.Perm(4) {
		strides := sizes.times(same(pick(s, 0, 1, 1, 1, 2), rows))
		for r := range sizes {
			sizes[r] += strides[r] * (shape[axis][r] - 1)
		}
		results = results.times(shape[axis])
		dim[axis], dim[4+axis] = list(s, shape[axis]), list(s, strides)
	}
	s.add(plan.Step{Kind: plan.Strided, Rows: rows}, seqs(s.input(sizes)), seqs(s.output(results)), dim[:]...)
}

func strideds(s *scene) {
	for _, n := range edges {
		s.strided([4]extents{same(n, 2), same(pick(s, 1, 3, 17), 2), same(1, 2), same(1, 2)})
		s.strided([4]extents{same(pick(s, 1, 2), 1), same(n, 1), same(2, 1), same(3, 1)})
		s.strided([4]extents{s.ragged(6, 5), s.ragged(6, 5), s.ragged(4, 5), s.ragged(4, 5)})
	}
	s.check()
	s.strided([4]extents{same(2, many), same(1, many), same(1, many), same(1, many)})
	s.strided([4]extents{s.ragged(2, 9), same(1, 9), same(1, 9), s.skewed(many, 9)})
	s.check()
}

func (s *scene) random(n extents) {
	keys := make([]uint64, len(n))
	for r := range keys {
		keys[r] = s.rand.Uint64() >> 1
	}
	s.add(plan.Step{Kind: plan.Random, Rows: len(n)}, nil, seqs(s.output(n)), list(s, n), s.plan.List(keys))
}

func randoms(s *scene) {
	for _, n := range []extents{edges, same(1, 1), same(64, 2), same(1, many), s.skewed(many, 30)} {
		s.random(n)
	}
	s.check()
}
