package kernels

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/team"
)

// rig builds a plan over seeded random memory, for tests and benchmarks.
type rig struct {
	plan.Plan
	rand   *rand.Rand
	memory [][]float32
}

func newRig() *rig { return &rig{rand: rand.New(rand.NewPCG(1, 2))} }

// runner returns a function that runs the plan.
func (r *rig) runner(tb testing.TB, instructions string, threads int) func() {
	tb.Helper()
	t := team.New(threads)
	tb.Cleanup(t.Close)
	runner, err := newRunner(instructions, t)
	if err != nil {
		tb.Fatal(err)
	}
	return func() {
		runner.Run(&r.Plan)
		runtime.KeepAlive(r)
	}
}

// floats returns the address of n numbers between 0 and 1.
func (r *rig) floats(n int) plan.Addr {
	s := hostmem.Aligned(n, 4*lineFloats)
	for i := range s {
		s[i] = r.rand.Float32()
	}
	r.memory = append(r.memory, s)
	return hostmem.Addr(s)
}

// dense returns rows that lie end to end.
func (r *rig) dense(rows, width int) plan.Seq { return plan.Spaced(r.floats(rows*width), width, rows) }

// shuffled returns rows in a random order.
func (r *rig) shuffled(rows, width int) plan.Seq {
	first, words := r.floats(rows*width), make([]uint64, rows)
	for i, row := range r.rand.Perm(rows) {
		words[i] = uint64(first.Plus(row * width))
	}
	return r.List(words)
}

// add appends a step whose extents are the same in every row.
func (r *rig) add(s plan.Step, in, out []plan.Seq, extents ...int) {
	var dim []plan.Seq
	for _, n := range extents {
		dim = append(dim, plan.Same(n, s.Rows))
	}
	r.Add(s, in, out, dim)
}

func seqs(s ...plan.Seq) []plan.Seq { return s }

func (r *rig) product(rows, depth, cols int, transposed bool) *plan.Weight {
	w := &plan.Weight{Addr: r.floats(rows * depth), Rows: rows, Cols: depth}
	if transposed {
		w.Rows, w.Cols = depth, rows
	}
	s := plan.Step{Kind: plan.Product, Rows: cols, Weight: w, TransA: transposed}
	r.add(s, seqs(r.shuffled(cols, depth)), seqs(r.dense(cols, rows)))
	return w
}

func (r *rig) outer(rows, cols, terms int) {
	r.Add(plan.Step{Kind: plan.Outer, Rows: terms}, seqs(r.shuffled(terms, rows), r.shuffled(terms, cols)),
		seqs(r.dense(1, rows*cols)), seqs(plan.Same(rows, 1), plan.Same(cols, 1)))
}

func (r *rig) matMul(count, rows, depth, cols int, transA, transB bool) {
	aPitch, bPitch := rows, depth
	if transA {
		aPitch = depth
	}
	if transB {
		bPitch = cols
	}
	r.add(plan.Step{Kind: plan.MatMul, Rows: count, TransA: transA, TransB: transB},
		seqs(r.dense(count, rows*depth), r.dense(count, depth*cols)), seqs(r.dense(count, rows*cols)), rows, cols, depth, aPitch, bPitch)
}

func (r *rig) gather(rows, sources, width int) {
	bounds := plan.Seq{Stride: int64(sources), Len: int32(rows + 1)}
	r.Add(plan.Step{Kind: plan.Gather, Rows: rows},
		seqs(r.shuffled(rows*sources, width)), seqs(r.dense(rows, width)), seqs(plan.Same(width, rows), bounds))
}

// skewedGather adds rows of many widths, of which every tenth has most of the sources.
func (r *rig) skewedGather(rows int) {
	var g plan.Gatherer
	for row := range rows {
		width, sources := 1+r.rand.IntN(500), r.rand.IntN(3)
		if row%10 == 0 {
			sources = 300
		}
		g.Row(r.floats(width), width)
		for i, first := 0, r.floats(sources*width); i < sources; i++ {
			g.Source(first.Plus(i * width))
		}
	}
	g.AddTo(&r.Plan)
}

func (r *rig) reduce(f plan.Func, rows, inner, length, outer int) {
	r.add(plan.Step{Kind: plan.Reduce, Func: f, Rows: rows},
		seqs(r.dense(rows, inner*length*outer)), seqs(r.dense(rows, inner*outer)), inner, length, outer)
}

func (r *rig) normalize(f plan.Func, rows, inner, length, outer int) {
	size := inner * length * outer
	r.add(plan.Step{Kind: plan.Normalize, Func: f, Rows: rows},
		seqs(r.dense(rows, size)), seqs(r.dense(rows, size)), inner, length, outer)
}

func (r *rig) transpose(count, rows, cols int) {
	r.add(plan.Step{Kind: plan.Strided, Rows: count},
		seqs(r.dense(count, rows*cols)), seqs(r.dense(count, rows*cols)), rows, cols, 1, 1, cols, 1, 0, 0)
}

func (r *rig) random(rows, width int) {
	r.add(plan.Step{Kind: plan.Random, Rows: rows}, nil, seqs(r.dense(rows, width)), width, 1)
}

// selection adds an Index or a Scatter with one list of indices, or one for each lane.
func (r *rig) selection(kind plan.Kind, rows, inner, n, m, outer int, perLane bool) {
	count, strides := m, []int{0, 1, 0}
	if perLane {
		count, strides = inner*m*outer, []int{1, inner, inner * m}
	}
	indices := r.floats(count)
	for i := range count {
		*hostmem.At(indices.Plus(i)) = float32(r.rand.IntN(n))
	}
	from, to := r.dense(rows, inner*n*outer), r.dense(rows, inner*m*outer)
	if kind == plan.Scatter {
		from, to = to, from
	}
	r.add(plan.Step{Kind: kind, Rows: rows}, seqs(from, plan.Spaced(indices, 0, rows)), seqs(to),
		append([]int{inner, n, m, outer}, strides...)...)
}

func (r *rig) topK(rows, n, m, outer int) {
	r.add(plan.Step{Kind: plan.TopK, Rows: rows}, seqs(r.dense(rows, n*outer)), seqs(r.dense(rows, m*outer)), 1, n, m, outer)
}

func (r *rig) invert(rows, n int) {
	r.add(plan.Step{Kind: plan.Invert, Rows: rows}, seqs(r.dense(rows, n*n)), seqs(r.dense(rows, 2*n*n+1)), n)
}

// lstm adds a cell whose gates are the sum of two products and a shared bias.
func (r *rig) lstm(rows, width int) {
	var b elem.Builder
	gate := func(op elem.Op, i int) elem.Value {
		return b.Apply(op, b.Sum(b.Sum(b.Load(0, i*width), b.Load(1, i*width)), b.Load(2, i*width)))
	}
	c := b.Sum(b.Apply(elem.Mul, gate(elem.Sigmoid, 0), gate(elem.Tanh, 3)), b.Apply(elem.Mul, gate(elem.Sigmoid, 1), b.Load(3, 0)))
	b.Store(0, 0, c)
	b.Store(1, 0, b.Apply(elem.Mul, gate(elem.Sigmoid, 2), b.Apply(elem.Tanh, c)))
	r.add(plan.Step{Kind: plan.Map, Rows: rows, Program: b.Program()},
		seqs(r.shuffled(rows, 4*width), r.dense(rows, 4*width), plan.Spaced(r.floats(4*width), 0, rows), r.shuffled(rows, width)),
		seqs(r.dense(rows, width), r.dense(rows, width)), width)
}

// adam adds an update in place, which a scalar could switch off.
func (r *rig) adam(rows, width int) {
	var b elem.Builder
	w, m, v, g := b.Load(0, 0), b.Load(1, 0), b.Load(2, 0), b.Apply(elem.Mul, b.Load(3, 0), b.Scalar(4, 0))
	m2, v2 := b.With(elem.Blend, 0.9, m, g), b.With(elem.Blend, 0.999, v, b.Apply(elem.Mul, g, g))
	w2 := b.Apply(elem.Sub, w, b.Apply(elem.Mul, b.Scalar(4, 1), b.With(elem.Adam, 1e-8, m2, v2)))
	for i, pair := range [][2]elem.Value{{w2, w}, {m2, m}, {v2, v}} {
		b.Store(i, 0, b.Apply(elem.Select, b.Scalar(4, 2), pair[0], pair[1]))
	}
	in := seqs(r.dense(rows, width), r.dense(rows, width), r.dense(rows, width), r.dense(rows, width), plan.Spaced(r.floats(3), 0, rows))
	r.add(plan.Step{Kind: plan.Map, Rows: rows, Program: b.Program(), InPlace: true}, in, in[:3], width)
}

// bias adds a shared vector to scattered rows.
func (r *rig) bias(rows, width int) {
	var b elem.Builder
	b.Store(0, 0, b.Sum(b.Load(0, 0), b.Load(1, 0)))
	r.add(plan.Step{Kind: plan.Map, Rows: rows, Program: b.Program()},
		seqs(r.shuffled(rows, width), plan.Spaced(r.floats(width), 0, rows)), seqs(r.dense(rows, width)), width)
}
