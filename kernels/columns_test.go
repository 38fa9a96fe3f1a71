package kernels

import (
	"fmt"
	"math"
	"testing"

	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// standardize adds a step with all its operands, whose columns have a mean near 0.
func (r *rig) standardize(kind plan.Kind, f plan.Func, rows, n, columns int) {
	size := n * columns
	x := r.floats(rows * size)
	for i := range rows * size {
		*hostmem.At(x.Plus(i)) -= 0.5
	}
	shared := func() plan.Seq { return plan.Spaced(r.floats(n), 0, rows) }
	in, out := seqs(plan.Spaced(x, size, rows), shared(), shared()), seqs(r.dense(rows, size))
	if kind == plan.StandardizeGrad {
		in[2], out = r.dense(rows, size), append(out, r.dense(rows, size))
	}
	r.add(plan.Step{Kind: kind, Func: f, Rows: rows}, in, out, n, columns, int(math.Float32bits(1e-5)))
}

func (r *rig) rotate(rows, size, heads, columns int) {
	n := size * heads * columns
	r.add(plan.Step{Kind: plan.Rotate, Rows: rows}, seqs(r.dense(rows, n)), seqs(r.dense(rows, n)),
		size, heads, columns, 0, int(math.Float32bits(1e4)))
}

func BenchmarkStandardize(b *testing.B) {
	const columns = 20
	for _, kind := range []plan.Kind{plan.Standardize, plan.StandardizeGrad} {
		for _, f := range []plan.Func{plan.Centered, plan.NoFunc} {
			benchRows(b, fmt.Sprint(kind, ",", f), [][2]int{{1400, 128}, {1400, 384}},
				func(r *rig, all, n int) { r.standardize(kind, f, all/columns, n, columns) })
		}
	}
}

func BenchmarkRotate(b *testing.B) {
	const columns = 20
	for _, size := range []int{32, 64} {
		benchRows(b, fmt.Sprint("Heads of ", size), [][2]int{{1400, 128}, {1400, 384}},
			func(r *rig, all, n int) { r.rotate(all/columns, size, n/size, columns) })
	}
}
