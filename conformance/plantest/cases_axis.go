package plantest

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// along applies f along the middle axis of inner by n by outer tensors.
func (s *scene) along(f plan.Func, inner, n, outer extents) {
	lines := inner.times(outer)
	sizes := lines.times(n)
	step := plan.Step{Kind: f.Kind(), Func: f, Rows: len(n)}
	in, results := seqs(s.input(sizes)), sizes
	if step.Kind == plan.Reduce {
		results = lines
	}
	if f.Inputs() == 2 {
		in = append(in, s.input(sizes))
	}
	s.add(step, in, seqs(s.output(results)), list(s, inner), list(s, n), list(s, outer))
}

func reductions(s *scene) { axisShapes(s, plan.Reduce) }

func normalizations(s *scene) { axisShapes(s, plan.Normalize) }

func axisShapes(s *scene, kind plan.Kind) {
	for f := range plan.NumFuncs {
		if f.Kind() != kind {
			continue
		}
		for _, n := range edges {
			s.along(f, same(1, 3), same(n, 3), same(pick(s, 1, 1, 3), 3))
			s.along(f, same(pick(s, 2, 5), 1), same(n, 1), same(2, 1))
			s.along(f, same(n, 2), same(pick(s, 1, 2, 5), 2), same(1, 2))
		}
		s.along(f, same(1, len(edges)), edges, same(1, len(edges)))
		s.along(f, s.ragged(9, 20), s.ragged(40, 20), s.ragged(3, 20))
		s.along(f, same(17, 30), same(17, 30), same(1, 30))
		s.along(f, same(1, 30), same(20, 30), same(20, 30))
		s.along(f, same(1, 40), s.skewed(many, 40), same(1, 40))
		s.along(f, same(1, 3), same(2, 3), s.skewed(scaled(many, 300), 3))
		rows := scaled(many, 300)
		s.along(f, same(1, rows), same(2, rows), same(1, rows))
		s.check()
	}
}

// axisSpecialValues tries ties, masks, NaNs, and scores that overflow or lose
// their digits unless the largest is subtracted first.
func axisSpecialValues(s *scene) {
	for f := plan.NoFunc + 1; f < plan.NumFuncs; f++ {
		if f.Kind() != plan.Reduce && f.Kind() != plan.Normalize {
			continue
		}
		for _, n := range []int{1, 2, 5, 17, 70, 300} {
			sometimes := func(v float32) func() float32 {
				return func() float32 {
					if s.rand.IntN(n+1) < 2 {
						return v
					}
					return s.ordinary()
				}
			}
			draws := []func() float32{
				sometimes(2), sometimes(-inf), sometimes(nan),
				func() float32 { return 0 },
			}
			if f.Inputs() == 1 {
				draws = append(draws, sometimes(inf),
					func() float32 { return -inf },
					func() float32 { return pick(s, inf, -inf, nan, 1) },
					func() float32 { return 1e4 + s.ordinary() },
					func() float32 { return -1e4 + s.ordinary() },
					func() float32 { return 100 * s.ordinary() })
			}
			if f == plan.Norm || f == plan.Center {
				draws = append(draws,
					func() float32 { return 0.7 },
					func() float32 { return 1e30 * s.ordinary() },
					func() float32 { return 1e-30 * s.ordinary() })
			}
			for _, s.draw = range draws {
				s.along(f, same(1, 6), same(n, 6), same(1, 6))
				s.along(f, same(3, 1), same(n, 1), same(2, 1))
				s.along(f, same(1, 1), same(n, 1), same(1, 1))
			}
		}
		s.check()
	}
}

// unreadSoftmaxes gives a gradient of zero to lines that are NaN, as wholly masked ones are.
func unreadSoftmaxes(s *scene) {
	const lines = 6
	for _, f := range []plan.Func{plan.SoftmaxGrad, plan.LogSoftmaxGrad} {
		for _, n := range []int{1, 5, 70, 300} {
			in := seqs(s.literal(slices.Repeat([]float32{nan}, n*lines)), s.literal(make([]float32, n*lines)))
			s.add(plan.Step{Kind: plan.Normalize, Func: f, Rows: 1}, in, seqs(s.output(same(n*lines, 1))),
				plan.Same(1, 1), plan.Same(n, 1), plan.Same(lines, 1))
		}
	}
	s.check()
}
