package merge

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// copier appends the pieces of requests to one tape, on which they share their parameters.
type copier struct {
	to      tape.Tape
	slots   map[*weights.Param]int32
	targets []int32 // of the reads that end
	stores  []store
	err     error

	definitions []definition
	args        []int32 // of the nodes that are being copied

	// The request being copied.
	r             *Request
	ownSlots      []int32 // by its slot: the merged one plus 1, or 0
	copies        []int32 // by its node: the id on the merged tape, plus 1; all 0 between requests
	borrowed      []int32 // its nodes outside the piece that have a copy
	kept, carried []int32
}

// store is a node of the merged tape whose value a request keeps.
type store struct {
	node int32
	to   plan.Addr
}

func (c *copier) reset() {
	clear(c.slots)
	c.targets, c.stores, c.definitions, c.err = c.targets[:0], c.stores[:0], c.definitions[:0], nil
}

// copyPiece copies that of a request, and finds memory for the values that outlast it.
func (c *copier) copyPiece(r *Request) {
	c.r, c.ownSlots = r, flat.Zeroed(c.ownSlots[:0], len(r.tape.Params))
	c.borrowed, c.kept, c.carried = c.borrowed[:0], c.kept[:0], c.carried[:0]
	c.copies = flat.Zeroed(c.copies, len(r.nodes))
	piece := r.todo[r.next:r.end]
	for _, id := range piece {
		c.copyListed(id)
	}
	if r.endsRead() {
		for _, id := range r.targets {
			c.targets = append(c.targets, c.idOf(id))
		}
	}
	c.storeAll(c.kept)
	c.storeAll(c.carried)
	if c.err == nil {
		r.carried = append(r.carried, c.carried...)
	}
	for _, ids := range [...][]int32{piece, c.borrowed} {
		for _, id := range ids {
			c.copies[id] = 0
		}
	}
	c.r = nil
}

func (c *copier) copyListed(id int32) {
	r := c.r
	n, own := &r.tape.Nodes[id], &r.nodes[id]
	if own.addr != 0 { // it is computed only for the other results of its call
		c.copy(n)
		return
	}
	if n.Op == tape.Concat && c.err == nil {
		c.err = r.grow(id, n)
	}
	if own.addr != 0 {
		first, end := c.argsOf(n)
		c.copies[id] = c.to.Add(tape.Append, 0, c.to.AddAttrs(int(own.addr)), c.shapeOf(n), first, end) + 1
		return
	}
	c.copies[id] = c.copy(n) + 1
	switch {
	case r.isKept(id):
		c.kept = append(c.kept, id)
	case r.isReadLater(id):
		c.carried = append(c.carried, id)
	}
}

func (c *copier) storeAll(ids []int32) {
	if c.err == nil {
		c.err = c.r.placeAll(ids)
	}
	for _, id := range ids {
		c.stores = append(c.stores, store{c.copies[id] - 1, c.r.nodes[id].addr})
	}
}

// idOf returns the copy of an argument or a target.
func (c *copier) idOf(id int32) int32 {
	if id == tape.NoArg {
		return tape.NoArg
	}
	if merged := c.copies[id]; merged > 0 {
		return merged - 1
	}
	return c.borrow(id)
}

// borrow copies a node from outside the piece: as its address, or else as the alias that it is.
func (c *copier) borrow(id int32) (merged int32) {
	switch n, own := &c.r.tape.Nodes[id], &c.r.nodes[id]; {
	case own.addr != 0:
		merged = c.to.Add(tape.Extern, 0, c.to.AddAttrs(int(own.addr)), c.shapeOf(n), tape.NoArg, tape.NoArg)
	case own.original > 0:
		merged = c.idOf(own.original - 1)
	default:
		merged = c.copy(n)
	}
	c.borrowed, c.copies[id] = append(c.borrowed, id), merged+1
	return merged
}

func (c *copier) copy(n *tape.Node) int32 {
	from, to := c.r.tape, &c.to
	attr := n.Attr
	switch {
	case n.Op == tape.Elem || n.Op == tape.Part: // the commonest by far
		return to.AddCopy(n, attr, c.shapeOf(n), c.idOf(n.Args[0]), c.idOf(n.Args[1]))
	case n.Op == tape.Param:
		return c.param(n)
	case n.Op == tape.Result:
		return to.AddCopy(n, attr, c.shapeOf(n), int32(len(to.Nodes))-int32(attr), tape.NoArg)
	case n.Op == tape.Call:
		attr = c.callAttrs(n)
	case n.Op.HasAttrs():
		attr, to.Attrs = uint32(len(to.Attrs)), append(to.Attrs, from.AttrsOf(n)...)
		if n.Op.ReadsParam() {
			to.Attrs[attr] = uint64(c.slotOf(n))
		}
	case n.Op.ReadsParam():
		attr = uint32(c.slotOf(n))
	case n.Op == tape.Input:
		attr, to.Data = uint32(len(to.Data)), append(to.Data, from.Data[n.Attr:][:from.Size(n.Shape)]...)
	}
	a, b := c.argsOf(n)
	return to.AddCopy(n, attr, c.shapeOf(n), a, b)
}

// argsOf returns the Args of a node's copy.
func (c *copier) argsOf(n *tape.Node) (a, b int32) {
	if !n.Op.Variadic() {
		return c.idOf(n.Args[0]), c.idOf(n.Args[1])
	}
	outer := len(c.args)
	for _, id := range c.r.tape.ArgsOf(n) {
		merged := c.copies[id] - 1
		if merged < 0 {
			merged = c.borrow(id) // which may add arguments of its own
		}
		c.args = append(c.args, merged)
	}
	first := len(c.to.Args)
	c.to.Args, c.args = append(c.to.Args, c.args[outer:]...), c.args[:outer]
	return int32(first), int32(len(c.to.Args))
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
	p, err := c.r.weightsOf(own)
	if err != nil {
		p, c.err = c.r.tape.Params[own].Param, err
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
