package kernels

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// worker is one thread's view of the task, with its own scratch memory.
type worker struct {
	*task
	block   simd.Block
	scratch buffer      // for whatever the primitive needs
	panel   buffer      // a packed piece of a product's left operand
	sources []plan.Addr // the rows that a kernel is to read
	columns []plan.Addr // the columns of a product's right operand
	// Lists for a product's tiles to prefetch.
	soon, nextStretch, later []plan.Addr

	slots   []plan.Addr // where the values of a Map's tile are
	next    []plan.Addr // where its next tile's are
	filled  int         // the copies of each of its scalars that are ready
	sheet   sheet       // short fibers that wait to be computed together
	ranks   []rank      // the candidates of TopK
	rotary  rotaryTables
	queries queryTile // those of Attend or AttendGrad that are being worked on

	_ [2 * lineFloats]float32 // keeps other workers off these cache lines
}

// buffer is memory that starts on a cache line and grows on demand.
type buffer struct{ floats []float32 }

// reserve returns the address of n floats of unspecified content.
func (b *buffer) reserve(n int) plan.Addr {
	if n > len(b.floats) {
		b.floats = hostmem.Aligned(max(n, 2*len(b.floats)), floatBytes*lineFloats)
		useHugePages(b.floats)
	}
	return hostmem.Addr(b.floats)
}

// resize gives a table n entries of unspecified content.
func resize(table *[]plan.Addr, n int) []plan.Addr {
	*table = slices.Grow((*table)[:0], n)[:n]
	return *table
}

// list fills a table with some addresses of a sequence, each moved on by offset floats.
func (t *task) list(table *[]plan.Addr, s plan.Seq, which span, offset int) []plan.Addr {
	addrs := resize(table, which.len())
	t.addresses(addrs, s, which.lo, offset)
	return addrs
}

// addresses fills dst from a sequence, starting at number first, and moves each on by offset floats.
// Products call it for every panel, so its loops do not ask how the sequence is stored.
func (t *task) addresses(dst []plan.Addr, s plan.Seq, first, offset int) {
	if s.Listed {
		for i, word := range t.plan.Table(s)[first:][:len(dst)] {
			dst[i] = plan.Addr(word).Plus(offset)
		}
		return
	}
	next := t.plan.Addr(s, first).Plus(offset)
	for i := range dst {
		dst[i] = next
		next += plan.Addr(s.Stride)
	}
}
