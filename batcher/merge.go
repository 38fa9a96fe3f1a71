package batcher

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// merger finds the nodes that repeat earlier ones, among those that the tape lists as
// Repeatable. A repeat takes the value of its original, whose gradient is then the sum of
// all theirs. The tape stays as it is, so Expr.Gradient can still tell them apart.
type merger struct {
	keys    flat.Interner
	classes []equalWork
	first   int32   // the class of the first key
	classOf []int32 // by node: its class plus 1, or 0
	key     []uint64
}

// equalWork is a class: a set of equal nodes.
type equalWork struct {
	original int32
	// cheap says that a reader computes such a node for less than a batch of its own would cost,
	// so a repeat is left out only if nothing needs it.
	cheap bool
}

// findRepeats classes the fresh nodes.
func (g *grouper) findRepeats() {
	m, t := &g.merger, g.tape
	if m.classOf = flat.Zeroed(m.classOf, len(t.Nodes)); !g.runs(planning.Merge) {
		return
	}
	first, _ := slices.BinarySearch(t.Repeatable, g.fresh)
	for _, id := range t.Repeatable[first:] {
		n := &t.Nodes[id]
		g.describeWork(n)
		number, added := m.keys.Intern(m.key...)
		if added {
			m.classes = append(m.classes, equalWork{id, g.isCheap(n)})
		}
		m.classOf[id] = m.first + number + 1
		g.uses[id].flags |= g.repeatFlag(id)
	}
}

// describeWork sets the merger's key to all that decides a node's value.
func (g *grouper) describeWork(n *tape.Node) {
	m, t := &g.merger, g.tape
	m.key = append(m.key[:0], uint64(n.Op)|uint64(n.Fn)<<8|uint64(uint32(n.Shape))<<32)
	if m.key = append(m.key, t.AttrsOf(n)...); !n.Op.HasAttrs() {
		m.key = append(m.key, uint64(n.Attr))
	}
	if n.Op.ReadsParam() {
		m.key = append(m.key, g.versions[t.SlotOf(n)].number)
	}
	for _, a := range t.ArgsOf(n) {
		m.key = append(m.key, uint64(g.original(a)))
	}
}

func (g *grouper) isCheap(n *tape.Node) bool {
	const few = 1 << 10 // elements
	return n.Op.IsView() || n.Op == tape.Elem && (elem.Op(n.Fn) == elem.Const || g.tape.Size(n.Shape) < few)
}

// original returns the first node that equals one.
func (g *grouper) original(id int32) int32 {
	if number := g.merger.classOf[id]; number > 0 {
		return g.merger.classes[number-1].original
	}
	return id
}

// repeatFlag returns repeats if a node is to take the value of its original.
func (g *grouper) repeatFlag(id int32) useFlags {
	if g.original(id) != id && !g.merger.classes[g.merger.classOf[id]-1].cheap {
		return repeats
	}
	return 0
}

// skipRepeat is the fusing pass's turn at a node that may be a repeat. It reports whether the
// node needs none of its arguments.
func (g *grouper) skipRepeat(id int32) bool {
	u, original := &g.uses[id], g.original(id)
	if u.flags&repeats != 0 && u.isRead() {
		g.uses[original].flags |= escapes | repeated
	}
	return u.flags&repeats != 0 || original != id && !u.isRead()
}

// forgetWork follows the tape back to some nodes. Older repeats keep their classes, but later
// nodes will not join them.
func (g *grouper) forgetWork(nodes int) {
	m := &g.merger
	m.classOf = m.classOf[:nodes]
	for len(m.classes) > 0 && int(m.classes[len(m.classes)-1].original) >= nodes {
		m.classes = m.classes[:len(m.classes)-1]
	}
	m.first = int32(len(m.classes))
	m.keys.Reset()
	g.copies.keys.Reset()
	g.copies.refs = g.copies.refs[:0]
}
