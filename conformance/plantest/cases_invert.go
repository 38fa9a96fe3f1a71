package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
)

// invert inverts matrices that are near 2I, until change has been at them.
func (s *scene) invert(n extents, change func(a []float32, n int)) {
	sizes := n.times(n)
	in, results := s.place(sizes, s.anyLayout(scattered), s.ordinary), make(extents, len(n))
	for r, addr := range in {
		a := s.at(addr, sizes[r])
		for i := range a {
			a[i] /= 2 * float32(math.Sqrt(float64(n[r])))
		}
		for k := range n[r] {
			a[k+k*n[r]] += 2
		}
		change(a, n[r])
		results[r] = 2*sizes[r] + 1
	}
	s.add(plan.Step{Kind: plan.Invert, Rows: len(n)}, seqs(list(s, in)), seqs(s.output(results)), list(s, n))
}

func unchanged([]float32, int) {}

func inverses(s *scene) {
	// shuffle makes pivoting necessary, and gives the determinant either sign.
	shuffle := func(a []float32, n int) {
		s.rand.Shuffle(n, func(j, k int) {
			for i := range n {
				a[i+j*n], a[i+k*n] = a[i+k*n], -a[i+j*n]
			}
		})
	}
	for _, change := range []func(a []float32, n int){
		unchanged,
		shuffle,
		func(a []float32, n int) { // zeros wherever there is no pivot
			for i := range a {
				if i%n != i/n {
					a[i] = 0
				}
			}
			shuffle(a, n)
		},
		func(a []float32, _ int) { // a determinant that float32 cannot hold
			for i := range a {
				a[i] *= 1e6
			}
		},
		func(a []float32, n int) { clear(a[s.rand.IntN(n)*n:][:n]) },
		func(a []float32, n int) {
			for i := s.rand.IntN(n); i < len(a); i += n {
				a[i] = 0
			}
		},
		func(a []float32, _ int) { a[s.rand.IntN(len(a))] = nan },
	} {
		for _, n := range edges[:16] {
			s.invert(same(n, pick(s, 1, 3)), change)
		}
		s.invert(s.ragged(14, 40), change)
		s.check()
	}
	s.invert(s.skewed(scaled(260, 70), 5), shuffle)
	s.invert(same(2, scaled(many, 300)), shuffle)
	s.invert(same(2, 1), func(a []float32, _ int) { copy(a, []float32{1, 2, 2, 4}) })
	s.check()
}
