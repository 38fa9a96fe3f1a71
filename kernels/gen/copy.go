package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const addrBytes = 8

func (e *emitter) pack() string {
	name := e.begin("Pack", "(dst plan.Addr, step int, src []plan.Addr, offset, n int)")
	dst, step, offset := e.word("dst"), e.bytes("step"), e.bytes("offset")
	source, end := e.table("src")
	n := e.word("n")
	rows := func(vectors int, last mask) {
		e.while(source, e.JB, end, func() {
			from := indexed(e.copyOf(at(source)), offset)
			for i := range vectors {
				if i*e.vectorBytes()%lineBytes == 0 {
					e.PREFETCHT1(e.nth(from, e.panelVectors+i)) // for the next panel
				}
				e.store(e.nth(at(dst), i), e.load(e.nth(from, i), lastOnly(last, i, vectors)), nil)
			}
			e.ADDQ(step, dst)
			e.ADDQ(imm(addrBytes), source)
		})
	}
	// The first loop that is wide enough uses the sources up.
	for vectors := 1; vectors <= e.panelVectors; vectors++ {
		e.CMPQ(n, imm(e.lanes))
		e.unless(e.JG, func() { rows(vectors, e.firstLanes(n)) })
		e.SUBQ(imm(e.lanes), n)
	}
	e.end()
	return name
}

// lastOnly returns the mask of vector i of n, of which only the last has one.
func lastOnly(last mask, i, n int) mask {
	if i == n-1 {
		return last
	}
	return nil
}

func (e *emitter) addRows() string {
	name := e.begin("AddRows", "(dst plan.Addr, src []plan.Addr, n, ahead int)")
	dst, ahead := e.word("dst"), e.bytes("ahead")
	first, end := e.table("src")
	e.sweep(e.word("n"), func(offset reg.Register, vectors int, m mask) {
		source := e.copyOf(first)
		next := func() operand.Mem {
			row := e.copyOf(at(source))
			e.ADDQ(imm(addrBytes), source)
			e.ADDQ(offset, row)
			for bytes := 0; bytes < vectors*e.vectorBytes(); bytes += lineBytes {
				e.PREFETCHT1(indexed(row, ahead).Offset(bytes))
			}
			return at(row)
		}
		sums, row := make([]vec, vectors), next()
		for i := range sums {
			sums[i] = e.load(e.nth(row, i), m)
		}
		e.while(source, e.JB, end, func() {
			row = next()
			for i, sum := range sums {
				e.VADDPS(e.load(e.nth(row, i), m), sum, sum)
			}
		})
		for i, sum := range sums {
			e.store(e.nth(indexed(dst, offset), i), sum, m)
		}
	})
	e.end()
	return name
}

// transpose takes four floats from each of eight rows at a time. Rows i and i+4
// share a 256-bit register, whose halves are then transposed side by side.
func (e *emitter) transpose() string {
	const quad = 4
	name := e.begin("Transpose", "(dst plan.Addr, dstStep int, src plan.Addr, srcStep, n int)")
	dst, dstStep, srcStep, n := e.word("dst"), e.bytes("dstStep"), e.bytes("srcStep"), e.word("n")
	rows := []reg.Register{e.word("src")}
	for i := range quad - 1 {
		rows = append(rows, e.GP64())
		e.LEAQ(indexed(rows[i], srcStep), rows[i+1])
	}
	pair := func(op instruction, a, b vec) vec {
		v := e.YMM()
		op(b, a, v)
		return v
	}
	e.while(n, e.JG, imm(0), func() {
		var r [quad]vec
		for i, row := range rows {
			r[i] = e.YMM()
			e.VMOVUPS(at(row), r[i].AsX())
			e.VINSERTF128(operand.U8(1), operand.Mem{Base: row, Index: srcStep, Scale: quad}, r[i], r[i])
			e.ADDQ(imm(quad*floatBytes), row)
		}
		for _, interleave := range []instruction{e.VUNPCKLPS, e.VUNPCKHPS} {
			top, bottom := pair(interleave, r[0], r[1]), pair(interleave, r[2], r[3])
			for _, join := range []instruction{e.VUNPCKLPD, e.VUNPCKHPD} {
				e.VMOVUPS(pair(join, top, bottom), at(dst))
				e.ADDQ(dstStep, dst)
			}
		}
		e.SUBQ(imm(quad), n)
	})
	e.end()
	return name
}

func (e *emitter) prefetch() string {
	name := e.begin("Prefetch", "(x plan.Addr, n int)")
	x, end := e.word("x"), e.bytes("n")
	e.ADDQ(x, end)
	e.while(x, e.JB, end, func() {
		e.PREFETCHT1(at(x))
		e.ADDQ(imm(lineBytes), x)
	})
	e.RET()
	return name
}
