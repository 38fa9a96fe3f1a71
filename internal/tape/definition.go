package tape

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// Definition is the nodes that a function has recorded for operands of some shapes: an Operand
// for each, a body, and a Return. They have no values. A Call stands for the body.
type Definition struct{ First, Return int32 }

// callAttrs is the number of a Call's attributes that come before those of its draws.
const callAttrs = 3

// DefinitionOf returns what a Call stands for, and the position of the Attrs of its first draw.
func (t *Tape) DefinitionOf(call *Node) (d Definition, draws uint32) {
	attrs := t.Attrs[call.Attr:][:callAttrs]
	return Definition{int32(attrs[0]), int32(attrs[1])}, call.Attr + callAttrs
}

// CallAttrs adds the Attrs of a Call. It is given the nodes that draw, and a source of keys.
func (t *Tape) CallAttrs(d Definition, draws []int32, nextKey func() uint64) uint32 {
	at := t.AddAttrs(int(d.First), int(d.Return), 0)
	for _, id := range draws {
		n := &t.Nodes[id]
		t.Attrs = append(t.Attrs, t.AttrsOf(n)...)
		t.Attrs[len(t.Attrs)-len(t.AttrsOf(n))+keyAt(n.Op)] = nextKey()
	}
	t.Attrs[at+callAttrs-1] = uint64(len(t.Attrs)) - uint64(at) - callAttrs
	return at
}

// CopyCallAttrs adds those of a Call on another tape, given the copy of its definition.
func (t *Tape) CopyCallAttrs(attrs []uint64, d Definition) uint32 {
	at := t.AddAttrs(int(d.First), int(d.Return))
	t.Attrs = append(t.Attrs, attrs[2:]...)
	return at
}

// Draws reports whether a node takes a random key.
func (t *Tape) Draws(n *Node) bool {
	return n.Op == Uniform || n.Op == Attend && t.Attrs[n.Attr+plan.DropoutWord] != 0
}

// keyAt returns the place of that key among the attributes.
func keyAt(op Op) int {
	if op == Attend {
		return plan.KeyWord
	}
	return 0
}

// endDefinition makes one atom, of length 1, of the latest definition.
func (t *Tape) endDefinition() {
	t.Atoms = t.Atoms[:FirstAtom(t.Atoms, t.definition)+1]
	a := &t.Atoms[len(t.Atoms)-1]
	a.Head, a.Uncounted = HeadOf(Operand, 0), uint16(len(t.Nodes)-int(t.definition)-1)
	t.EndAtom()
}

// IsClosed reports whether a definition computes from nothing but its operands and older Param
// nodes. It then has no data that one call could fix for another, numbers and indices aside.
func (t *Tape) IsClosed(d Definition) bool {
	isOpen := func(arg int32) bool { return arg < d.First && t.Nodes[arg].Op != Param }
	for id := d.First; id <= d.Return; id++ {
		switch n := &t.Nodes[id]; {
		case n.Op == Input, n.Op == Custom, n.Op == Lookup, n.Op == Excerpt && n.Fn != Weight:
			return false
		case slices.ContainsFunc(t.ArgsOf(n), isOpen):
			return false
		}
	}
	return true
}

// Same reports whether two definitions compute the same, but for their random keys.
func (t *Tape) Same(d, e Definition) bool {
	if d.Return-d.First != e.Return-e.First {
		return false
	}
	sameArg := func(a, b int32) bool { return a < d.First && a == b || a >= d.First && a-d.First == b-e.First }
	for i := range d.Return - d.First + 1 {
		m, n := &t.Nodes[d.First+i], &t.Nodes[e.First+i]
		if m.Op != n.Op || m.Fn != n.Fn || m.Shape != n.Shape || !t.sameAttrs(m, n) || !slices.EqualFunc(t.ArgsOf(m), t.ArgsOf(n), sameArg) {
			return false
		}
	}
	return true
}

func (t *Tape) sameAttrs(m, n *Node) bool {
	switch a, b := t.AttrsOf(m), t.AttrsOf(n); {
	case !m.Op.HasAttrs():
		return m.Attr == n.Attr
	case t.Draws(m):
		key := keyAt(m.Op)
		return slices.Equal(a[:key], b[:key]) && slices.Equal(a[key+1:], b[key+1:])
	default:
		return slices.Equal(a, b)
	}
}

// KeepParams cuts the tape back to a length, but for the Param nodes past it, which move up.
func (t *Tape) KeepParams(to Length) {
	dropped := t.Nodes[to.Nodes:]
	t.Truncate(to)
	for _, n := range dropped {
		if n.Op == Param {
			t.Params[n.Attr].Node = t.Add(Param, 0, n.Attr, n.Shape, NoArg, NoArg)
		}
	}
}
