package main

import "math"

// geluSaturates is where t·Φ(-t) has fallen below 2⁻²⁴.
const geluSaturates = 5.625

// geluTail approximates the eighth root of 2Φ(-t), as erfTail does, and is exact at 0.
var geluTail = append([]float64{1}, fit(11, 0, geluSaturates, func(t float64) float64 {
	return math.Expm1(math.Log(math.Erfc(t/math.Sqrt2))/8) / t
})...)

// gelu is max(a, 0) - t·Φ(-t), where t = |a|.
var gelu = operation{"GELU", 1, func(e arithmetic, x operands) vec {
	t := e.abs(x.a)
	t = e.keep(e.compare(t, less, e.constant(geluSaturates)), t)
	tail := e.polynomial(t, geluTail)
	for range 3 {
		tail = e.mul(tail, tail)
	}
	return e.fuse(tail, e.mul(t, e.constant(-0.5)), e.atLeast(x.a, 0))
}}
