package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// grouper turns pending nodes into units.
type grouper struct {
	*dag
	patterns    patternCache
	stencils    stencils
	routines    routines
	merger      merger
	copies      copies
	stencilling bool // this flush uses them

	fresh   int32   // the first node that no earlier flush has seen
	stale   []int32 // older nodes that this flush needs and that have no value
	revived []int32 // all nodes that have been stale
	uses    []use   // by node; meaningful for fresh nodes only

	// recent spares most nodes the interning of their signature. It holds numbers plus 1.
	recent  [tape.NumOps][plan.NumFuncs]int32
	key     []uint64
	results []int32
}

// group adds units for all fresh nodes, and for whatever they and the targets
// need that is not in memory.
func (g *grouper) group(targets []int32) {
	nodes := g.tape.Nodes
	g.fresh = int32(len(g.refs))
	g.refs, g.uses = flat.Zeroed(g.refs, len(nodes)), flat.Zeroed(g.uses[:g.fresh], len(nodes))
	clear(g.recent[:])
	if g.stencilling = g.fresh == 0 && g.runs(planning.Stencils|planning.Fuse); g.stencilling {
		g.stencils.flush++
	}
	g.findRepeats()
	g.findStale(targets)
	for _, id := range targets {
		g.uses[id].flags |= escapes
	}
	g.fuse()

	for _, id := range g.stale {
		g.uses[id] = use{next: id, flags: g.repeatFlag(id)}
		g.addNode(id)
	}
	for id, uses := g.fresh, g.uses; int(id) < len(uses); id++ {
		switch u := &uses[id]; {
		case u.flags&fused != 0:
		case u.flags&leaps != 0:
			id = u.next
			g.addStencilled(id)
		case u.isRead() || !g.isSpare(id):
			g.addNode(id)
		}
	}
	for _, id := range targets {
		g.dense(id)
	}
}

// isSpare reports whether a node needs no value until something reads it: a repeat, or a
// parameter, which products read in place.
func (g *grouper) isSpare(id int32) bool {
	return g.tape.Nodes[id].Op == tape.Param && !g.cfg.NodeGradients || g.original(id) != id
}

// addNode gives a node a value: as a view, as the last of a group, by a routine, or by itself.
func (g *grouper) addNode(id int32) {
	n := &g.tape.Nodes[id]
	switch {
	case g.uses[id].flags&repeats != 0:
		g.refs[id] = g.refs[g.original(id)]
	case n.Op == tape.Elem:
		g.addGroup(id)
	case n.Op.IsView():
		g.addView(id, n)
	case n.Op == tape.Call:
		g.addCall(id, n)
	case n.Op == tape.Result:
	case n.Op == tape.Operand:
		g.addOperand(id, n)
	case n.Op == tape.Return:
		g.endBody(id, n)
	default:
		g.addPlain(id, n)
	}
}

// addPlain adds a node as a unit by itself.
func (g *grouper) addPlain(id int32, n *tape.Node) {
	args := g.tape.ArgsOf(n)
	for k, a := range args {
		if r := g.refs[a]; r.view != 0 && !g.readsInPlace(n, k, r) {
			g.dense(a)
		}
	}
	first, values := len(g.operands), 1
	for _, a := range args {
		g.operands = append(g.operands, g.refs[a])
	}
	if g.addValue(id, g.tape.Size(n.Shape)); n.Op == tape.Attend {
		g.values, values = append(g.values, value{unit: int32(len(g.units)), size: g.denominators(n)}), 2
	}
	g.addUnit(g.signatureFor(n), id, first, values)
}

// signatureFor returns the signature of a node that is a unit by itself.
func (g *grouper) signatureFor(n *tape.Node) int32 {
	recent := &g.recent[n.Op][n.Fn]
	if *recent > 0 {
		return *recent - 1
	}
	key, sig := uint64(n.Op)|uint64(n.Fn)<<8, signature{op: n.Op, results: 1}
	if n.Op == tape.Product {
		key |= uint64(n.Attr) << 32
	}
	id, added := g.signatureKeys.Intern(key)
	if n.Op != tape.Product {
		*recent = id + 1
	} else if added {
		g.feeds = append(g.feeds, feed{kind: fromProduct, slot: int32(n.Attr)})
		sig.feeds = g.feeds[len(g.feeds)-1:]
	}
	if added {
		g.signatures = append(g.signatures, sig)
	}
	return id
}

// addValue makes a node a value of the unit that is about to be added.
func (g *grouper) addValue(id, size int32) {
	g.refs[id] = ref{value: int32(len(g.values)), size: size}
	g.values = append(g.values, value{unit: int32(len(g.units)), size: size})
}

// addUnit adds a unit whose operands and values have just been added.
func (g *grouper) addUnit(sig, id int32, firstOperand, results int) {
	g.units = append(g.units, unit{})
	u := &g.units[len(g.units)-1]
	u.sig, u.node, u.first, u.end, u.result = sig, id, int32(firstOperand), int32(len(g.operands)), int32(len(g.values)-results)
}
