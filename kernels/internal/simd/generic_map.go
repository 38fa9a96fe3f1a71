package simd

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// minNormal is the smallest float32 that is not denormal.
const minNormal = 0x1p-126

// genericMaps has loops of their own for common operations that cost much less
// than a call.
func genericMaps() [elem.NumOps]Map {
	return completeMaps([elem.NumOps]Map{
		elem.Const: fill, elem.Shift: shift, elem.Scale: scale,
		elem.Add: add, elem.Mul: mul, elem.MulGrad: mulGrad, elem.Gate: mulGrad, elem.Blend: blend,
	})
}

// completeMaps has the operations that lack a kernel call their table row's Eval.
func completeMaps(maps [elem.NumOps]Map) [elem.NumOps]Map {
	for op := range elem.NumOps {
		if maps[op] == nil {
			maps[op] = evaluate(op.Info())
		}
	}
	return maps
}

func evaluate(op *elem.Info) Map {
	return func(dst, a, b, c, _ plan.Addr, n int, k float32) {
		operands := [...]plan.Addr{dst, dst, dst} // any memory will do for those ignored
		copy(operands[:op.Arity], []plan.Addr{a, b, c})
		x, y, z := hostmem.Floats(operands[0], n), hostmem.Floats(operands[1], n), hostmem.Floats(operands[2], n)
		to := hostmem.Floats(dst, n)
		for i := range to {
			to[i] = op.Eval(x[i], y[i], z[i], k)
		}
	}
}

func copyFloats(dst, a, _, _, _ plan.Addr, n int, _ float32) {
	copy(hostmem.Floats(dst, n), hostmem.Floats(a, n))
}

func fill(dst, _, _, _, _ plan.Addr, n int, k float32) {
	to := hostmem.Floats(dst, n)
	for i := range to {
		to[i] = k
	}
}

func shift(dst, a, _, _, _ plan.Addr, n int, k float32) {
	to := hostmem.Floats(dst, n)
	for i, x := range hostmem.Floats(a, n) {
		to[i] = x + k
	}
}

func scale(dst, a, _, _, _ plan.Addr, n int, k float32) {
	to := hostmem.Floats(dst, n)
	for i, x := range hostmem.Floats(a, n) {
		to[i] = x * k
	}
}

func add(dst, a, b, _, _ plan.Addr, n int, _ float32) {
	to, y := hostmem.Floats(dst, n), hostmem.Floats(b, n)
	for i, x := range hostmem.Floats(a, n) {
		to[i] = x + y[i]
	}
}

func mul(dst, a, b, _, _ plan.Addr, n int, _ float32) {
	to, y := hostmem.Floats(dst, n), hostmem.Floats(b, n)
	for i, x := range hostmem.Floats(a, n) {
		to[i] = x * y[i]
	}
}

func mulGrad(dst, a, b, _, _ plan.Addr, n int, _ float32) {
	to, y := hostmem.Floats(dst, n), hostmem.Floats(b, n)
	for i, x := range hostmem.Floats(a, n) {
		if x == 0 {
			to[i] = 0
		} else {
			to[i] = x * y[i]
		}
	}
}

// blend rounds denormal results to zero. A decaying average would otherwise stay
// among them for good, where arithmetic can be a hundred times slower.
func blend(dst, a, b, _, _ plan.Addr, n int, k float32) {
	to, y := hostmem.Floats(dst, n), hostmem.Floats(b, n)
	for i, x := range hostmem.Floats(a, n) {
		v := float32(k*x) + float32((1-k)*y[i])
		if math.Abs(float64(v)) < minNormal {
			v = 0
		}
		to[i] = v
	}
}
