// Package simd holds the innermost loops, once for each instruction set.
//
// The generic set is plain Go and defines what each kernel does. The others are
// written by the generator in kernels/gen. An assembly kernel cannot be
// preempted, so callers keep each call to some tens of microseconds.
//
// Lengths, steps and offsets count floats. Lengths are at least 1. No kernel
// touches memory beyond what its description names, except to prefetch it.
package simd

//go:generate go run -C ../../gen . ../internal/simd

import (
	"unsafe"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Set is the kernels of one instruction set.
type Set struct {
	Name string
	// Lanes is the number of floats in a vector.
	Lanes int
	// PanelRows is the most rows that a panel has: a multiple of Lanes.
	PanelRows int

	// Multiply computes a Block.
	Multiply func(b *Block)
	// Pack copies n ≤ PanelRows floats from src[k]+offset to dst+k·step, for each k
	// in turn, and follows each copy with zeros up to a multiple of Lanes.
	Pack func(dst plan.Addr, step int, src []plan.Addr, offset, n int)
	// Transpose copies float k of row i, at src+i·srcStep, to dst+k·dstStep+i,
	// for i below TransposeRows and k below n, a multiple of TransposeRows.
	Transpose func(dst plan.Addr, dstStep int, src plan.Addr, srcStep, n int)

	// Maps has a kernel for every element-wise operation.
	Maps [elem.NumOps]Map
	// Pairs has kernels that do two of Maps in one pass, with the same bits. It may be empty.
	Pairs map[Pair]Map
	// GELU is faster than that of Maps. Its error is small beside its operand, but not beside
	// the vanishing results of very negative ones.
	GELU Map
	// Prefetch may fetch n floats, from any address.
	Prefetch func(x plan.Addr, n int)
	// Copy is the Map of the identity.
	Copy Map
	// AddRows stores the sum, taken in order, of the n floats at each of src. There
	// is at least one source, and the first may be dst.
	// It may prefetch what lies ahead floats after each.
	AddRows func(dst plan.Addr, src []plan.Addr, n, ahead int)

	// Sum returns the sum of n floats.
	Sum func(x plan.Addr, n int) float32
	// Dot returns the sum of n products.
	Dot func(x, y plan.Addr, n int) float32
	// Max returns the largest of n floats, or any of them if one is NaN.
	Max func(x plan.Addr, n int) float32

	// Dots adds to float i of dst the dot product of x with column i. Its rounding does not depend on i or n.
	Dots Strided
	// Weigh adds to dst the sum of the columns, each times its float of x.
	Weigh Strided
}

// Strided multiplies a vector by n columns of size floats, which lie step apart. It may
// prefetch what lies ahead floats after each. Denormal terms may be taken as zero.
type Strided func(dst, x, columns plan.Addr, step, size, n, ahead int)

// Map stores an operation's n results at dst, which may be one of the operands.
// Operands beyond its arity are ignored. Meanwhile it may prefetch the n floats
// at ahead, which need not be a valid address.
type Map func(dst, a, b, c, ahead plan.Addr, n int, k float32)

// Pair is an operation whose operand number At is the result of another. Its Map takes the
// operands of Inner, then the others of Outer, and the constant of whichever has one.
type Pair struct {
	Outer, Inner elem.Op
	At           int
}

const (
	// TileCols is the most columns that Multiply holds in registers. Six pointers
	// into memory of any stride fit in one set of an 8-way cache, beside the panel.
	TileCols = 6
	// TermsPerFetch is the number of terms that Multiply takes between prefetches.
	TermsPerFetch = 4
	// TransposeRows is the side of the squares that Transpose works in.
	TransposeRows = 8
)

// Block describes C = A·B, where A is a panel: Depth columns end to end, each of
// Rows floats padded to a multiple of Lanes. It is computed in Tiles groups of
// Cols columns. Denormal terms may be taken as zero.
type Block struct {
	A plan.Addr
	// B points to the addresses of Tiles·Cols columns, whose elements are BStep apart.
	B     *plan.Addr
	BStep int
	// C is the first column of the result. The others follow CStep apart.
	C     plan.Addr
	CStep int

	Rows, Depth int
	Tiles, Cols int
	Accumulate  bool // add the finished sums to C

	// The rest says what to prefetch for later calls.
	// A Multiply that prefetches moves Ahead and Soon on, for the next to continue.

	// Ahead has as much as a column of A, and moves on by AheadBytes after every TermsPerFetch terms of a tile.
	Ahead      plan.Addr
	AheadBytes int
	// Soon is where a list of SoonLeft addresses lies, each of PanelRows floats. The next is taken after
	// SoonWait times TermsPerFetch terms, if that is positive, and the others SoonEvery apart.
	Soon                          uintptr
	SoonLeft, SoonWait, SoonEvery int
}

// SetSoon spreads a list over the next so many terms of tiles, or as much of it as they
// can fetch. The list is on the heap, and the caller keeps it alive and unchanged.
func (b *Block) SetSoon(list []plan.Addr, terms int) {
	b.Soon, b.SoonLeft = uintptr(unsafe.Pointer(unsafe.SliceData(list))), len(list)
	b.SoonWait, b.SoonEvery = min(len(list), 1), max(terms/TermsPerFetch/max(len(list), 1), 1)
}

// Sets returns the sets that this processor runs, best first.
func Sets() []*Set { return append(native(), generic()) }

// Padded rounds n up to whole vectors.
func (s *Set) Padded(n int) int { return (n + s.Lanes - 1) &^ (s.Lanes - 1) }
