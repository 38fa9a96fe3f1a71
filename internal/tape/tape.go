// Package tape is the record of a graph: flat arrays of nodes in the order in
// which they were made, so that every node comes after its arguments.
package tape

import (
	"slices"
	"unsafe"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
)

// Limits on a tape, which keep every id and offset within an int32.
const (
	MaxNodes = 1 << 25
	MaxWords = 1 << 30 // of each of Args, Attrs and Data
)

// Node is one operation. Its id is its index in Tape.Nodes. Planning is bound by
// memory, so a node is kept to 24 bytes.
type Node struct {
	Op    Op
	Fn    uint8
	Flags Flags
	Attr  uint32
	Shape ShapeID
	// Epoch is the tape's epoch when the node was made. With its id, it names the node for good.
	Epoch uint32
	// Args holds the ids of the arguments, and then NoArg. For a variadic op it
	// holds the bounds of those ids in Tape.Args.
	Args [2]int32
}

// NoArg is the id of an argument that a node lacks.
const NoArg = -1

// Flags are facts about a node that follow from its arguments.
type Flags uint16

// The flags.
const (
	// RepeatsFirst and RepeatsSecond say that an argument of an Elem is shorter than the node.
	RepeatsFirst Flags = 1 << iota
	RepeatsSecond
	// Strided says that it is a view whose elements may not be contiguous.
	Strided
	// Varying says that it depends on more than weights and constants.
	Varying
	// Repeatable says that it is in Tape.Repeatable.
	Repeatable
	// Defined says that it is Repeatable and in a Definition, so that all calls repeat it.
	Defined
	// ReadsRepeatable says that it is Repeatable, and so is one of its arguments.
	ReadsRepeatable
)

// Tape is the record of a graph. The zero value is empty.
type Tape struct {
	Nodes  []Node
	Args   []int32
	Attrs  []uint64
	Data   []float32
	Params []Slot
	Epoch  uint32
	Atoms  []Atom
	// Repeatable lists the nodes that examples are apt to record again: expressions of weights
	// and constants alone, lookups, long joins, and layers that are applied to one matrix again.
	Repeatable []int32

	// Watched says that its owner must see every node, so that none may take a short cut.
	Watched bool

	shortCuts
	alarm
	inDefinition     bool
	definition       int32 // its first node
	surplus          Work  // of all nodes, less 1 node for each
	beforeDefinition Work
	stores           []storeUse
	axisAttrs        [NumOps]uint32 // where AxisAttrs has last put those of an op
	shapes           flat.Interner
	interned         []shape.Shape // by their number
	extents          []extents     // likewise
	matrices         [256]ShapeID
	products         [256]product
}

// Reset empties the tape and keeps its memory.
func (t *Tape) Reset() {
	t.Truncate(Length{})
	clear(t.Params)
	clear(t.stores)
	t.shapes.Reset()
	t.stores, t.alarm = t.stores[:0], alarm{}
	t.Params, t.interned, t.extents = t.Params[:0], t.interned[:0], t.extents[:0]
}

// Length is how much a tape holds.
type Length struct {
	Nodes, Args, Attrs, Data int

	surplus Work
}

// Len returns the length of the tape.
func (t *Tape) Len() Length {
	return Length{len(t.Nodes), len(t.Args), len(t.Attrs), len(t.Data), t.surplus}
}

// Capacity returns the bytes that the arrays of a Length have room for.
func (t *Tape) Capacity() int {
	return int(unsafe.Sizeof(Node{}))*cap(t.Nodes) + 4*cap(t.Args) + 8*cap(t.Attrs) + 4*cap(t.Data) +
		int(unsafe.Sizeof(Atom{}))*cap(t.Atoms)
}

// Truncate drops the nodes past an earlier length. Slots and shapes stay.
func (t *Tape) Truncate(to Length) {
	t.Nodes, t.Args, t.Attrs, t.Data = t.Nodes[:to.Nodes], t.Args[:to.Args], t.Attrs[:to.Attrs], t.Data[:to.Data]
	t.cutLists()
	t.EndAtom()
	t.inDefinition, t.surplus = false, to.surplus
	t.Epoch++
	for i := range t.Params {
		t.Params[i].Since = min(t.Params[i].Since, int32(to.Nodes))
	}
}

// Prefix makes t a tape that can only be read, with the first nodes and data of another.
func (t *Tape) Prefix(of *Tape, nodes, data int) {
	t.Nodes, t.Data, t.Atoms, t.Repeatable = of.Nodes[:nodes], of.Data[:data], of.Atoms, of.Repeatable
	t.cutLists()
}

// cutLists drops what they say of nodes that are gone.
func (t *Tape) cutLists() {
	end := int32(len(t.Nodes))
	kept, _ := slices.BinarySearch(t.Repeatable, end)
	t.Repeatable, t.Atoms = t.Repeatable[:kept], t.Atoms[:FirstAtom(t.Atoms, end)]
}

// Full reports whether the tape has reached a limit.
func (t *Tape) Full() bool {
	return len(t.Nodes) >= MaxNodes || len(t.Args)|len(t.Attrs)|len(t.Data) >= MaxWords
}

// HasRoomFor reports whether so much more would leave the tape within its limits.
func (t *Tape) HasRoomFor(l Length) bool {
	return len(t.Nodes)+l.Nodes < MaxNodes && max(len(t.Args)+l.Args, len(t.Attrs)+l.Attrs, len(t.Data)+l.Data) < MaxWords
}

// ArgsOf returns the ids of a node's arguments.
func (t *Tape) ArgsOf(n *Node) []int32 {
	if n.Op.Variadic() {
		return t.Args[n.Args[0]:n.Args[1]]
	}
	return n.Args[:2+n.Args[0]>>31+n.Args[1]>>31] // NoArg shifts to -1, and an id to 0
}

// AttrsOf returns a node's list in Attrs, which may be empty.
func (t *Tape) AttrsOf(n *Node) []uint64 {
	count := ops[n.Op].attrs
	switch n.Op {
	case Lookup:
		count = 1 + int(t.Size(n.Shape))/t.Params[t.SlotOf(n)].Width
	case Excerpt:
		count = 4 + int(t.Attrs[n.Attr+3])
	case Take, Put, Call:
		count = 3 + int(t.Attrs[n.Attr+2])
	}
	if count == 0 {
		return nil
	}
	return t.Attrs[n.Attr:][:count]
}

// AddAttrs appends to Attrs and returns the position of the first number.
func (t *Tape) AddAttrs(numbers ...int) uint32 {
	at := len(t.Attrs)
	for _, n := range numbers {
		t.Attrs = append(t.Attrs, uint64(n))
	}
	return uint32(at)
}

// AxisAttrs is AddAttrs for an op along an axis. Nodes with equal extents get one position, if
// they follow each other.
func (t *Tape) AxisAttrs(op Op, inner, n, outer int) uint32 {
	at := &t.axisAttrs[op]
	if int(*at)+3 > len(t.Attrs) || [3]uint64(t.Attrs[*at:]) != [3]uint64{uint64(inner), uint64(n), uint64(outer)} {
		*at = t.AddAttrs(inner, n, outer)
	}
	return *at
}

// Attention stores the extents of an Attend, and returns the size of its minibatch.
func (t *Tape) Attention(n *Node, into *plan.Attention) (sequences int) {
	into.SetWords(t.Attrs[n.Attr:])
	return int(t.Attrs[n.Attr+plan.AttentionDims])
}

// SlotOf returns the slot of the parameter that a node reads.
func (t *Tape) SlotOf(n *Node) int {
	if n.Op.HasAttrs() {
		return int(t.Attrs[n.Attr])
	}
	return int(n.Attr)
}
