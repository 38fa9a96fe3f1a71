package kernels

import (
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// The results themselves are checked by the conformance suite, in package exec.

// everyPrimitive has steps that are large enough to be divided among threads, by
// rows and within rows.
func everyPrimitive() *rig {
	r := newRig()
	r.product(300, 700, 3, false)
	r.product(300, 100, 200, true)
	r.product(17, 600, 100, false)
	r.product(70, 60, 900, false)
	r.outer(130, 100, 300)
	r.outer(5, 300, 700)
	r.matMul(2, 100, 150, 70, true, true)
	r.matMul(2, 70, 150, 100, false, false)
	r.matMul(1, 1000, 300, 2, true, false)
	r.lstm(40, 400)
	r.lstm(300, 17)
	r.adam(2, 20000)
	r.gather(1, 1000, 300)
	r.gather(300, 3, 200)
	r.gather(2, 1, 100000)
	r.skewedGather(45)
	r.reduce(plan.Sum, 1, 300, 600, 2)
	r.reduce(plan.SumSquares, 2, 1, 10000, 10)
	r.normalize(plan.Softmax, 2, 7, 300, 5)
	r.normalize(plan.LogSoftmax, 1000, 1, 17, 1)
	r.transpose(2, 200, 150)
	r.random(2, 10000)
	r.reduce(plan.LogSumExp, 3, 170, 17, 3)
	r.reduce(plan.LogSumExp, 2, 1, 10000, 3)
	r.normalize(plan.Softmax, 5, 1, 20, 130)
	r.normalize(plan.CumSum, 2, 7, 300, 5)
	for _, kind := range []plan.Kind{plan.Index, plan.Scatter} {
		r.selection(kind, 1, 100, 30, 200, 2, false)
		r.selection(kind, 2, 100, 30, 200, 1, true)
		r.selection(kind, 1, 1, 300, 3000, 9, false)
	}
	r.standardize(plan.Standardize, plan.Centered, 2, 130, 100)
	r.standardize(plan.StandardizeGrad, plan.Centered, 2, 5000, 9)
	r.rotate(2, 32, 4, 300)
	r.topK(2, 5000, 10, 9)
	r.invert(9, 30)
	r.everyAttention()
	return r
}

func TestResultsIgnoreThreads(t *testing.T) {
	for _, instructions := range Available() {
		want := everyPrimitive()
		want.runner(t, instructions, 1)()
		for _, threads := range []int{2, 3, 7, 32} {
			got := everyPrimitive()
			got.runner(t, instructions, threads)()
			for i := range got.memory {
				if slices.Compare(got.memory[i], want.memory[i]) != 0 {
					t.Errorf("%s: operand %d differs between 1 and %d threads", instructions, i, threads)
				}
			}
		}
	}
}

func TestWarmRunsAllocateNothing(t *testing.T) {
	r := everyPrimitive()
	r.product(100, 100, 1, true)
	run := r.runner(t, Available()[0], 1)
	if n := testing.AllocsPerRun(3, func() { r.Steps[len(r.Steps)-1].Version++; run() }); n != 0 {
		t.Errorf("a run allocates %v times", n)
	}
}

func TestLongSumsStayAccurate(t *testing.T) {
	const n, term = 1 << 20, float32(0.1) // a running sum in float32 is 1% off
	for _, instructions := range Available() {
		r := newRig()
		terms, sums := r.floats(n), r.floats(2)
		copy(hostmem.Floats(terms, n), slices.Repeat([]float32{term}, n))
		r.add(plan.Step{Kind: plan.Reduce, Func: plan.Sum, Rows: 1},
			seqs(plan.Spaced(terms, 0, 1)), seqs(plan.Spaced(sums, 0, 1)), 1, n, 1)
		r.Add(plan.Step{Kind: plan.Gather, Rows: 1}, seqs(plan.Spaced(terms, 1, n)),
			seqs(plan.Spaced(sums.Plus(1), 0, 1)), seqs(plan.Same(1, 1), plan.Seq{Stride: n, Len: 2}))
		r.runner(t, instructions, 2)()
		for i, got := range hostmem.Floats(sums, 2) {
			if math.Abs(float64(got/(n*term))-1) > 1e-5 {
				t.Errorf("%s: %v gives %g, want %g", instructions, r.Steps[i].Kind, got, n*term)
			}
		}
	}
}
