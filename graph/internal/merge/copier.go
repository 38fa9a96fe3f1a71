package merge

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// copier appends the nodes of requests to one tape, on which they share their parameters.
type copier struct {
	to      tape.Tape
	slots   map[*weights.Param]int32
	revived []int32 // the copies of older nodes that had no value
	err     error

	// The request being copied.
	r        *Request
	data     int     // what to add to a position in its tape's
	ownSlots []int32 // by its slot: the merged one plus 1, or 0
}

func (c *copier) reset() {
	clear(c.slots)
	c.revived, c.err = c.revived[:0], nil
}

// copyRequest copies a request's pending nodes, and what they need of its older ones. It
// appends the copies of its targets.
func (c *copier) copyRequest(r *Request, targets []int32) []int32 {
	from, to := r.tape, &c.to
	c.r, c.data = r, len(to.Data)-r.flushed.Data
	c.ownSlots = flat.Zeroed(c.ownSlots[:0], len(from.Params))
	to.Data = append(to.Data, from.Data[r.flushed.Data:]...)
	r.merged = flat.Zeroed(r.merged[:min(len(r.merged), len(from.Nodes))], len(from.Nodes))
	for id := r.flushed.Nodes; id < len(from.Nodes); id++ {
		r.merged[id] = c.copy(&from.Nodes[id]) + 1
	}
	for _, id := range r.Targets {
		targets = append(targets, c.idOf(id))
	}
	c.r = nil
	return targets
}

// idOf returns the copy of an argument or a target.
func (c *copier) idOf(id int32) int32 {
	if id == tape.NoArg {
		return tape.NoArg
	}
	if merged := c.r.merged[id]; merged > 0 {
		return merged - 1
	}
	return c.copyOld(id)
}

// copyOld copies a node of an earlier flush: as its address, or, if it has none,
// with its arguments. That recursion stays within one group.
func (c *copier) copyOld(id int32) (merged int32) {
	r := c.r
	if n := &r.tape.Nodes[id]; r.addrs[id] != 0 {
		merged = c.to.Add(tape.Extern, 0, c.to.AddAttrs(int(r.addrs[id])), c.shapeOf(n), tape.NoArg, tape.NoArg)
	} else if merged = c.copy(n); n.Op != tape.Param && !n.Op.IsView() {
		c.revived = append(c.revived, merged)
	}
	r.old, r.merged[id] = append(r.old, id), merged+1
	return merged
}

func (c *copier) copy(n *tape.Node) int32 {
	from, to := c.r.tape, &c.to
	if n.Op == tape.Param {
		return c.param(n)
	}
	attr := n.Attr
	switch {
	case n.Op == tape.Call:
		d, _ := from.DefinitionOf(n)
		attr = to.CopyCallAttrs(from.AttrsOf(n), c.definition(d))
	case n.Op.HasAttrs():
		attr, to.Attrs = uint32(len(to.Attrs)), append(to.Attrs, from.AttrsOf(n)...)
		if n.Op.ReadsParam() {
			to.Attrs[attr] = uint64(c.slotOf(n))
		}
	case n.Op.ReadsParam():
		attr = uint32(c.slotOf(n))
	case n.Op == tape.Input:
		attr += uint32(c.data)
	}
	a, b := c.argsOf(n)
	return to.Add(n.Op, n.Fn, attr, c.shapeOf(n), a, b)
}

// definition returns the copy of one, which it makes if that is of an earlier flush.
func (c *copier) definition(d tape.Definition) tape.Definition {
	r := c.r
	for id := d.First; r.merged[d.Return] == 0; id++ {
		merged := c.copy(&r.tape.Nodes[id])
		r.old, r.merged[id] = append(r.old, id), merged+1
	}
	return tape.Definition{First: r.merged[d.First] - 1, Return: r.merged[d.Return] - 1}
}

// argsOf returns the Args of a node's copy.
func (c *copier) argsOf(n *tape.Node) (a, b int32) {
	if !n.Op.Variadic() {
		return c.idOf(n.Args[0]), c.idOf(n.Args[1])
	}
	args := c.r.tape.ArgsOf(n)
	for _, id := range args { // old ones may add arguments of their own
		c.idOf(id)
	}
	first := len(c.to.Args)
	for _, id := range args {
		c.to.Args = append(c.to.Args, c.idOf(id))
	}
	return int32(first), int32(len(c.to.Args))
}

// isShared reports whether a node is a parameter or a view of one. Each flush has its own.
func isShared(t *tape.Tape, n *tape.Node) bool {
	return n.Op == tape.Param || n.Op.IsView() && n.Op != tape.Repeat && t.Nodes[n.Args[0]].Op == tape.Param
}

func (c *copier) param(n *tape.Node) int32 {
	slot := c.slotOf(n)
	s := &c.to.Params[slot]
	if s.Node < 0 {
		s.Node = c.to.Add(tape.Param, 0, uint32(slot), c.shapeOf(n), tape.NoArg, tape.NoArg)
	}
	return s.Node
}

// slotOf returns the merged slot of the weights that a node reads.
func (c *copier) slotOf(n *tape.Node) int32 {
	own := c.r.tape.SlotOf(n)
	if c.ownSlots[own] == 0 {
		c.ownSlots[own] = c.share(own) + 1
	}
	return c.ownSlots[own] - 1
}

func (c *copier) share(own int) int32 {
	latest := c.r.tape.Params[own].Param
	p, err := c.r.snapshots[own].Of(latest)
	if err != nil {
		p, c.err = latest, err
	}
	slot, ok := c.slots[p]
	if !ok {
		slot = int32(c.to.AddSlot(p))
		c.slots[p] = slot
	}
	return slot
}

func (c *copier) shapeOf(n *tape.Node) tape.ShapeID {
	if n.Shape.IsVector() {
		return n.Shape
	}
	return c.to.Intern(c.r.tape.Shape(n.Shape))
}
