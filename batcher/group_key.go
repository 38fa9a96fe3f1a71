package batcher

import "github.com/shoal-ml/shoal/internal/tape"

// The key of a group is a header, and then a member for each node in order. The
// header is tape.Elem, with the group's width in the upper half if it has windows, and
// fleetingBit if nothing reads its products after the plan that computes them.
//
// member has the node's Attr in the upper half. Below it are an elem.Op, some
// flags, and a field for each argument, which holds the index of another member
// or external. A number is left out, being data of the unit. A product or a shared parameter has no arguments, its slot for an
// Attr, and its number of windows in place of the op.
type member uint64

const (
	partBit member = 1 << (8 + iota)
	resultBit
	productBit
	paramBit

	argShift = 12
	argBits  = 6
	external = 1<<argBits - 1 // the group's next operand
)

const fleetingBit = 1 << 8

func newMember(op uint8, attr uint32) member { return member(op) | member(attr)<<32 }

func (m member) attr() uint32 { return uint32(m >> 32) }

func (m member) withArg(k int, index uint8) member {
	return m | member(index)<<(uint(argShift+argBits*k)%64)
}

func (m member) arg(k int) int { return int(m>>(argShift+argBits*k)) & external }

func (m member) isFeed() bool { return m&(productBit|paramBit) != 0 }

// addGroup adds the unit of the group with this root.
func (g *grouper) addGroup(root int32) {
	t, uses, refs := g.tape, g.uses, g.refs
	nodes, width := t.Nodes, t.Size(t.Nodes[root].Shape)
	// A graph that has been read once will probably grow again, and later nodes
	// may read what seems private now, such as the memory of a decoder's cell.
	keepAll := g.fresh > 0 && !g.routines.inBody
	// A group with a product batches only with others of its layer, so it loses
	// nothing by having the layer's biases in its signature too.
	sharing := uses[root].flags&weighted != 0 && nodes[root].Shape.IsVector()
	if len(g.views) > 0 {
		g.prepareOperands(root)
	}
	firstNumber := len(g.numbers)
	first, key := len(g.operands), append(g.key[:0], uint64(tape.Elem))
	g.results = g.results[:0]
	for id, last := root, false; !last; {
		id = uses[id].next
		last = id == root
		n, u := &nodes[id], &uses[id]
		m := newMember(n.Fn, n.Attr)
		if isNumbered(n) {
			m, g.numbers = newMember(n.Fn, 0), append(g.numbers, n.Attr)
		}
		if n.Op == tape.Product {
			size := t.Size(n.Shape)
			m |= productBit | windowsIn(size, width)
			g.operands = append(g.operands, refs[n.Args[0]])
			g.addValue(id, size)
			u.index, key = uint8(len(key)-1), append(key, uint64(m))
			continue
		}
		for k, a := range n.Args {
			if a == tape.NoArg {
				break
			}
			if au := &uses[a]; au.root == root && au.flags&fused != 0 {
				m = m.withArg(k, au.index)
			} else if sharing && nodes[a].Op == tape.Param && g.canShare(a, width) {
				m = m.withArg(k, uint8(len(key)-1))
				key = append(key, uint64(newMember(0, nodes[a].Attr)|paramBit|windowsIn(refs[a].size, width)))
			} else {
				m = m.withArg(k, external)
				g.operands = append(g.operands, g.stretched(refs[a], t.Size(n.Shape)))
			}
		}
		if n.Op == tape.Part {
			if m |= partBit; t.Size(nodes[n.Args[0]].Shape) != width {
				key[0] |= uint64(width) << 32 // windows are only adjacent at one width
			}
		} else if last || u.flags&escapes != 0 || keepAll && t.Size(n.Shape) == width {
			m |= resultBit
			g.results = append(g.results, id)
		}
		u.index, key = uint8(len(key)-1), append(key, uint64(m))
	}
	for _, id := range g.results {
		g.addValue(id, width)
	}
	if g.key = key; g.stencilling && nodes[root].Shape.IsVector() {
		g.learn(root)
	}
	g.addUnit(g.groupSignature(), root, first, len(g.results))
	g.units[len(g.units)-1].numbers = int32(firstNumber)
}

// prepareOperands copies the views that a group cannot read in place.
func (g *grouper) prepareOperands(root int32) {
	t, width := g.tape, g.tape.SizeOf(root)
	for id, last := root, false; !last; {
		id = g.uses[id].next
		last = id == root
		n := &t.Nodes[id]
		for k, a := range t.ArgsOf(n) {
			// A program has windows only into dense operands.
			if r := g.refs[a]; r.view != 0 && (!g.readsInPlace(n, k, r) || n.Op != tape.Product && int(r.size) != width) {
				g.dense(a)
			}
		}
	}
}

func windowsIn(size, width int32) member {
	if size == width {
		return 1
	}
	return member(uint32(size) / uint32(width))
}

// canShare reports whether a group may read a parameter in place of its node's copy.
func (g *grouper) canShare(id, width int32) bool {
	slot, r := g.tape.Nodes[id].Attr, g.refs[id]
	return g.values[r.value].unit >= g.versions[slot].since && r.size >= width && r.size/maxWindows <= width && !g.tape.Params[slot].Table
}

// groupSignature returns the signature of g.key, which it overwrites.
func (g *grouper) groupSignature() int32 {
	key := g.key
	if g.routines.inBody && g.cfg.Inference {
		key[0] |= fleetingBit
	}
	sig, added := g.signatureKeys.Intern(key...)
	if !added {
		return sig
	}
	var slots [external]int32
	n := 0
	for i, word := range key[1:] {
		if m := member(word); m.isFeed() {
			slots[n], n = int32(m.attr()), n+1
			key[1+i] = uint64(uint32(m)) // all layers have one pattern
		}
	}
	p := g.patterns.get(key)
	first, rest := len(g.feeds), slots[:n]
	for _, f := range p.feeds {
		if f.hasParam() {
			f.slot, rest = rest[0], rest[1:]
		}
		g.feeds = append(g.feeds, f)
	}
	g.signatures = append(g.signatures, signature{tape.Elem, int32(p.products), int32(len(p.results)), p, g.feeds[first:]})
	return sig
}
