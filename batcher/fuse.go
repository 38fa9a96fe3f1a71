package batcher

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// A group is a set of element-wise nodes that runs as one program, at the place
// on the tape of its last node, the root. A node joins the earliest group that
// reads it. Any other reader then runs later, so groups cannot form a cycle.
//
// The program is as wide as the root. A wider node, such as the sum of a cell's
// gates, can join if the group reads it through Parts and nothing else reads it.
// It is then evaluated once for each window that a Part selects.
//
// A group also absorbs the products that it alone reads. They still run as steps
// of their own, but the host handles a whole cell as one unit.

const (
	// maxGroupCost bounds the operand reads of a group's program, and so its
	// length and registers. An LSTM cell costs 42.
	maxGroupCost = 60
	// maxWindows is how much wider than its group a product or a shared parameter may be.
	maxWindows = 8
)

// use is what the fusing pass knows of a node.
type use struct {
	root int32 // the earliest root of a group, or other node, that reads it; 0 if none does
	// next makes a ring of a group: from the root to the first node, and on in order.
	next    int32
	windows uint8 // at most how many its readers evaluate, up to maxGroupCost+1
	cost    uint8 // of a root: that of its group so far
	index   uint8 // within its group; of a root, until then, the number of its stencil or 0
	flags   useFlags
}

type useFlags uint8

const (
	escapes  useFlags = 1 << iota // the user reads it, or it has readers with different roots
	fused                         // it is in the group of root
	weighted                      // it is the root of a group with a product
	leaps                         // it is the first of a group that a stencil formed, and next is the root
	repeats                       // it takes the value of an equal node
	repeated                      // it gives its value to one, and so joins no group
)

// isRead reports whether another node or the user reads the node.
func (u *use) isRead() bool { return u.root != 0 || u.flags&escapes != 0 }

// fuse forms groups in one pass over the fresh nodes, from readers to arguments.
func (g *grouper) fuse() {
	var fusible [tape.NumOps]bool
	fusible[tape.Elem], fusible[tape.Part] = g.runs(planning.Fuse), g.runs(planning.Fuse)
	fusible[tape.Product] = g.runs(planning.Absorb | planning.Fuse | planning.Components)
	nodes, uses := g.tape.Nodes, g.uses
	for id := int32(len(nodes)) - 1; id >= g.fresh; id-- {
		n, u := &nodes[id], &uses[id]
		if (u.root == 0 || u.flags&repeats != 0) && g.skipRepeat(id) {
			continue
		}
		args := g.tape.ArgsOf(n)
		root, windows := id, uint8(1)
		if u.root != 0 && fusible[n.Op] && g.join(id, n, u, reads(n, args)) {
			if n.Op != tape.Product {
				root, windows = u.root, u.windows
			}
		} else if u.next, u.cost = id, uint8(reads(n, args)); n.Op == tape.Elem && g.stencilling && n.Shape.IsVector() {
			if first := g.fuseByStencil(id); first >= 0 {
				id = first
				continue
			}
		}
		for _, a := range args {
			uses[a].readBy(root, windows)
		}
	}
}

// reads returns the number of inputs that a node may add to a program.
func reads(n *tape.Node, args []int32) int {
	if isNumbered(n) {
		return len(args) + 1
	}
	return len(args)
}

func isNumbered(n *tape.Node) bool { return n.Op == tape.Elem && elem.Op(n.Fn).IsNumber() }

// repeatsAnArg reports whether an element-wise node is longer than one of its arguments.
func (g *grouper) repeatsAnArg(n *tape.Node) bool {
	t := g.tape
	return n.Op == tape.Elem && slices.ContainsFunc(t.ArgsOf(n), func(a int32) bool { return t.SizeOf(a) < int(t.Size(n.Shape)) })
}

// readBy notes a reader, by its root and the windows in which it is evaluated.
func (u *use) readBy(root int32, windows uint8) {
	if u.root == 0 {
		u.root = root
	} else if u.root != root {
		u.root, u.flags = min(u.root, root), u.flags|escapes
	}
	u.windows = min(u.windows+windows, maxGroupCost+1)
}

// join adds a node to the group that reads it, if it can.
func (g *grouper) join(id int32, n *tape.Node, u *use, arity int) bool {
	t := g.tape
	root, group := &t.Nodes[u.root], &g.uses[u.root]
	if root.Op != tape.Elem {
		return false
	}
	size, width := t.Size(n.Shape), t.Size(root.Shape)
	if size == width {
		u.windows = 1
	}
	cost := int(group.cost) + int(u.windows)*max(arity, 1)
	switch {
	case cost > maxGroupCost, u.flags&repeated != 0, size < width, size > width && g.repeatsAnArg(n):
		return false
	case u.flags&escapes != 0:
		// A result that others read must be stored, and must not be held up by
		// products that only the rest of the group waits for.
		if n.Op != tape.Elem || size != width || n.Level != root.Level {
			return false
		}
	case n.Op == tape.Part:
		if whole := n.Args[0]; whole < g.fresh || t.Nodes[whole].Op != tape.Elem && t.Nodes[whole].Op != tape.Product {
			return false // there is nothing to fuse it with, and as a view it is free
		}
	case n.Op == tape.Product:
		if size/maxWindows > width {
			return false
		}
		group.flags |= weighted
	}
	if group.index != 0 {
		g.unstencil(u.root)
	}
	u.next, u.flags = group.next, u.flags|fused
	group.next, group.cost = id, uint8(cost)
	return true
}
