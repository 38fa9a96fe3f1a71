//go:build unix

package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/elem"
)

// mapper runs kernels on fenced operands.
type mapper struct{ dst, a, b, c *fence }

func newMapper(t *testing.T) mapper {
	t.Helper()
	return mapper{newFence(t), newFence(t), newFence(t), newFence(t)}
}

func (m mapper) run(kernel Map, a, b, c []float32, k float32) []float32 {
	kernel(m.dst.hold(guards(len(a))), m.a.hold(a), m.b.hold(b), m.c.hold(c), 0, len(a), k)
	return m.dst.take()
}

// check compares an operation with its definition, to within a relative error, or
// as a denormal number.
func (m mapper) check(t *testing.T, s *Set, op elem.Op, a, b, c []float32, k float32) {
	t.Helper()
	const tolerance = 4e-7
	for i, got := range m.run(s.Maps[op], a, b, c, k) {
		want := op.Info().Eval(a[i], b[i], c[i], k)
		near := math.Abs(float64(got)-float64(want)) <= tolerance*math.Abs(float64(want))+minNormal
		if same(got, want) || near && !math.IsInf(float64(want), 0) {
			continue
		}
		t.Fatalf("%v(%g, %g, %g; %g) = %g, want %g", op, a[i], b[i], c[i], k, got, want)
	}
}

func same(x, y float32) bool { return x == y || isNaN(x) && isNaN(y) }

func normals(r *rand.Rand, n int, scale float64) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(r.NormFloat64() * scale)
	}
	return x
}

func TestMapsAreAccurate(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set, r *rand.Rand) {
		const n = 4096
		m := newMapper(t)
		anyBits := make([]float32, n)
		for i := range anyBits {
			anyBits[i] = math.Float32frombits(r.Uint32())
		}
		for op := range elem.NumOps {
			for _, a := range [][]float32{anyBits, normals(r, n, 1e-4), normals(r, n, 0.3), normals(r, n, 2), normals(r, n, 50)} {
				m.check(t, s, op, a, normals(r, n, 1), normals(r, n, 1), 0.25)
			}
		}
	})
}

func TestMapsOnSpecialValues(t *testing.T) {
	special := []float32{float32(math.NaN())}
	for _, x := range []float32{0, 1e-45, 1e-39, minNormal, 0.25, 1, 10, 87.5, 88.7, 88.8, 104, 1e30, math.MaxFloat32, float32(math.Inf(1))} {
		special = append(special, x, -x)
	}
	a := slices.Repeat(special, len(special))
	b := slices.Sorted(slices.Values(a))
	eachSet(t, func(t *testing.T, s *Set, _ *rand.Rand) {
		m := newMapper(t)
		for op := range elem.NumOps {
			for _, k := range []float32{0, 0.25, 1} {
				m.check(t, s, op, a, b, guards(len(a)), k)
			}
		}
	})
}

func TestMapsIgnorePositionAndLength(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set, r *rand.Rand) {
		m, size := newMapper(t), slices.Max(lengths)
		a, b, c := normals(r, size, 2), normals(r, size, 2), normals(r, size, 2)
		for op, kernel := range append(s.Maps[:], s.Copy, s.GELU) {
			all := m.run(kernel, a, b, c, 0.25)
			for _, n := range lengths {
				from := size - n
				if !slices.EqualFunc(m.run(kernel, a[from:], b[from:], c[from:], 0.25), all[from:], same) {
					t.Fatalf("kernel %d gives other results for the last %d elements alone", op, n)
				}
			}
		}
		if !slices.Equal(m.run(s.Copy, a, b, c, 0), a) {
			t.Error("Copy changes its operand")
		}
	})
}

func TestPairsHaveTheBitsOfTwoPasses(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set, r *rand.Rand) {
		const n, k = 1001, 0.25
		m := newMapper(t)
		x := [][]float32{normals(r, n, 3), normals(r, n, 3), normals(r, n, 3), guards(n), guards(n)}
		for i := range n / 2 {
			x[i%3][r.IntN(n/4)] = float32([]float64{0, math.Inf(1), math.Inf(-1), math.NaN()}[r.IntN(4)])
		}
		for pair, kernel := range s.Pairs {
			inner := slices.Clone(m.run(s.Maps[pair.Inner], x[0], x[1], x[2], k))
			args := slices.Insert(slices.Clone(x[pair.Inner.Info().Arity:]), pair.At, inner)
			want := slices.Clone(m.run(s.Maps[pair.Outer], args[0], args[1], args[2], k))
			if !slices.EqualFunc(m.run(kernel, x[0], x[1], x[2], k), want, same) {
				t.Errorf("%v differs from its operations", pair)
			}
		}
	})
}

func TestGELUIsAccurateBesideItsOperand(t *testing.T) {
	const tolerance = 4e-7
	eachSet(t, func(t *testing.T, s *Set, r *rand.Rand) {
		m, inf := newMapper(t), float32(math.Inf(1))
		for _, a := range [][]float32{normals(r, 4096, 1e-4), normals(r, 4096, 0.5), normals(r, 4096, 4), {0, 1e30, -1e30, inf, -inf, inf - inf}} {
			for i, got := range m.run(s.GELU, a, a, a, 0) {
				want := elem.GELU.Info().Eval(a[i], 0, 0, 0)
				if near := math.Abs(float64(got-want)) <= tolerance*min(math.Abs(float64(a[i])), 4); !near && !same(got, want) {
					t.Fatalf("GELU(%g) = %g, want %g", a[i], got, want)
				}
			}
		}
	})
}

func TestBlendLeavesNoDenormals(t *testing.T) {
	eachSet(t, func(t *testing.T, s *Set, _ *rand.Rand) {
		zeros := make([]float32, 3)
		got := newMapper(t).run(s.Maps[elem.Blend], []float32{minNormal, -minNormal, 2 * minNormal}, zeros, zeros, 0.5)
		if want := []float32{0, 0, minNormal}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
