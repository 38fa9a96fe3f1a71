package tape

import "slices"

// Atom is a short run of nodes: one that is not light, or that reads nothing of the atom before,
// and the light ones that go on from it. It ends where the next begins. The planner joins atoms
// into cells. A Definition is one atom.
type Atom struct {
	First int32
	Head  Head
	// Uncounted is the nodes that add nothing to its length: its Params, or all but one of a
	// Definition's. It may wrap around, since Len does too.
	Uncounted uint16
	// Context is the slot, plus 1, of the latest Product, be that its own.
	Context uint32
}

// Len returns the length of an atom, given the node at which it ends.
func (a *Atom) Len(end int32) uint16 { return uint16(end-a.First) - a.Uncounted }

// Head is the Op and the Fn of an atom's first node. Any node that is Strided counts as a Slice,
// and a Part as a View.
type Head uint16

// HeadOf returns that of an Op and an Fn.
func HeadOf(op Op, fn uint8) Head { return Head(op)<<8 | Head(fn) }

// Op returns the op.
func (h Head) Op() Op { return Op(h >> 8) }

// maxAtom is the most nodes of an atom, besides its Params.
const maxAtom = 64

// FirstAtom returns the number of atoms that begin before a node.
func FirstAtom(atoms []Atom, node int32) int {
	i, _ := slices.BinarySearchFunc(atoms, node, func(a Atom, node int32) int { return int(a.First - node) })
	return i
}

// EndAtom has the next node begin an atom.
func (t *Tape) EndAtom() { t.shortCuts = shortCuts{} }

func (t *Tape) atomIsFull(id int32) bool { return t.Atoms[len(t.Atoms)-1].Len(id) >= maxAtom }

func (t *Tape) beginAtom(id int32, n *Node) {
	op, fn := n.Op, n.Fn
	switch {
	case n.Flags&Strided != 0:
		op, fn = Slice, 0
	case op == Part:
		op, fn = View, 0
	case op == Product:
		t.SetContext(n.Attr)
	}
	t.isOpen = true
	if !t.Watched {
		t.room = min(cap(t.Nodes), MaxNodes, t.quietUntil())
	}
	t.Begin(id, op, fn)
}
