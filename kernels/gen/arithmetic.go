package main

import (
	"math"

	"github.com/mmcloughlin/avo/reg"
)

type (
	// vec is a virtual register, on any processor.
	vec = reg.VecVirtual
	// mask picks lanes: an opmask in AVX-512, a vector elsewhere. Nil picks all.
	mask = reg.Register
)

// predicate is a comparison, numbered as VCMPPS does.
type predicate uint8

// Only the last two hold where an operand is NaN.
const (
	equal    predicate = 0x00
	less     predicate = 0x11
	notEqual predicate = 0x04
	notLess  predicate = 0x15
)

// machine emits the lane-wise instructions of one processor. Its methods take
// operands in the order of mathematics, and leave them unchanged unless they say so.
type machine interface {
	bits(b uint32) vec
	zero() vec

	add(a, b vec) vec
	sub(a, b vec) vec
	mul(a, b vec) vec
	div(a, b vec) vec
	sqrt(a vec) vec
	// fuse returns a·b + c, rounded once, and uses a up.
	fuse(a, b, c vec) vec
	// larger and smaller keep a NaN in b.
	larger(a, b vec) vec
	smaller(a, b vec) vec
	// scale returns a·2ⁿ for any whole n, or nil if there is no instruction for that.
	scale(a, n vec) vec

	compare(a vec, p predicate, b vec) mask
	choose(m mask, yes, no vec) vec
	// keep gives zeros in the lanes that m leaves out.
	keep(m mask, a vec) vec

	// The rest take lanes as signed integers.
	and(a, b vec) vec
	xor(a, b vec) vec
	subInts(a, b vec) vec
	shiftLeft(a vec, n int) vec
	shiftRight(a vec, n int) vec
	toFloat(a vec) vec
}

// arithmetic is what element-wise operations are written in, once for all machines.
type arithmetic struct{ machine }

const signBit = 1 << 31

func (e arithmetic) constant(f float64) vec { return e.bits(math.Float32bits(float32(f))) }

func (e arithmetic) neg(a vec) vec      { return e.xor(a, e.bits(signBit)) }
func (e arithmetic) abs(a vec) vec      { return e.and(a, e.bits(signBit-1)) }
func (e arithmetic) oneMinus(a vec) vec { return e.sub(e.constant(1), a) }

// atLeast and atMost keep a NaN.
func (e arithmetic) atLeast(a vec, bound float64) vec { return e.larger(e.constant(bound), a) }
func (e arithmetic) atMost(a vec, bound float64) vec  { return e.smaller(e.constant(bound), a) }

// mulAdd returns a·k + c, rounded once.
func (e arithmetic) mulAdd(a vec, k float64, c vec) vec { return e.fuse(e.constant(k), a, c) }

// unlessNaN gives a where that is NaN, and elsewhere b.
func (e arithmetic) unlessNaN(a, b vec) vec { return e.choose(e.compare(a, equal, a), b, a) }

// unlessZero gives 0 where a is, and elsewhere b.
func (e arithmetic) unlessZero(a, b vec) vec { return e.keep(e.compare(a, notEqual, e.zero()), b) }
