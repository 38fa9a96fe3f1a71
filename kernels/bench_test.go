package kernels

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/shoal-ml/shoal/internal/plan"
)

// bench runs a plan on each instruction set, with GOMAXPROCS threads. It
// reports the rate of the fastest run, which a busy machine disturbs least. Units
// are in billions a second.
func bench(b *testing.B, name string, units int, unit string, build func(*rig)) {
	b.Helper()
	for _, instructions := range Available() {
		b.Run(name+"/"+instructions, func(b *testing.B) {
			r := newRig()
			build(r)
			run, best := r.runner(b, instructions, runtime.GOMAXPROCS(0)), time.Duration(math.MaxInt64)
			for b.Loop() {
				start := time.Now()
				run()
				best = min(best, time.Since(start))
			}
			b.ReportMetric(float64(best.Nanoseconds()), "best-ns")
			b.ReportMetric(float64(units)/float64(best.Nanoseconds()), unit)
		})
	}
}

func benchProducts(b *testing.B, shapes [][3]int, build func(r *rig, rows, depth, cols int)) {
	b.Helper()
	for _, s := range shapes {
		bench(b, fmt.Sprintf("%dx%dx%d", s[0], s[1], s[2]), 2*s[0]*s[1]*s[2], "GFLOP/s", func(r *rig) { build(r, s[0], s[1], s[2]) })
	}
}

func BenchmarkNarrowProduct(b *testing.B) {
	var shapes [][3]int
	for _, cols := range []int{1, 2, 4, 7, 8, 16, 32, 64} {
		shapes = append(shapes, [3]int{1024, 256, cols}, [3]int{256, 1024, cols})
	}
	shapes = append(shapes, [][3]int{{256, 256, 1}, {256, 256, 8}, {256, 512, 16}, {200, 50, 8}, {1200, 300, 8}, {2048, 512, 1}, {2048, 512, 8}}...)
	benchProducts(b, shapes, func(r *rig, rows, depth, cols int) { r.product(rows, depth, cols, false) })
}

func BenchmarkWideProduct(b *testing.B) {
	benchProducts(b, [][3]int{
		{1024, 512, 1000}, {1024, 256, 1000}, {512, 1024, 1000}, {256, 256, 1200}, {300, 300, 1000}, {100, 100, 1000},
		{50, 50, 1000}, {17, 512, 1000}, {512, 17, 1000}, {5, 256, 1000}, {256, 5, 1000},
	}, func(r *rig, rows, depth, cols int) { r.product(rows, depth, cols, false) })
}

func BenchmarkOuter(b *testing.B) {
	benchProducts(b, [][3]int{
		{1024, 1200, 256}, {1024, 1200, 512}, {256, 1200, 512}, {300, 1200, 300}, {17, 1200, 512}, {5, 2400, 256},
		{1024, 1, 256}, {1024, 20, 256},
	}, func(r *rig, rows, depth, cols int) { r.outer(rows, cols, depth) })
}

func BenchmarkMatMul(b *testing.B) {
	const count = 64
	for _, s := range [][3]int{{20, 32, 20}, {256, 20, 1}, {128, 128, 128}} {
		for _, transA := range []bool{false, true} {
			bench(b, fmt.Sprintf("%dx%dx%d,TransA=%t", s[0], s[1], s[2], transA), 2*count*s[0]*s[1]*s[2], "GFLOP/s",
				func(r *rig) { r.matMul(count, s[0], s[1], s[2], transA, false) })
		}
	}
}

func BenchmarkTallMatMul(b *testing.B) {
	benchProducts(b, [][3]int{{8000, 384, 1}, {8000, 384, 8}, {8000, 384, 16}, {8000, 384, 64}, {20, 32, 1}, {20, 256, 8}},
		func(r *rig, rows, depth, cols int) { r.matMul(1, rows, depth, cols, true, false) })
}

func BenchmarkPackWeight(b *testing.B) {
	for _, transposed := range []bool{false, true} {
		b.Run(fmt.Sprintf("TransA=%t", transposed), func(b *testing.B) {
			r := newRig()
			w := r.product(1024, 512, 1, transposed)
			run := r.runner(b, Available()[0], runtime.GOMAXPROCS(0))
			b.SetBytes(int64(4 * w.Rows * w.Cols))
			for b.Loop() {
				r.Steps[0].Version++
				run()
			}
		})
	}
}

func benchRows(b *testing.B, name string, shapes [][2]int, build func(r *rig, rows, width int)) {
	b.Helper()
	for _, s := range shapes {
		bench(b, fmt.Sprintf("%s,%dx%d", name, s[0], s[1]), s[0]*s[1], "Gelem/s", func(r *rig) { build(r, s[0], s[1]) })
	}
}

func BenchmarkMap(b *testing.B) {
	benchRows(b, "LSTM", [][2]int{{1, 256}, {8, 256}, {64, 256}, {2000, 256}, {64, 50}, {64, 300}}, (*rig).lstm)
	benchRows(b, "Adam", [][2]int{{192, 16384}, {1000, 256}}, (*rig).adam)
	benchRows(b, "Bias", [][2]int{{2000, 1}, {2000, 5}, {2000, 17}, {2000, 50}, {2000, 1024}}, (*rig).bias)
}

func BenchmarkGather(b *testing.B) {
	benchRows(b, "Copy", [][2]int{{2000, 1}, {2000, 256}}, func(r *rig, rows, width int) { r.gather(rows, 1, width) })
	benchRows(b, "Pairs", [][2]int{{2000, 256}}, func(r *rig, rows, width int) { r.gather(rows/2, 2, width) })
	benchRows(b, "Sum", [][2]int{{2000, 1}, {2000, 17}, {1200, 1024}}, func(r *rig, rows, width int) { r.gather(1, rows, width) })
}

func BenchmarkAxis(b *testing.B) {
	benchRows(b, "SumSquares", [][2]int{{192, 16384}}, func(r *rig, rows, n int) { r.reduce(plan.SumSquares, rows, 1, n, 1) })
	benchRows(b, "LogSoftmax", [][2]int{{2000, 5}, {2000, 17}, {64, 10000}},
		func(r *rig, rows, n int) { r.normalize(plan.LogSoftmax, rows, 1, n, 1) })
	square := [][2]int{{64, 17 * 17}}
	benchRows(b, "LogSumExpDown", square, func(r *rig, rows, _ int) { r.reduce(plan.LogSumExp, rows, 1, 17, 17) })
	benchRows(b, "LogSumExpAcross", square, func(r *rig, rows, _ int) { r.reduce(plan.LogSumExp, rows, 17, 17, 1) })
	benchRows(b, "Attention", [][2]int{{64, 20 * 20}}, func(r *rig, rows, _ int) { r.normalize(plan.Softmax, rows, 1, 20, 20) })
}

func BenchmarkIndex(b *testing.B) {
	const rows, n, m = 64, 20, 60
	for _, kind := range []plan.Kind{plan.Index, plan.Scatter} {
		for _, inner := range []int{1, 50} {
			for _, perLane := range []bool{false, true} {
				bench(b, fmt.Sprintf("%v,inner=%d,perLane=%t", kind, inner, perLane), rows*inner*m, "Gelem/s",
					func(r *rig) { r.selection(kind, rows, inner, n, m, 1, perLane) })
			}
		}
	}
}

func BenchmarkTopK(b *testing.B) {
	for _, s := range [][2]int{{50000, 5}, {4000, 4000}} {
		bench(b, fmt.Sprintf("%dof%d", s[1], s[0]), s[0], "Gelem/s", func(r *rig) { r.topK(1, s[0], s[1], 1) })
	}
}

func BenchmarkStrided(b *testing.B) {
	benchRows(b, "Transpose", [][2]int{{20, 32}, {500, 300}}, func(r *rig, rows, cols int) { r.transpose(1, rows, cols) })
}

func BenchmarkRandom(b *testing.B) { benchRows(b, "Uniform", [][2]int{{1000, 256}}, (*rig).random) }
