package plantest

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/plan"
)

func (s *scene) weight(rows, cols int) *plan.Weight {
	return &plan.Weight{Addr: s.place(same(rows*cols, 1), packed, s.draw)[0], Rows: rows, Cols: cols}
}

func (s *scene) product(w *plan.Weight, transposed bool, columns int) {
	m, k := w.Rows, w.Cols
	if transposed {
		m, k = k, m
	}
	out := s.targets(same(m, columns), packed, poisoned)
	step := plan.Step{Kind: plan.Product, Rows: columns, Weight: w, TransA: transposed}
	s.add(step, seqs(s.input(same(k, columns))), seqs(plan.Spaced(out[0], m, columns)))
}

func products(s *scene) {
	for _, shape := range [][2]int{{1, 1}, {5, 67}, {64, 32}, {113, 49}} {
		w := s.weight(shape[0], shape[1])
		for columns := 1; columns <= 17; columns++ {
			s.product(w, false, columns)
			s.product(w, true, columns)
		}
		s.check()
	}
	for _, n := range edges {
		w := s.weight(n, pick(s, edges[:13]...))
		s.product(w, false, pick(s, edges[:16]...))
		s.product(w, true, pick(s, edges[:16]...))
		s.check()
	}
}

func largeProducts(s *scene) {
	shapes := [][3]int{{65, 33, 301}, {17, 4100, 7}, {2, 3, many}, {1024, 256, 5}, {257, 530, 130}, {256, 128, 600}}
	for _, shape := range shapes[:scaled(len(shapes), 4)] {
		w := s.weight(shape[0], shape[1])
		s.product(w, false, shape[2])
		s.product(w, true, shape[2])
		s.check()
	}
}

// deepProducts has results of one, a few and many large tiles, and sums long enough for a
// backend to split its factors. Then it adds numbers that cannot be split.
func deepProducts(s *scene) {
	each := func(m, n, k int) {
		s.product(s.weight(m, k), false, n)
		s.product(s.weight(k, m), true, n)
		s.outer(m, n, k, s.flip())
		s.check()
	}
	for _, shape := range [][3]int{{64, 64, 64}, {33, 32, 531}, {40, 35, 1100}, {36, 32, 640}, {128, 96, 260}, {65, 70, 67}, {256, 160, 136}, {250, 133, 131}} {
		each(shape[0], shape[1], shape[2])
	}
	for _, v := range []float32{inf, -inf, nan} {
		s.draw = func() float32 {
			if s.rand.IntN(1000) == 0 {
				return v
			}
			return pick(s, 0, 1, s.ordinary())
		}
		each(68, 70, 72)
	}
}

// productVersions changes a weight that the backend may have cached, while
// using it in one direction, the other, and both.
func productVersions(s *scene) {
	w := s.weight(70, 45)
	for _, uses := range [][]bool{{false, true}, {false}, {true}, {true, false}} {
		s.plan.Reset()
		for _, transposed := range uses {
			s.product(w, transposed, 3)
			s.product(w, transposed, 100)
		}
		s.compare()
		for i := range w.Rows * w.Cols {
			s.at(w.Addr, i+1)[i] = s.draw()
		}
		w.Version++
	}
}

// productSpecialValues checks that NaN and infinity reach the results that they
// should and no others, and that no zero is skipped.
func productSpecialValues(s *scene) {
	s.draw = func() float32 {
		if s.rand.IntN(60) == 0 {
			return pick(s, inf, -inf, nan)
		}
		return pick(s, 0, s.ordinary())
	}
	for _, transposed := range []bool{false, true} {
		for _, columns := range []int{1, 5, 70} {
			s.product(s.weight(19, 13), transposed, columns)
			s.outer(19, 13, columns/3+1, transposed)
			s.matMul(same(19, 2), same(columns, 2), same(13, 2), transposed, s.flip())
		}
	}
	s.check()
}

func (s *scene) outer(m, n, rows int, accumulate bool) {
	fill := poisoned
	if accumulate {
		fill = s.draw
	}
	in := seqs(s.input(same(m, rows)), s.input(same(n, rows)))
	out := list(s, s.targets(same(m*n, 1), packed, fill))
	s.add(plan.Step{Kind: plan.Outer, Rows: rows, Accumulate: accumulate}, in, seqs(out), plan.Same(m, 1), plan.Same(n, 1))
}

func outers(s *scene) {
	shapes := [][3]int{{1, 1, 1}, {2, 3, many}, {17, 65, 1300}, {64, 64, 64}}
	if !testing.Short() {
		shapes = append(shapes, [3]int{1024, 256, 9}, [3]int{257, 130, 530})
	}
	for _, n := range edges {
		a, b := pick(s, edges[:13]...), pick(s, edges[:13]...)
		shapes = append(shapes, [3]int{n, a, b}, [3]int{a, n, b}, [3]int{a, b, n})
	}
	for n := 1; n <= 17; n++ {
		shapes = append(shapes, [3]int{67, n, 18 - n})
	}
	for _, shape := range shapes {
		s.outer(shape[0], shape[1], shape[2], false)
		s.outer(shape[0], shape[1], shape[2], true)
		s.check()
	}
	// As at the end of a backward pass, steps of very different sizes share a phase.
	s.together = true
	for _, shape := range [][3]int{{3, 5, 2}, {130, 70, 300}, {9, 9, 1}, {64, 20, 300}, {17, 600, 40}} {
		s.outer(shape[0], shape[1], shape[2], shape[0]%2 == 0)
	}
	s.check()
}

func (s *scene) matMul(m, n, k extents, transA, transB bool) {
	step := plan.Step{Kind: plan.MatMul, Rows: len(m), TransA: transA, TransB: transB}
	factor := func(rows, cols extents, transposed bool) (in, pitch plan.Seq) {
		if transposed {
			rows, cols = cols, rows
		}
		pitches, reaches, gap := slices.Clone(rows), slices.Clone(rows), pick(s, 0, 0, 1, 4)
		for r := range rows {
			pitches[r] += gap
			reaches[r] += pitches[r] * (cols[r] - 1)
		}
		return s.input(reaches), list(s, pitches)
	}
	a, aPitch := factor(m, k, transA)
	b, bPitch := factor(k, n, transB)
	s.add(step, seqs(a, b), seqs(s.output(m.times(n))), list(s, m), list(s, n), list(s, k), aPitch, bPitch)
}

func matMuls(s *scene) {
	for variant := range 4 {
		transA, transB := variant&1 != 0, variant&2 != 0
		for _, size := range edges {
			rows := pick(s, 1, 2, 3)
			dim := [3]extents{same(pick(s, edges[:10]...), rows), same(pick(s, edges[:10]...), rows), same(pick(s, 1, 4, 19), rows)}
			dim[s.rand.IntN(3)] = same(size, rows)
			s.matMul(dim[0], dim[1], dim[2], transA, transB)
		}
		s.matMul(s.ragged(40, 20), s.ragged(40, 20), s.ragged(40, 20), transA, transB)
		s.matMul(s.skewed(300, 40), s.skewed(300, 40), s.skewed(4100, 40), transA, transB)
		s.matMul(same(130, 1), same(67, 1), same(scaled(300, 30), 1), transA, transB)
		s.matMul(extents{1, 9, 301, 40}, extents{1, 2, 1, 4}, extents{32, 70, 600, 129}, transA, transB)
		s.check()
	}
	s.matMul(same(1, many), same(1, many), same(2, many), false, false)
	s.check()
}
