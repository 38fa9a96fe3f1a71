package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// dag is the graph as it runs: units that read and make values in memory. Every
// unit comes after the units that make its operands.
type dag struct {
	tape *tape.Tape
	cfg  planning.Config

	units    []unit
	operands []ref
	values   []value
	views    []view
	numbers  []uint32  // the bits of those of all groups
	refs     []ref     // by node, for all nodes that a flush has seen
	versions []version // by slot

	// Signatures are numbered afresh after a reset. A schedule, and so the order
	// of every sum, then depends on nothing but the graph at hand.
	signatureKeys flat.Interner
	signatures    []signature
	feeds         []feed // the memory of signature.feeds
}

// unit is one row of a batch: a node, or a group of fused nodes.
type unit struct {
	sig        int32
	node       int32 // the node, or the last of the group
	first, end int32 // its operands, in dag.operands
	result     int32 // its first result, in dag.values; a group's products lie just before it
	numbers    int32 // its first, in dag.numbers
}

// value is a tensor in memory.
type value struct {
	addr plan.Addr
	unit int32
	size int32
}

// ref is a run of elements within a value, or a view of such a run.
type ref struct {
	value, offset int32
	size          int32 // of the view, if it is one
	view          int32 // in dag.views, plus 1; 0 for a run
}

// missing reports whether a node was fused away, or has not been needed so far.
func (r ref) missing() bool { return r.size == 0 }

// part returns some elements of a run, or all of a view.
func (r ref) part(offset, size int) ref {
	return ref{r.value, r.offset + int32(offset), int32(size), r.view}
}

// signature is what the units of a batch have in common.
type signature struct {
	op                tape.Op
	products, results int32    // the values that each unit makes
	pattern           *pattern // for tape.Elem
	feeds             []feed   // for tape.Elem and tape.Product
}

// feed says where an input of a pattern comes from, or the result of a lone product.
type feed struct {
	kind    feedKind
	slot    int32 // of the parameter, if it has one
	operand int   // of the unit, or its number
	value   int   // of the product, counted from unit.result
}

type feedKind uint8

const (
	fromOperand feedKind = iota
	fromProduct          // of a parameter and an operand
	fromNumber
	fromParam // which all units of the signature share
)

func (f *feed) hasParam() bool   { return f.kind == fromProduct || f.kind == fromParam }
func (f *feed) hasOperand() bool { return f.kind == fromProduct || f.kind == fromOperand }

func (d *dag) runs(pass planning.Pass) bool { return d.cfg.Off&pass == 0 }

func (d *dag) operandsOf(u *unit) []ref { return d.operands[u.first:u.end] }

func (d *dag) operand(u int32, k int) ref { return d.operands[int(d.units[u].first)+k] }

func (d *dag) nodeOf(u int32) *tape.Node { return &d.tape.Nodes[d.units[u].node] }

func (d *dag) attrsOf(u int32) []uint64 { return d.tape.Attrs[d.nodeOf(u).Attr:] }

func (d *dag) signatureOf(u int32) *signature { return &d.signatures[d.units[u].sig] }

func (d *dag) weight(slot int32) *plan.Weight { return &d.tape.Params[slot].Weight }

func (d *dag) addrOf(r ref) plan.Addr { return d.values[r.value].addr.Plus(int(r.offset)) }
