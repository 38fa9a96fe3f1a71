package plantest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// anyStep adds a small step of a random kind, or now and then a wide product,
// which a backend may run by other means than its neighbours.
func (s *scene) anyStep() {
	rows, n := 1+s.rand.IntN(12), pick(s, edges[:16]...)
	switch kind := plan.Kind(s.rand.IntN(int(plan.NumKinds))); kind {
	case plan.Map:
		s.mapStep(cell(n), same(n, rows), false)
	case plan.Gather:
		s.gather(s.ragged(n, rows), s.ragged(4, rows), s.flip())
	case plan.Product:
		s.product(s.weight(n, 48), s.flip(), pick(s, rows, rows, 200))
	case plan.Outer:
		s.outer(n, 24, pick(s, rows, rows, 200), s.flip())
	case plan.MatMul:
		s.matMul(s.ragged(9, rows), s.ragged(9, rows), s.ragged(n, rows), s.flip(), s.flip())
	case plan.Strided:
		s.strided([4]extents{s.ragged(n, rows), s.ragged(5, rows), same(2, rows), same(1, rows)})
	case plan.Reduce, plan.Normalize:
		f := plan.NoFunc
		for f.Kind() != kind {
			f = plan.Func(s.rand.IntN(int(plan.NumFuncs)))
		}
		s.along(f, s.ragged(2, rows), s.ragged(n, rows), s.ragged(2, rows))
	case plan.Random:
		s.random(s.ragged(n, rows))
	case plan.Index, plan.Scatter:
		s.selection(kind, s.rand.IntN(8), s.ragged(3, rows), s.ragged(n, rows), s.ragged(n, rows), s.ragged(2, rows))
	case plan.TopK:
		lengths := s.ragged(n, rows)
		s.topK(s.ragged(2, rows), lengths, s.upTo(lengths), s.ragged(2, rows))
	case plan.Standardize, plan.StandardizeGrad:
		s.standardize(s.anyNorm(kind), s.ragged(n, rows), s.ragged(4, rows))
	case plan.Rotate:
		s.rotate(s.ragged(n, rows), s.ragged(3, rows), s.ragged(3, rows), s.ragged(50, rows))
	case plan.Invert:
		s.invert(s.ragged(7, rows), unchanged)
	case plan.Attend, plan.AttendGrad:
		s.attend(attentionCase{bias: s.flip(), rows: s.raggedAttention(20, 1+rows/4)})
	default:
		s.t.Fatalf("no case for %v", kind)
	}
}

// squash adds a phase that puts the tanh of all outputs so far into a new pool,
// for later steps to read.
func (s *scene) squash() {
	var from []plan.Addr
	var n extents
	for _, w := range s.written {
		from, n = append(from, w.addr), append(n, w.n)
	}
	to := s.place(n, packed, poisoned)
	s.phase++
	s.add(plan.Step{Kind: plan.Map, Rows: len(n), Program: single(elem.Tanh, 0)}, seqs(list(s, from)), seqs(list(s, to)), list(s, n))
	s.phase++
	s.written, s.pool = nil, span{to[0], n.total()}
}

// phases runs chains of phases, each of independent steps that read what the
// phases before them wrote.
func phases(s *scene) {
	for i := range scaled(12, 4) {
		s.plan.Serial = i%4 == 3
		s.together = !s.plan.Serial
		for range 6 {
			for range pick(s, 1, 2, 5, 20) {
				s.anyStep()
			}
			s.squash()
		}
		s.check()
	}
}

// reuse shuffles rows back and forth between two buffers, so that each phase
// overwrites what the one before it read.
func reuse(s *scene) {
	const rows, n = 40, 65
	from, to := s.place(same(n, rows), packed, s.draw), s.place(same(n, rows), packed, poisoned)
	for range scaled(600, 50) {
		s.rand.Shuffle(rows, func(i, j int) { from[i], from[j] = from[j], from[i] })
		s.add(plan.Step{Kind: plan.Gather, Rows: rows}, seqs(list(s, from)), seqs(list(s, to)),
			plan.Same(n, rows), plan.Seq{Stride: 1, Len: rows + 1})
		from, to = to, from
	}
	s.check()
}

// queue runs many plans without waiting, through one Plan and one upload slice
// that it rewrites as soon as Run returns. Each adds to a running total.
func queue(s *scene) {
	const rows, n = 5, 33
	data, total := make([]float32, rows*n), make([]float32, rows*n)
	from, to := s.reserve(rows*n), s.reserve(rows*n)
	add := single(elem.Add, 0)
	var got, want [][]float32
	for round := range scaled(200, 40) {
		s.plan.Reset()
		if round == 0 {
			s.plan.Upload(to, slices.Clone(total))
		}
		sources := make([]plan.Addr, rows)
		for r, source := range s.rand.Perm(rows) {
			sources[r] = from.Plus(source * n)
			for i := range n {
				data[source*n+i] = s.draw()
				total[r*n+i] += data[source*n+i]
			}
		}
		got, want = append(got, make([]float32, rows*n)), append(want, slices.Clone(total))
		sums := plan.Spaced(to, n, rows)
		s.plan.Upload(from, data)
		s.plan.Add(plan.Step{Kind: plan.Map, Rows: rows, Program: add, InPlace: true},
			seqs(sums, list(s, sources)), seqs(sums), seqs(plan.Same(n, rows)))
		s.plan.Download(to, got[round])
		must(s.t, s.backend.Run(&s.plan))
	}
	must(s.t, s.backend.Wait())
	for round := range want {
		if !slices.Equal(got[round], want[round]) {
			s.t.Fatalf("plan %d downloaded %v, want %v", round, got[round], want[round])
		}
	}
}

// concurrent runs plans from several goroutines. Each has its own memory, but
// all multiply by one weight, whose cache they race to fill.
func concurrent(t *testing.T, b device.Backend) {
	const workers, share = 4, 1 << 19
	common := newScene(t, b, alloc(t, b, (workers+1)*share), 0, false)
	w := common.weight(70, 45)
	common.run(b, nil)
	var group sync.WaitGroup
	for i := 1; i <= workers; i++ {
		group.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				s := newScene(t, b, common.base.Plus(i*share), uint64(i), false)
				for range scaled(10, 3) {
					s.product(w, s.flip(), pick(s, 1, 9, 100))
					s.anyStep()
					s.compareBeside(common)
				}
			})
		})
	}
	group.Wait()
}

// compareBeside tests a plan that also reads the image of a scene at a lower
// address.
func (s *scene) compareBeside(other *scene) {
	s.t.Helper()
	offset := int(s.base-other.base) / 4
	beside := func(all, own []float32) []float32 {
		return append(flat.Zeroed(append(all[:0], other.image...), offset), own...)
	}
	s.first = s.run(s.backend, s.first)
	s.judged, s.again = beside(s.judged, s.image), beside(s.again, s.first)
	must(s.t, judge(&s.plan, other.base, s.judged, s.again))
}
