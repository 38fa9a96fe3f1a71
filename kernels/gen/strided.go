package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels here multiply a vector by columns that are read where they lie.

const stridedSignature = "(dst, x, columns plan.Addr, step, size, n, ahead int)"

// dotsAtOnce is the number of columns whose sums dots merges together.
const dotsAtOnce = 4

func (e *emitter) dots() string {
	name := e.begin("Dots", stridedSignature)
	dst, x, columns, n := e.word("dst"), e.word("x"), e.word("columns"), e.word("n")
	step, ahead, whole := e.bytes("step"), e.bytes("ahead"), e.word("size")
	rest := e.copyOf(whole)
	e.ANDQ(imm(e.lanes-1), rest)
	e.SUBQ(rest, whole)
	e.LEAQ(operand.Mem{Base: x, Index: whole, Scale: floatBytes}, whole) // the end of x's whole vectors
	last := e.firstLanes(rest)
	take := func(count int, store instruction) {
		sums := make([]vec, count)
		for i := range sums {
			sums[i] = e.zero()
		}
		from, top := e.copyOf(x), e.copyOf(columns)
		addTerms := func(m mask) {
			factor, column := e.load(at(from), m), e.copyOf(top)
			for _, sum := range sums {
				e.PREFETCHT1(indexed(column, ahead))
				e.VFMADD231PS(e.load(at(column), m), factor, sum)
				e.ADDQ(step, column)
			}
		}
		e.while(from, e.JB, whole, func() {
			addTerms(nil)
			e.ADDQ(imm(e.vectorBytes()), from)
			e.ADDQ(imm(e.vectorBytes()), top)
		})
		e.TESTQ(rest, rest)
		e.unless(e.JE, func() { addTerms(last) })
		totals := e.sumEach(sums)
		e.VADDPS(e.loadShort(at(dst), store), totals, totals)
		store(totals, at(dst))
		e.ADDQ(imm(count*floatBytes), dst)
		e.LEAQ(operand.Mem{Base: columns, Index: step, Scale: uint8(count)}, columns)
		e.SUBQ(imm(count), n)
	}
	e.withoutDenormals(func() {
		e.while(n, e.JGE, imm(dotsAtOnce), func() { take(dotsAtOnce, e.VMOVUPS) })
		e.while(n, e.JG, imm(0), func() { take(1, e.VMOVSS) })
	})
	e.end()
	return name
}

func (e *emitter) loadShort(from operand.Mem, move instruction) reg.Register {
	v := e.XMM()
	move(from, v)
	return v
}

// sumEach returns the sum of vector i in lane i, for one vector or for dotsAtOnce. The
// order of a sum's terms is the same in every case.
func (e *emitter) sumEach(vectors []vec) reg.Register {
	upper := e.newVec()
	if e.hasOpmasks() {
		for _, v := range vectors {
			e.VEXTRACTF64X4(operand.U8(1), v, upper.AsY())
			e.VADDPS(upper.AsY(), v.AsY(), v.AsY())
		}
	}
	nth := func(i int) reg.Register { return vectors[i%len(vectors)].AsY() }
	e.VHADDPS(nth(3), nth(2), upper.AsY())
	e.VHADDPS(nth(1), nth(0), nth(0))
	e.VHADDPS(upper.AsY(), nth(0), nth(0))
	totals := vectors[0].AsX()
	e.VEXTRACTF128(operand.U8(1), nth(0), upper.AsX())
	e.VADDPS(upper.AsX(), totals, totals)
	return totals
}

func (e *emitter) weigh() string {
	name := e.begin("Weigh", stridedSignature)
	dst, x, columns, end := e.word("dst"), e.word("x"), e.word("columns"), e.bytes("n")
	step, ahead, left := e.bytes("step"), e.bytes("ahead"), e.word("size")
	e.ADDQ(x, end)
	take := func(vectors int, m mask) {
		sums := make([]vec, vectors)
		for i := range sums {
			sums[i] = e.zero()
		}
		from, column := e.copyOf(x), e.copyOf(columns)
		e.while(from, e.JB, end, func() {
			weight := e.broadcast(at(from))
			for i, sum := range sums {
				if i*e.vectorBytes()%lineBytes == 0 {
					e.PREFETCHT1(e.nth(indexed(column, ahead), i))
				}
				e.VFMADD231PS(e.load(e.nth(at(column), i), m), weight, sum)
			}
			e.ADDQ(imm(floatBytes), from)
			e.ADDQ(step, column)
		})
		for i, sum := range sums {
			e.store(e.nth(at(dst), i), e.add(sum, e.load(e.nth(at(dst), i), m)), m)
		}
		e.ADDQ(imm(vectors*e.vectorBytes()), dst)
		e.ADDQ(imm(vectors*e.vectorBytes()), columns)
		e.SUBQ(imm(vectors*e.lanes), left)
	}
	e.withoutDenormals(func() {
		for vectors := unroll; vectors > 0; vectors /= 2 {
			e.while(left, e.JGE, imm(vectors*e.lanes), func() { take(vectors, nil) })
		}
		e.TESTQ(left, left)
		e.unless(e.JE, func() { take(1, e.firstLanes(left)) })
	})
	e.end()
	return name
}
