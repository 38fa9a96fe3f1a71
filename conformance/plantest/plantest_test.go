package plantest

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/internal/plan"
)

func TestNaiveBackendPasses(t *testing.T) { Run(t, &naive{}) }

// verdict keeps the first fatal message instead of failing the test.
type verdict struct {
	testing.TB
	message string
}

func (v *verdict) Fatal(args ...any) { v.message = fmt.Sprint(args...); runtime.Goexit() }

func (v *verdict) Fatalf(format string, args ...any) { v.Fatal(fmt.Sprintf(format, args...)) }

func TestDefectsAreCaught(t *testing.T) {
	type defect struct {
		name, want string
		build      func(*scene)
		before     func(*plan.Step)
		after      func(*naive)
	}
	var runs uint32
	stale := map[*plan.Weight]*plan.Weight{}
	defects := []defect{
		{"last row skipped", "poison", randoms, func(s *plan.Step) { s.Rows-- }, nil},
		{"Accumulate ignored", "Outer", outers, func(s *plan.Step) { s.Accumulate = false }, nil},
		{"TransB ignored", "MatMul", matMuls, func(s *plan.Step) { s.TransB = false }, nil},
		{"sum from the wrong end", "CumSumBack", normalizations, func(s *plan.Step) { s.Func = min(s.Func, plan.CumSum) }, nil},
		{"index out of range", "Index", indexes, nil, func(b *naive) {
			if b.out(0)[0] == 0 {
				b.out(0)[0] = b.in(0)[0]
			}
		}},
		{"sum in another order", "Scatter", scatters, nil, func(b *naive) { b.out(0)[0] = b.out(0)[0] + 1 - 1 }},
		{"ranks swapped", "TopK", topKs, nil, func(b *naive) { slices.Reverse(b.out(0)[:b.dim(2)]) }},
		{"sign of the determinant lost", "Invert", inverses, nil, func(b *naive) {
			if logDet := &b.out(0)[b.dim(0)*b.dim(0)]; isNaN(*logDet) {
				*logDet = 0
			}
		}},
		{"mean left in", "Standardize", standardizations, func(s *plan.Step) { s.Func = plan.NoFunc }, nil},
		{"residue of equal values", "Standardize", standardizeSpecialValues, nil, (*naive).leaveResidue},
		{"turned the wrong way", "Rotate", rotations, func(s *plan.Step) { s.TransA = false }, nil},
		{"angle in float32", "Rotate", rotations, nil, func(b *naive) {
			b.rotate(func(angle float64) float64 { return float64(float32(angle)) })
		}},
		{"imprecise attention", "Attend,", attentionShapes, nil, shiftOutput(plan.Attend, plan.OutResult)},
		{"imprecise denominator", "AttendGrad", attentionWindows, nil, shiftOutput(plan.Attend, plan.OutLogSums)},
		{"imprecise gradient of a query", "AttendGrad", attentionDropouts, nil, shiftOutput(plan.AttendGrad, plan.OutQueryGrad)},
		{"imprecise gradient of a key", "AttendGrad", attentionDropouts, nil, shiftOutput(plan.AttendGrad, plan.OutKeyGrad)},
		{"imprecise gradient of a value", "AttendGrad", attentionDropouts, nil, shiftOutput(plan.AttendGrad, plan.OutValueGrad)},
		{"imprecise gradient of a score", "AttendGrad", attentionBiases, nil, shiftOutput(plan.AttendGrad, plan.OutScoreGrad)},
		{"write past the end", "no step's output", transfers, nil, func(b *naive) { b.out(0)[b.dim(0)] = 0 }},
		{"imprecise operation", "Map", mapOps, nil, func(b *naive) { b.out(0)[0] *= 1 + 2e-5 }},
		{"imprecise program", "Map", mapPrograms, nil, func(b *naive) { b.out(0)[0] *= 1 + 1e-4 }},
		{"half precision", "Product", products, nil, func(b *naive) {
			b.out(0)[0] = math.Float32frombits(math.Float32bits(b.out(0)[0]) &^ 0x1fff)
		}},
		{"unrepeatable", "after another", products, nil, func(b *naive) {
			runs++
			b.out(0)[0] = math.Float32frombits(math.Float32bits(b.out(0)[0]) ^ runs%3)
		}},
		{"stale weight", "Product", productVersions, nil, func(b *naive) {
			w := b.step.Weight
			if stale[w] == nil {
				stale[w] = &plan.Weight{Addr: plan.Addr(len(b.mem) * 4), Rows: w.Rows, Cols: w.Cols}
				b.mem = append(b.mem, b.mem[w.Addr/4:][:w.Rows*w.Cols]...)
			}
			b.step.Weight = stale[w]
			for b.row = range b.step.Rows {
				b.runRow()
			}
		}},
	}
	for _, d := range defects {
		t.Run(d.name, func(t *testing.T) {
			b, v := &naive{before: d.before, after: d.after}, &verdict{TB: t}
			s := newScene(v, b, alloc(t, b, arenaFloats), 1, false)
			var group sync.WaitGroup
			group.Go(func() { d.build(s) })
			group.Wait()
			if !strings.Contains(v.message, d.want) {
				t.Errorf("the suite said %q, want a failure that mentions %q", v.message, d.want)
			}
		})
	}
}
