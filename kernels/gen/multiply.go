package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileCols = 6 // simd.TileCols
	// termsPerPass is the unrolling of the loop over terms: simd.TermsPerFetch.
	termsPerPass = 4
	// flushDenormals is the bits of MXCSR that make denormal results and operands zero.
	flushDenormals = 1<<15 | 1<<6
)

func (e *emitter) multiply() string {
	return tileTable(e.lanes, e.panelVectors, func(vectors, cols int) string {
		return (&tile{emitter: e, vectors: vectors, cols: cols}).emit()
	})
}

// tileTable has a kernel emitted for every shape of tile, whose height is some units
// of rows, and returns the Go expression of the function that picks among them.
func tileTable(unit, panelUnits int, kernel func(units, cols int) string) string {
	var table strings.Builder
	for units := 1; units <= panelUnits; units++ {
		var names []string
		for cols := 1; cols <= tileCols; cols++ {
			names = append(names, kernel(units, cols))
		}
		fmt.Fprintf(&table, "{%s},\n", strings.Join(names, ", "))
	}
	return fmt.Sprintf("byTileShape(%d, [][TileCols]func(*Block){\n%s})", unit, &table)
}

// tile is a kernel that holds vectors by cols of the result in registers. For each
// term it loads a column of the panel, and broadcasts an element of each column of B.
type tile struct {
	*emitter
	vectors, cols int
	block, wait   reg.Register // wait holds Block.SoonWait
	sums          [][]vec      // by column, then vector
}

// of returns a field of the Block, at the offset that go_asm.h gives.
func (t *tile) of(field string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: "Block_" + field}, Base: t.block}
}

// stepOf returns a field that counts floats, as a count of bytes.
func (t *tile) stepOf(field string) reg.Register {
	r := t.copyOf(t.of(field))
	t.SHLQ(operand.U8(2), r)
	return r
}

// spilled copies a field to the stack, to leave the registers to the inner loop.
func (t *tile) spilled(field string) operand.Mem {
	local := t.AllocLocal(addrBytes)
	t.MOVQ(t.copyOf(t.of(field)), local)
	return local
}

func (t *tile) emit() string {
	name := t.begin(fmt.Sprintf("Tile%dx%d", t.vectors*t.lanes, t.cols), "(b *Block)")
	t.block = t.word("b")
	t.withoutDenormals(func() {
		columns, c, tiles, ahead := t.spilled("B"), t.spilled("C"), t.spilled("Tiles"), t.copyOf(t.of("Ahead"))
		t.wait = t.copyOf(t.of("SoonWait"))
		t.while(tiles, t.JG, imm(0), func() {
			t.start(c)
			t.addTerms(columns, ahead)
			t.finish(c)
			t.ADDQ(imm(t.cols*addrBytes), columns)
			t.DECQ(tiles)
		})
		t.MOVQ(ahead, t.of("Ahead"))
		t.MOVQ(t.wait, t.of("SoonWait"))
	})
	t.end()
	return name
}

// withoutDenormals spares body the hundredfold cost of denormal numbers, which
// vanishing gradients are full of. The mode cannot outlast a call, because the
// goroutine may then move to another thread.
func (e *emitter) withoutDenormals(body func()) {
	saved, mode := e.AllocLocal(addrBytes), e.GP32()
	changed := saved.Offset(addrBytes / 2)
	e.VSTMXCSR(saved)
	e.MOVL(saved, mode)
	e.ORL(operand.U32(flushDenormals), mode)
	e.MOVL(mode, changed)
	e.VLDMXCSR(changed)
	body()
	e.VLDMXCSR(saved)
}

// eachColumn calls body with the sums and the address of each column of the tile at
// c, and returns the address of the next tile.
func (t *tile) eachColumn(c operand.Mem, body func(sums []vec, to operand.Mem)) reg.Register {
	to, step := t.copyOf(c), t.stepOf("CStep")
	for _, sums := range t.sums {
		body(sums, at(to))
		t.ADDQ(step, to)
	}
	return to
}

// start zeroes the sums, and fetches the memory that they will go to.
func (t *tile) start(c operand.Mem) {
	t.sums = make([][]vec, t.cols)
	for j := range t.sums {
		for range t.vectors {
			t.sums[j] = append(t.sums[j], t.zero())
		}
	}
	t.eachColumn(c, func(_ []vec, to operand.Mem) { t.prefetchColumn(t.PREFETCHT0, to) })
}

// prefetchListed counts a pass, and fetches the next address of Block.Soon if it is due.
func (t *tile) prefetchListed() {
	t.DECQ(t.wait)
	t.unless(t.JNE, func() {
		t.MOVQ(t.of("Soon"), t.wait) // the inner loop has no other register to spare
		t.MOVQ(at(t.wait), t.wait)
		for offset := 0; offset < t.panelVectors*t.vectorBytes(); offset += lineBytes {
			t.PREFETCHT1(at(t.wait).Offset(offset))
		}
		t.ADDQ(imm(addrBytes), t.of("Soon"))
		t.XORQ(t.wait, t.wait)
		t.DECQ(t.of("SoonLeft"))
		t.CMOVQNE(t.of("SoonEvery"), t.wait)
	})
}

// prefetchColumn fetches as many bytes as a column of the tile has.
func (t *tile) prefetchColumn(prefetch func(operand.Op), from operand.Mem) {
	for offset := 0; offset < t.vectors*t.vectorBytes(); offset += lineBytes {
		prefetch(from.Offset(offset))
	}
}

func (t *tile) addTerms(columns operand.Mem, ahead reg.Register) {
	table, b := t.copyOf(columns), make([]reg.Register, t.cols)
	for j := range b {
		b[j] = t.copyOf(at(table).Offset(j * addrBytes))
	}
	a, left, step, offset := t.copyOf(t.of("A")), t.copyOf(t.of("Depth")), t.stepOf("BStep"), t.GP64()
	t.XORQ(offset, offset)
	pass := func(terms int) {
		for k := range terms {
			t.addTerm(t.nth(at(a), k*t.vectors), b, offset)
			t.ADDQ(step, offset)
		}
		t.ADDQ(imm(terms*t.vectors*t.vectorBytes()), a)
		t.SUBQ(imm(terms), left)
	}
	t.while(left, t.JGE, imm(termsPerPass), func() {
		t.prefetchColumn(t.PREFETCHT1, at(ahead))
		t.ADDQ(t.of("AheadBytes"), ahead)
		t.prefetchListed()
		pass(termsPerPass)
	})
	t.while(left, t.JG, imm(0), func() { pass(1) })
}

func (t *tile) addTerm(a operand.Mem, b []reg.Register, offset reg.Register) {
	column := make([]vec, t.vectors)
	for i := range column {
		column[i] = t.load(t.nth(a, i), nil)
	}
	for j, sums := range t.sums {
		x := t.broadcast(indexed(b[j], offset))
		for i, sum := range sums {
			t.VFMADD231PS(column[i], x, sum)
		}
	}
}

// finish stores the tile and moves c on. Whole vectors have a path of their own,
// because masked stores are slow on some processors.
func (t *tile) finish(c operand.Mem) {
	lanes := t.copyOf(t.of("Rows"))
	t.SUBQ(imm((t.vectors-1)*t.lanes), lanes)
	last := t.firstLanes(lanes)
	t.CMPB(t.of("Accumulate"), operand.U8(0))
	t.unless(t.JE, func() {
		t.eachColumn(c, func(sums []vec, to operand.Mem) {
			for i, sum := range sums {
				t.VADDPS(t.load(t.nth(to, i), lastOnly(last, i, t.vectors)), sum, sum)
			}
		})
	})
	store := func(skip jump, m mask) {
		t.CMPQ(lanes, imm(t.lanes))
		t.unless(skip, func() {
			t.MOVQ(t.eachColumn(c, func(sums []vec, to operand.Mem) {
				for i, sum := range sums {
					t.store(t.nth(to, i), sum, lastOnly(m, i, t.vectors))
				}
			}), c)
		})
	}
	store(t.JNE, nil)
	store(t.JE, last)
}
