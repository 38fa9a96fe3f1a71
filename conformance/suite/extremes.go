package suite

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph"
)

// extremeSize is the number of elements of every operand here.
const extremeSize = 4

// extremeOperands are tried in all combinations.
var extremeOperands = [][extremeSize]float32{
	{0.25, -1.5, 2, 0.75}, {0.125, 0.5, 0.25, 0.875}, {0, 1, 0.5, 1},
	{0, 0, 0, 0}, {0.7, 0.7, 0.7, 0.7}, {-1e9, -1e9, -1e9, -1e9}, {3e38, 3e38, 3e38, 3e38}, {1e-30, 1e-30, 1e-30, 1e-30},
	{32, -16, 128, -256}, {3e20, 4e20, 0, -1e20}, {3e38, -2e38, 1e38, 2.5e38}, {3e-25, 4e-25, 0, -1e-25}, {1e30, 1, 1e-30, 0},
	{0.5, -inf, 0, 1}, {-inf, 0.5, -inf, 2}, {-inf, -inf, -inf, -inf}, {inf, 0.5, -1, 2}, {0.5, inf, -inf, 1}, {inf, inf, inf, inf},
	{0.5, 0.25, nan, 1},
}

// definition is an op on one or two vectors, with what it should give in float64. If it has
// one, y is a 2 by 2 parameter with the first of extremeOperands.
type definition struct {
	operands int
	apply    func(x, y graph.Expr) graph.Expr
	want     func(x, y duals) duals
	leeway
}

// leeway is what an op may do beyond its definition.
type leeway uint8

const (
	// overflows lets a result be NaN or infinite, though never another number, if an operand
	// is huge or tiny: a step on the way may leave the range of float32.
	overflows leeway = 1 << iota
	// sums is overflows for ops that only add, and so only for the very largest operands.
	sums
	// multiplies is for matrix products, where zero times an infinity is NaN in gradients too.
	multiplies
	// constant is for ops that have no gradient.
	constant
)

func (d definition) allowing(l leeway) definition { d.leeway |= l; return d }

// extremeValues holds every op that has operands to its definition.
func extremeValues(t *testing.T, open Opener) {
	s := setting{dev: open(t), strategy: batcher.Auto}
	for _, o := range ops[len(leafOps):] {
		t.Run(o.name, func(t *testing.T) {
			d, ok := definitions[o.name]
			if !ok {
				t.Fatal("the op has no row in definitions")
			}
			d.check(t, s)
		})
	}
}

// check makes each combination of operands an element of a minibatch. It takes a gradient
// of 1 back from each element of the result in turn, and 0 from the others.
func (d definition) check(t *testing.T, s setting) {
	g, params, n := s.graph(), s.params(), len(extremeOperands)
	defer params.Close()
	defer g.Close()
	trials := make([]trial, []int{n, n * n}[d.operands-1])
	var data [2][]float32
	rows := make([]int, len(trials))
	for i := range trials {
		rows[i] = i
		trials[i] = trial{d, [2][extremeSize]float32{extremeOperands[i%n], extremeOperands[i/n]}}
		for k := range data {
			data[k] = append(data[k], trials[i].xs[k][:]...)
		}
	}
	var tables []*graph.Param
	xs := [2]graph.Expr{1: g.Param(params.Add("w", graph.Dims(2, 2), graph.FromValues(extremeOperands[0][:])))}
	for k := range d.operands {
		tables = append(tables, params.AddTable("x", len(rows), graph.Dims(extremeSize), graph.FromValues(data[k])))
		xs[k] = g.Lookup(tables[k], rows...)
	}
	y := d.apply(xs[0], xs[1])
	got := values(t, y)
	size := len(got) / len(trials)
	y = y.Reshape(graph.Dims(size))
	for j := range size + 1 { // the last time from none
		seed := make([]float32, size+1)
		seed[j] = 1
		params.ZeroGradients()
		must(t, g.Backward(y.Dot(vector(g, seed[:size]...)).Sum(graph.Batch)))
		for k, table := range tables {
			grads := gradient(t, table)
			for i, tr := range trials {
				grad := grads[i*extremeSize:][:extremeSize]
				if j < size {
					must(t, tr.judge(j, got[i*size+j], k, grad))
				} else if !tr.spreadsNaN() && slices.ContainsFunc(grad, func(v float32) bool { return v != 0 }) {
					t.Fatalf("%v: a gradient of 0 becomes %v for operand %d", tr, grad, k)
				}
			}
		}
	}
}

// trial is an op with its operands.
type trial struct {
	definition
	xs [2][extremeSize]float32
}

func (tr trial) String() string { return fmt.Sprint(tr.xs[:tr.operands]) }

func (tr trial) elements() []float32 { return slices.Concat(tr.xs[0][:], tr.xs[tr.operands-1][:]) }

func (tr trial) mayOverflow() bool {
	extreme := func(v float32) bool { v = max(v, -v); return v > 1e18 || v > 0 && v < 1e-18 }
	return tr.leeway&overflows != 0 && slices.ContainsFunc(tr.elements(), extreme) ||
		tr.leeway&sums != 0 && largestFinite(tr.elements()) > 1e38
}

func (tr trial) spreadsNaN() bool {
	return tr.leeway&multiplies != 0 && (slices.ContainsFunc(tr.elements(), nonFinite) || tr.mayOverflow() || tr.reference(0, 0).hasNaN())
}

// reference returns the result, with its slopes by element i of operand k.
func (tr trial) reference(k, i int) duals {
	var xs [2]duals
	for o := range xs {
		for _, v := range tr.xs[o] {
			xs[o] = append(xs[o], fixed(float64(v)))
		}
	}
	xs[k][i].d = 1
	return tr.want(xs[0], xs[1])
}

// judge checks element j of the result, and its gradient by operand k.
func (tr trial) judge(j int, got float32, k int, grad []float32) error {
	var want float32
	slopes := make([]float32, extremeSize)
	for i := range slopes {
		y := tr.reference(k, i)[j]
		want, slopes[i] = float32(y.v), float32(y.d)
	}
	// The tolerance shrinks with the operands, or any result would do for tiny ones.
	if !tr.agrees(got, want, min(1, largestFinite(tr.elements()))) {
		return fmt.Errorf("%v: element %d is %g, want %g", tr, j, got, want)
	}
	switch {
	case isNaN(want) && tr.operands == 1 && tr.leeway&constant == 0:
		if !slices.ContainsFunc(tr.elements(), nonFinite) && !slices.ContainsFunc(grad, nonFinite) {
			return fmt.Errorf("%v: element %d is NaN, and its gradient is %v", tr, j, grad)
		}
	case nonFinite(want) || nonFinite(got):
	default:
		for i, slope := range slopes {
			if isNaN(slope) || nonFinite(grad[i]) && (nonFinite(slope) || tr.spreadsNaN()) {
				continue
			}
			if !tr.agrees(grad[i], slope, 1+largestFinite(slopes)) {
				return fmt.Errorf("%v: the gradient of element %d by operand %d is %v, want %v", tr, j, k, grad, slopes)
			}
		}
	}
	return nil
}

// agrees reports whether a result is within Tolerance·(unit + |want|), or has leave not to be.
func (tr trial) agrees(got, want, unit float32) bool {
	if nonFinite(got) && tr.mayOverflow() {
		return true
	}
	if nonFinite(want) {
		return got == want || isNaN(got) && isNaN(want)
	}
	return math.Abs(float64(got)-float64(want)) <= Tolerance*(float64(unit)+math.Abs(float64(want)))
}

func largestFinite(data []float32) (largest float32) {
	for _, v := range data {
		if !nonFinite(v) {
			largest = max(largest, v, -v)
		}
	}
	return largest
}
