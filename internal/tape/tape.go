// Package tape is the record of a graph: flat arrays of nodes in the order in
// which they were made, so that every node comes after its arguments.
package tape

import (
	"math"
	"slices"
	"unsafe"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Limits on a tape, which keep every id and offset within an int32.
const (
	MaxNodes = 1 << 25
	MaxWords = 1 << 30 // of each of Args, Attrs and Data
)

// Node is one operation. Its id is its index in Tape.Nodes. Planning is bound by
// memory, so a node is kept to 24 bytes.
type Node struct {
	Op Op
	Fn uint8
	// Level is the most ops on a path to the node, not counting element-wise ones
	// and views. It guides fusing only, and stops at MaxLevel. It starts from varying if
	// the node depends on more than weights and constants.
	Level uint16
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

// MaxLevel is the highest Node.Level.
const MaxLevel = math.MaxUint16 - 1

const varying = 1 << 15

// Slot is a parameter that the tape uses.
type Slot struct {
	*weights.Param
	Changes uint64 // the parameter's count at its latest use
	Since   int32  // the length of the tape when that count was first seen
	Node    int32  // its Param node since then, or -1
}

// IsStale reports whether the parameter has changed since its latest use.
func (s *Slot) IsStale() bool { return s.Changes != s.Param.Changes.Load() }

// ChangedAfter reports whether the parameter has changed since a node that uses it was recorded.
func (s *Slot) ChangedAfter(node int32) bool {
	return node < s.Since || s.IsStale()
}

// Tape is the record of a graph. The zero value is empty.
type Tape struct {
	Nodes  []Node
	Args   []int32
	Attrs  []uint64
	Data   []float32
	Params []Slot
	Epoch  uint32
	// Repeatable lists the nodes that examples are apt to record again: expressions of weights
	// and constants alone, lookups, long joins, and layers that are applied to one matrix again.
	Repeatable []int32

	inDefinition bool // of a Routine
	shapes       flat.Interner
	interned     []shape.Shape // by their number
	extents      []extents     // likewise
	matrices     [256]ShapeID
	products     [256]product
}

// Reset empties the tape and keeps its memory.
func (t *Tape) Reset() {
	t.Truncate(Length{})
	clear(t.Params)
	t.shapes.Reset()
	t.Params, t.interned, t.extents = t.Params[:0], t.interned[:0], t.extents[:0]
}

// Length is how much a tape holds.
type Length struct{ Nodes, Args, Attrs, Data int }

// Len returns the length of the tape.
func (t *Tape) Len() Length { return Length{len(t.Nodes), len(t.Args), len(t.Attrs), len(t.Data)} }

// Capacity returns the bytes that the arrays of a Length have room for.
func (t *Tape) Capacity() int {
	return int(unsafe.Sizeof(Node{}))*cap(t.Nodes) + 4*cap(t.Args) + 8*cap(t.Attrs) + 4*cap(t.Data)
}

// Truncate drops the nodes past an earlier length. Slots and shapes stay.
func (t *Tape) Truncate(to Length) {
	t.Nodes, t.Args, t.Attrs, t.Data = t.Nodes[:to.Nodes], t.Args[:to.Args], t.Attrs[:to.Attrs], t.Data[:to.Data]
	kept, _ := slices.BinarySearch(t.Repeatable, int32(to.Nodes))
	t.Repeatable, t.inDefinition = t.Repeatable[:kept], false
	t.Epoch++
	for i := range t.Params {
		t.Params[i].Since = min(t.Params[i].Since, int32(to.Nodes))
	}
}

// WeightsChanged reports whether any parameter has changed since its first use.
func (t *Tape) WeightsChanged() bool {
	for i := range t.Params {
		if t.Params[i].ChangedAfter(0) {
			return true
		}
	}
	return false
}

// Full reports whether the tape has reached a limit.
func (t *Tape) Full() bool {
	return len(t.Nodes) >= MaxNodes || len(t.Args)|len(t.Attrs)|len(t.Data) >= MaxWords
}

// HasRoomFor reports whether so much more would leave the tape within its limits.
func (t *Tape) HasRoomFor(l Length) bool {
	return len(t.Nodes)+l.Nodes < MaxNodes && max(len(t.Args)+l.Args, len(t.Attrs)+l.Attrs, len(t.Data)+l.Data) < MaxWords
}

// Add appends a node and returns its id. The last two arguments are its Args.
func (t *Tape) Add(op Op, fn uint8, attr uint32, s ShapeID, a, b int32) int32 {
	var level uint16
	nodes := t.Nodes
	is := ops[op].is
	if is&variadic != 0 {
		for _, id := range t.Args[a:b] {
			level = max(level, nodes[id].Level)
		}
	} else {
		if uint(a) < uint(len(nodes)) {
			level = nodes[a].Level
		}
		if uint(b) < uint(len(nodes)) {
			level = max(level, nodes[b].Level)
		}
	}
	if is&light == 0 && level < MaxLevel {
		level++
	}
	if level < varying || is&(variadic|unique) != 0 || !s.IsVector() {
		level = t.classify(op, fn, attr, s, a, b, level)
	}
	t.Nodes = append(t.Nodes, Node{})
	n := &t.Nodes[len(nodes)] // a literal would be built on the stack and copied, which is slower
	n.Op, n.Fn, n.Level, n.Attr, n.Shape, n.Epoch, n.Args[0], n.Args[1] = op, fn, level, attr, s, t.Epoch, a, b
	return int32(len(nodes))
}

// AddSlot appends a slot for a parameter's present values, and returns its number.
func (t *Tape) AddSlot(p *weights.Param) int {
	t.Params = append(t.Params, Slot{Param: p, Changes: p.Changes.Load(), Node: -1})
	return len(t.Params) - 1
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
	case Take, Put:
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

// SlotOf returns the slot of the parameter that a node reads.
func (t *Tape) SlotOf(n *Node) int {
	if n.Op.HasAttrs() {
		return int(t.Attrs[n.Attr])
	}
	return int(n.Attr)
}
