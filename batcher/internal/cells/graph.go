// Package cells matches the runs of a tape to kinds of cell. Every later stage sees instances of
// those kinds, and no nodes: an instance costs a comparison for each node, and then only a word
// for each operand from outside.
package cells

import (
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/template"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Graph is a tape as it runs. Every instance comes after those that it reads.
type Graph struct {
	Tape *tape.Tape

	// What grows with the model, and with the flushes.
	Kinds   []Kind
	Places  []Place
	Ops     []Op
	Sources []Source
	Columns []Column
	// Signatures are numbered afresh after a reset. A schedule, and so the order of every sum,
	// then depends on nothing but the graph at hand.
	Signatures []tape.Op

	// What grows with the examples.
	Instances []Instance
	Operands  []Operand
	Windows   []Window
	Views     view.Table

	where   []Operand   // by node
	reads   []int32     // the memory of Source.Reads
	copies  []tape.Node // those of instances that are no run of the tape
	copyIDs []int32
}

// Kind is the instances of one cell in one flush, with the same weights and the same context.
type Kind struct {
	Places, Nodes int32 // its first place, and their number
	Ops, End      int32 // the bounds of its ops
	Slots         int32 // the operands of each instance, besides those of a variadic op
	Count         int32
}

// Place is a node of a kind.
type Place struct {
	Op, Column         int32 // that make and hold its value; -1 if it has none
	AttrVaries, Ragged bool  // its Attr, and its shape, differ among the instances
}

// Op is an op of a kind's template. It has a row for each instance.
type Op struct {
	*template.Op
	Kind, Place  int32
	Signature    int32 // ops with the same can share a batch
	Sources, End int32 // the bounds of its sources: one for each operand, or one List
	Column       int32 // of its first result
	Slot         int32 // of the parameter that it reads, or -1
	Version      uint64
}

// Column is a value of a kind's template. It too has a row for each instance.
type Column struct {
	Op, Place int32
	Extra     bool // as in template.Value
	Private   bool // no later flush can read it
}

// Source is where the rows of an op find an operand.
type Source struct {
	Form     Form
	Repeated bool
	Windowed bool     // some of its operands are windows
	Index    int32    // the column of an Inner source, and the slot of a Slot or the first of a List
	Operand  Operand  // of a Fixed source
	Part     view.Ref // of an Inner source that is Windowed; it has no Value
	After    int32    // the op of the same instance that must run first, or -1
	Reads    []int32  // the columns in which its operands lie
}

// Form is how a source is given.
type Form uint8

// The forms.
const (
	Inner Form = iota // a value of the same instance
	Fixed             // the copy of a parameter, for all instances
	Slot              // an operand of each instance
	List              // all its further operands
)

// Instance is one occurrence of a kind.
type Instance struct {
	Kind          int32
	nodes         int32 // the first, or the complement of the first copy
	Operands, End int32
}

// Operand is the value at a place of an instance, or a window.
type Operand uint64

func operandAt(place, instance int32) Operand { return Operand(place) | Operand(instance)<<32 }

// Place returns the place, which is InWindow for a window.
func (o Operand) Place() uint32 { return uint32(o) }

// Instance returns the instance, or the index of the window.
func (o Operand) Instance() uint32 { return uint32(o >> 32) }

// The special places.
const (
	nowhere = iota
	InWindow
	specialPlaces
)

// Window is some elements of a value.
type Window struct {
	Of       Operand
	view.Ref // with no Value
}

// Whole returns the value that an operand is or lies in.
func (g *Graph) Whole(o Operand) Operand {
	if o.Place() == InWindow {
		return g.Windows[o.Instance()].Of
	}
	return o
}

// Node returns the node of an instance at a place of its template. Its Args may be in a definition.
func (g *Graph) Node(instance int32, place int) *tape.Node {
	at := g.Instances[instance].nodes
	if at < 0 {
		return &g.copies[int(^at)+place]
	}
	return &g.Tape.Nodes[int(at)+place]
}

// Attrs stores the Attr of that node for each of some instances.
func (g *Graph) Attrs(into []uint64, instances []int32, place int) {
	into = into[:len(instances)]
	for i, id := range instances {
		into[i] = uint64(g.Node(id, place).Attr)
	}
}

// NodeID returns the id of that node.
func (g *Graph) NodeID(instance int32, place int) int32 {
	return g.idOf(g.Instances[instance].nodes, place)
}

func (g *Graph) idOf(at int32, place int) int32 {
	if at < 0 {
		return g.copyIDs[int(^at)+place]
	}
	return at + int32(place)
}

// OperandsOf returns the operands of an instance.
func (g *Graph) OperandsOf(instance int32) []Operand {
	i := &g.Instances[instance]
	return g.Operands[i.Operands:i.End]
}

// Slots stores the operand in a slot of each of some instances.
func (g *Graph) Slots(into []Operand, ids []int32, slot int32) {
	instances, operands := g.Instances, g.Operands[slot:]
	for i, id := range ids[:len(into)] {
		into[i] = operands[uint32(instances[uint32(id)].Operands)]
	}
}

// Lists returns their operands from a slot on, in the memory of into. It stores where each list
// starts, and then where the last ends, counting from a number.
func (g *Graph) Lists(into []Operand, starts []int32, first int32, ids []int32, slot int32) []Operand {
	instances, operands, n := g.Instances, g.Operands, int32(0)
	for i, id := range ids {
		starts[i] = first + n
		n += instances[id].End - instances[id].Operands - slot
	}
	starts[len(ids)], into, n = first+n, flat.Resized(into, int(n)), 0
	for _, id := range ids {
		for i := instances[id].Operands + slot; i < instances[id].End; i++ {
			into[n] = operands[i]
			n++
		}
	}
	return into
}

// SourcesOf returns the sources of an op.
func (g *Graph) SourcesOf(op *Op) []Source { return g.Sources[op.Sources:op.End] }

// SourcesOfKind returns those of all its ops.
func (g *Graph) SourcesOfKind(kind int32) []Source {
	k := &g.Kinds[kind]
	if k.Ops == k.End {
		return nil
	}
	return g.Sources[g.Ops[k.Ops].Sources:g.Ops[k.End-1].End]
}

// CallsUser reports whether a backward pass may run the user's code.
func (g *Graph) CallsUser() bool { return slices.Contains(g.Signatures, tape.Custom) }

// Find returns the value in which the elements of a node lie end to end, and their offset there.
// It returns false if there is none.
func (g *Graph) Find(node int32) (in Operand, offset int32, ok bool) {
	for int(node) < len(g.where) {
		switch at, n := g.where[node], &g.Tape.Nodes[node]; {
		case at.Place() == InWindow:
			w := &g.Windows[at.Instance()]
			return w.Of, offset + w.Offset, w.View == 0
		case g.Places[at.Place()].Column >= 0:
			return at, offset, true
		case at.Place() == nowhere || !n.Op.IsView():
			return in, 0, false
		default:
			node, offset = n.Args[0], offset+int32(n.Attr)
		}
	}
	return in, 0, false
}
