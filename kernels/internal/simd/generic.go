package simd

import (
	"unsafe"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// genericLanes is the number of sums that multiply keeps in scalar registers.
const genericLanes = 8

func generic() *Set {
	return &Set{
		Name: "generic", Lanes: genericLanes, PanelRows: 2 * genericLanes,
		Multiply: multiply, Pack: pack, Transpose: transpose,
		Maps: genericMaps(), Prefetch: prefetch, GELU: evaluate(elem.GELU.Info()), Copy: copyFloats, AddRows: addRowsBy(add),
		Sum: sum, Dot: dot, Max: largest, Dots: dots, Weigh: weigh,
	}
}

func prefetch(plan.Addr, int) {}

func genericPadded(n int) int { return (n + genericLanes - 1) &^ (genericLanes - 1) }

func multiply(b *Block) {
	height := genericPadded(b.Rows)
	panel := hostmem.Floats(b.A, height*b.Depth)
	for j, addr := range unsafe.Slice(b.B, b.Tiles*b.Cols) {
		column := hostmem.Floats(addr, (b.Depth-1)*b.BStep+1)
		c := hostmem.Floats(b.C.Plus(j*b.CStep), b.Rows)
		for i := 0; i < b.Rows; i += genericLanes {
			sums := weighColumns(panel[i:], height, column, b.BStep)
			for lane, s := range sums[:min(genericLanes, b.Rows-i)] {
				if b.Accumulate {
					s += c[i+lane]
				}
				c[i+lane] = s
			}
		}
	}
}

// weighColumns sums the vectors a[k·aStep:] times the numbers b[k·bStep].
func weighColumns(a []float32, aStep int, b []float32, bStep int) [genericLanes]float32 {
	var s0, s1, s2, s3, s4, s5, s6, s7 float32
	for i, k := 0, 0; k < len(b); i, k = i+aStep, k+bStep {
		v, x := (*[genericLanes]float32)(a[i:i+genericLanes]), b[k]
		s0, s1, s2, s3 = s0+v[0]*x, s1+v[1]*x, s2+v[2]*x, s3+v[3]*x
		s4, s5, s6, s7 = s4+v[4]*x, s5+v[5]*x, s6+v[6]*x, s7+v[7]*x
	}
	return [...]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}

func pack(dst plan.Addr, step int, src []plan.Addr, offset, n int) {
	for k, from := range src {
		to := hostmem.Floats(dst.Plus(k*step), genericPadded(n))
		copy(to, hostmem.Floats(from.Plus(offset), n))
		clear(to[n:])
	}
}

func transpose(dst plan.Addr, dstStep int, src plan.Addr, srcStep, n int) {
	from := hostmem.Floats(src, (TransposeRows-1)*srcStep+n)
	for k := range n {
		to := hostmem.Floats(dst.Plus(k*dstStep), TransposeRows)
		for i := range to {
			to[i] = from[i*srcStep+k]
		}
	}
}

// addRowsBy returns the AddRows that makes a pass of an Add kernel for each source.
func addRowsBy(add Map) func(dst plan.Addr, src []plan.Addr, n, ahead int) {
	return func(dst plan.Addr, src []plan.Addr, n, _ int) {
		copyFloats(dst, src[0], 0, 0, 0, n, 0)
		for _, from := range src[1:] {
			add(dst, dst, from, 0, dst, n, 0)
		}
	}
}

func sum(x plan.Addr, n int) float32 {
	var total float64
	for _, v := range hostmem.Floats(x, n) {
		total += float64(v)
	}
	return float32(total)
}

func dot(x, y plan.Addr, n int) float32 {
	var total float64
	ys := hostmem.Floats(y, n)
	for i, v := range hostmem.Floats(x, n) {
		total += float64(v) * float64(ys[i])
	}
	return float32(total)
}

func dots(dst, x, columns plan.Addr, step, size, n, _ int) {
	xs, sums := hostmem.Floats(x, size), hostmem.Floats(dst, n)
	for i := range sums {
		column := hostmem.Floats(columns.Plus(i*step), size)
		var s0, s1, s2, s3 float32
		k := 0
		for ; k+4 <= size; k += 4 {
			a, b := (*[4]float32)(xs[k:]), (*[4]float32)(column[k:])
			s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
		}
		for ; k < size; k++ {
			s0 += xs[k] * column[k]
		}
		sums[i] += (s0 + s1) + (s2 + s3)
	}
}

func weigh(dst, x, columns plan.Addr, step, size, n, _ int) {
	weights, sums, all := hostmem.Floats(x, n), hostmem.Floats(dst, size), hostmem.Floats(columns, (n-1)*step+size)
	k := 0
	for ; k+genericLanes <= size; k += genericLanes {
		for lane, s := range weighColumns(all[k:], step, weights, 1) {
			sums[k+lane] += s
		}
	}
	for ; k < size; k++ {
		var s float32
		for i, w := range weights {
			s += w * all[k+i*step]
		}
		sums[k] += s
	}
}

func largest(x plan.Addr, n int) float32 {
	best := *hostmem.At(x)
	for _, v := range hostmem.Floats(x, n) {
		if v > best {
			best = v
		}
	}
	return best
}
