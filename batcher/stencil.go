package batcher

import "github.com/shoal-ml/shoal/internal/tape"

// A model records the same cell thousands of times. A stencil remembers how one
// unbroken run of nodes was grouped, so that an equal run costs one comparison a
// node. It gives exactly the group that fuse and addGroup would, so what a graph
// has seen before never changes a schedule.
//
// Stencils serve the first flush after a reset, and groups of vectors, whose shape
// ids outlive a reset.
type stencil struct {
	members []stencilNode // in order, the root last
	inputs  []stencilArg  // the operands of the unit
	params  []stencilArg  // the parameters that it shares
	results []int32       // members
	numbers []uint8       // likewise
	key     []uint64
	root    use   // its cost and flags
	next    uint8 // in its bucket

	flush   uint64 // the latest to have tried it; the rest is about that one
	matched bool
	sig     int32 // plus 1, or 0 until it is needed
}

// stencilNode is what a node must be, as words that are quick to compare.
type stencilNode struct {
	kind, data uint64
	dataKnown  uint64 // leaves out a number
	// Masked by known, the arguments must be args plus relative times the id of the
	// first member. That leaves out operands, and fixes parameters to their nodes.
	args, known, relative uint64
	private               uint64 // all ones if nothing outside the run may read it
}

func kindOf(n *tape.Node) uint64 { return uint64(uint16(n.Op) | uint16(n.Fn)<<8) }
func dataOf(n *tape.Node) uint64 { return uint64(n.Attr) | uint64(uint32(n.Shape))<<32 }
func argsOf(n *tape.Node) uint64 { return uint64(uint32(n.Args[0])) | uint64(uint32(n.Args[1]))<<32 }

// stencilArg is an argument from outside the run.
type stencilArg struct {
	member, arg, windows uint8
	ofProduct, wide      bool
	slot                 uint32 // of a parameter
}

// stencils is a small hash table. They are numbered from 1, and 0 is none.
type stencils struct {
	all     []stencil
	buckets [64]uint8 // by the look of the root
	flush   uint64    // counts those that use them
	draft   stencil
}

const maxStencils = 255

func (s *stencils) bucket(root int32, n *tape.Node) *uint8 {
	near := func(arg int32) int32 { return min(root-arg, 32) }
	return &s.buckets[uint32(int32(n.Fn)+5*near(n.Args[0])+11*near(n.Args[1]))%uint32(len(s.buckets))]
}

// fuseByStencil forms the group of a root at once, if a stencil fits. It returns the
// first node of that group, or -1.
func (g *grouper) fuseByStencil(root int32) int32 {
	head := g.stencils.bucket(root, &g.tape.Nodes[root])
	for link := head; *link != 0; link = &g.stencils.all[*link-1].next {
		number := *link
		s := &g.stencils.all[number-1]
		if s.flush != g.stencils.flush {
			g.bind(s)
		}
		if first := root + 1 - int32(len(s.members)); first >= 0 && g.fits(s, first) {
			if link != head {
				*link, s.next, *head = s.next, *head, number
			}
			g.apply(s, first, root)
			g.uses[root].index = number
			return first
		}
	}
	return -1
}

// bind fixes the parameters of a stencil to their nodes on this tape.
func (g *grouper) bind(s *stencil) {
	s.flush, s.matched, s.sig = g.stencils.flush, false, 0
	for _, p := range s.params {
		node := int32(tape.NoArg) // which fits no argument
		if int(p.slot) < len(g.tape.Params) && g.tape.Params[p.slot].Shape.Rank() == 1 {
			node = g.tape.Params[p.slot].Node
		}
		m, shift := &s.members[p.member], 32*p.arg
		m.args = m.args&^(0xffffffff<<shift) | uint64(uint32(node))<<shift
	}
}

func (g *grouper) fits(s *stencil, first int32) bool {
	members, all := s.members, g.tape.Nodes
	nodes, uses := all[first:][:len(members)], g.uses[first:][:len(members)]
	for i := range members {
		m, n, u := &members[i], &nodes[i], &uses[i]
		if (kindOf(n)^m.kind)|(dataOf(n)&m.dataKnown^m.data)|uint64(u.flags&(repeats|repeated))|(argsOf(n)&m.known^(m.args+m.relative*uint64(first)))|
			uint64(u.root|int32(u.flags))&m.private != 0 {
			return false
		}
	}
	for _, i := range s.results[:len(s.results)-1] {
		if uses[i].root == 0 && uses[i].flags == 0 || nodes[i].Level != nodes[len(nodes)-1].Level {
			return false
		}
	}
	for i := range s.inputs {
		in := &s.inputs[i]
		n := &nodes[in.member]
		if a := n.Args[in.arg&1]; a >= first || !in.ofProduct && (all[a].Op == tape.Param || all[a].Shape != n.Shape) {
			return false
		}
	}
	return true
}

// apply tells the nodes outside a run that it reads them. Those inside are left as
// they are, and the first says where to leap to.
func (g *grouper) apply(s *stencil, first, root int32) {
	nodes, uses := g.tape.Nodes[first:], g.uses
	uses[first].next, uses[first].flags = root, uses[first].flags|leaps
	u := &uses[root]
	u.cost, u.flags = s.root.cost, u.flags|s.root.flags
	for i := range s.inputs {
		in, reader := &s.inputs[i], root
		if in.ofProduct {
			reader = first + int32(in.member)
		}
		uses[nodes[in.member].Args[in.arg&1]].readBy(reader, in.windows)
	}
	if !s.matched {
		s.matched = true
		for _, p := range s.params {
			uses[nodes[p.member].Args[p.arg&1]].readBy(root, p.windows)
		}
	}
}

// unstencil leaves the uses of a group as fuse would have, so that another node can join it.
func (g *grouper) unstencil(root int32) {
	group := &g.uses[root]
	s := &g.stencils.all[group.index-1]
	first := root + 1 - int32(len(s.members))
	for id := first; id < root; id++ {
		g.uses[id] = use{root: root, next: id + 1, flags: fused}
		if s.members[id-first].private == 0 {
			g.uses[id].flags |= escapes
		}
	}
	group.next, group.index, group.flags = first, 0, group.flags&^leaps
}

// addStencilled is addGroup for a group that a stencil has formed.
func (g *grouper) addStencilled(root int32) {
	s := &g.stencils.all[g.uses[root].index-1]
	first := root + 1 - int32(len(s.members))
	nodes := g.tape.Nodes[first:]
	for i := 0; i < len(s.inputs) && len(g.views) > 0; i++ {
		in := &s.inputs[i]
		n := &nodes[in.member]
		if a := n.Args[in.arg&1]; g.refs[a].view != 0 && (in.wide || !g.readsInPlace(n, int(in.arg), g.refs[a])) {
			g.dense(a)
		}
	}
	firstOperand, firstNumber := len(g.operands), len(g.numbers)
	for _, member := range s.numbers {
		g.numbers = append(g.numbers, nodes[member].Attr)
	}
	for i := range s.inputs {
		in := &s.inputs[i]
		n := &nodes[in.member]
		if g.operands = append(g.operands, g.refs[n.Args[in.arg&1]]); in.ofProduct {
			g.addValue(first+int32(in.member), int32(n.Shape))
		}
	}
	for _, member := range s.results {
		g.addValue(first+member, int32(nodes[member].Shape))
	}
	sig := s.sig - 1
	if sig < 0 || g.routines.inBody { // where the signature may be another
		g.key = append(g.key[:0], s.key...)
		if sig = g.groupSignature(); !g.routines.inBody {
			s.sig = sig + 1
		}
	}
	g.addUnit(sig, root, firstOperand, len(s.results))
	g.units[len(g.units)-1].numbers = int32(firstNumber)
}
