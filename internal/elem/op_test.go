package elem

import (
	"math"
	"slices"
	"testing"
)

func TestTableIsComplete(t *testing.T) {
	names := map[string]bool{"": true}
	for op := range NumOps {
		if info := op.Info(); names[info.Name] || info.Eval == nil || info.Arity > len(Operands{}) {
			t.Errorf("operation %d (%v) has a repeated name or an incomplete row", op, op)
		}
		names[op.String()] = true
	}
}

// gradient returns the program that takes an operation's operands and the
// gradient of its result, and stores the gradient of each operand.
func gradient(op Op, k float32) *Program {
	var b Builder
	args := []Value{b.Load(0, 0), b.Load(1, 0), b.Load(2, 0)}
	site := Site{A: args[0], B: args[1], Y: b.With(op, k, args[:op.Info().Arity]...), G: b.Load(3, 0), K: k}
	for i, grad := range op.Info().Grad(&b, site) {
		if grad != None {
			b.Store(i, 0, grad)
		}
	}
	return b.Program()
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	const k, g, step = 0.25, -1.5, 1.0 / 512
	// The points keep away from kinks and poles: 0, k, halves, integers and a = b.
	as, bs := []float32{-2.3, -0.7, 0.4, 1.2, 2.6}, []float32{-2, -0.6, 0.5, 1, 2.5}
	for op := range NumOps {
		info := op.Info()
		if info.Grad == nil || op == Through { // whose gradient is not its slope
			continue
		}
		p, checked := gradient(op, k), 0
		for n := range len(as) * len(bs) {
			x := [3]float32{as[n%len(as)], bs[n/len(as)], 0.6}
			got := run(p, append(x[:], g), 3)
			for i := range x {
				at := func(shift float32) float64 {
					moved := x
					moved[i] += shift
					return float64(info.Eval(moved[0], moved[1], moved[2], k))
				}
				want := g * (at(step) - at(-step)) / (2 * step)
				if math.IsNaN(want) {
					continue // outside the domain
				}
				checked++
				if !(math.Abs(float64(got[i])-want) <= 1e-3*(1+math.Abs(want))) {
					t.Errorf("%v%v: the gradient of operand %d is %g, want %g", op, x, i, got[i], want)
				}
			}
		}
		if checked == 0 {
			t.Errorf("%v is defined at none of the points", op)
		}
	}
}

func TestValuesAndGradientsAtKinks(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, c := range []struct {
		op         Op
		a, b, k, g float32
		want       [3]float32 // the result, and the gradients of a and b
	}{
		{Abs, 0, 0, 0, inf, [3]float32{0, 0, 0}},
		{Softplus, 1e30, 0, 0, 3, [3]float32{1e30, 3, 0}},
		{Softplus, -inf, 0, 0, 3, [3]float32{0, 0, 0}},
		{ELU, 0, 0, -2, 3, [3]float32{0, -6, 0}},
		{ELU, -inf, 0, -2, 3, [3]float32{2, 0, 0}},
		{ELU, -1, 0, 0, 3, [3]float32{0, 0, 0}},
		{ELU, 200, 0, 0, 3, [3]float32{200, 3, 0}},
		{Round, -2.5, 0, 0, 3, [3]float32{-3, 0, 0}},
		{Floor, -0.5, 0, 0, 3, [3]float32{-1, 0, 0}},
		{Max, 1, 1, 0, 3, [3]float32{1, 0, 3}},
		{Min, 1, 1, 0, 3, [3]float32{1, 0, 3}},
		{Max, 2, 1, 0, inf, [3]float32{2, inf, 0}},
		{Min, 2, 1, 0, inf, [3]float32{1, 0, inf}},
		{Max, nan, inf, 0, 0, [3]float32{nan, 0, 0}},
		{Min, -inf, nan, 0, 0, [3]float32{nan, 0, 0}},
		{Max, nan, 1, 0, 3, [3]float32{nan, 3, 0}},
		{Min, nan, 1, 0, 3, [3]float32{nan, 3, 0}},
		{Max, 1, nan, 0, 3, [3]float32{nan, 0, 3}},
		{Gate, 0, -inf, 0, 3, [3]float32{0, 0, 0}},
		{Gate, 1, inf, 0, 3, [3]float32{inf, 0, 3}},
		{Pow, 0, 0, 0, 3, [3]float32{1, 0, 0}},
		{Pow, 0, 1, 0, 3, [3]float32{0, 3, 0}},
		{Pow, 0, 2, 0, 3, [3]float32{0, 0, 0}},
		{Through, 5, 7, 0, inf, [3]float32{5, 0, 0}},
		{Through, 5, 7, 1, 3, [3]float32{5, 0, 3}},
		{Through, 5, nan, -2, 3, [3]float32{5, 0, -6}},
	} {
		grads := run(gradient(c.op, c.k), []float32{c.a, c.b, 0, c.g}, 2)
		got := [3]float32{c.op.Info().Eval(c.a, c.b, 0, c.k), grads[0], grads[1]}
		if slices.Compare(got[:], c.want[:]) != 0 {
			t.Errorf("%v(%g, %g; %g) with gradient %g gives %v, want %v", c.op, c.a, c.b, c.k, c.g, got, c.want)
		}
	}
}

func TestZeroGradientsStayZero(t *testing.T) {
	inf := float32(math.Inf(1))
	special := []float32{0, 1, -1, 3e38, inf, -inf, float32(math.NaN())}
	for op := range NumOps {
		if op.Info().Grad == nil {
			continue
		}
		for _, k := range special {
			if op == Drop && !(k >= 0 && k < 1) { // a probability, and above every b if it is 1
				continue
			}
			p := gradient(op, k)
			for n := range len(special) * len(special) {
				a, b := special[n%len(special)], special[n/len(special)]
				if got := run(p, []float32{a, b, 0, 0}, 2); got[0] != 0 || got[1] != 0 {
					t.Fatalf("%v(%g, %g; %g) turns a gradient of 0 into %v", op, a, b, k, got)
				}
			}
		}
	}
}

func TestDigamma(t *testing.T) {
	const euler = 0.5772156649015329
	for x, want := range map[float64]float64{
		1:     -euler,
		0.5:   -euler - 2*math.Ln2,
		-0.5:  2 - euler - 2*math.Ln2,
		-0.75: 4.0/3 - euler - math.Pi/2 - 3*math.Ln2,
		1e20:  20 * math.Ln10,
	} {
		if got := digamma(x); !(math.Abs(got-want) < 1e-11) {
			t.Errorf("digamma(%g) = %.15g, want %.15g", x, got, want)
		}
	}
	if pole, zero := digamma(-3), digamma(0); !math.IsNaN(pole) || !math.IsInf(zero, -1) {
		t.Errorf("digamma is %g at -3 and %g at 0, want NaN and -Inf", pole, zero)
	}
}
