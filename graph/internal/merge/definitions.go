package merge

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/tape"
)

// Each request records the definitions of its cells. Equal ones share a copy on the merged tape,
// which is then matched once.

// maxDefinitions bounds the copies that one is compared with.
const maxDefinitions = 64

// definition is a copy.
type definition struct {
	tape.Definition
	work  tape.Work
	attrs uint32 // of its calls, if they draw nothing
}

// callAttrs returns those of the copy of a Call. The piece's first call finds or makes the copy of the
// definition, whose number then stands for the copy of its Return.
func (c *copier) callAttrs(call *tape.Node) uint32 {
	from := c.r.tape
	d, draws := from.DefinitionOf(call)
	if c.copies[d.Return] == 0 {
		number := c.findDefinition(d)
		c.copies[d.Return], c.borrowed = int32(number+1), append(c.borrowed, d.Return)
	}
	copied := &c.definitions[c.copies[d.Return]-1]
	if from.Attrs[draws-1] == 0 {
		return copied.attrs
	}
	return c.to.CopyCallAttrs(from.AttrsOf(call), copied.Definition)
}

func (c *copier) findDefinition(d tape.Definition) (number int) {
	from, work := c.r.tape, c.r.tape.WorkOfCall(d)
	for i := range min(len(c.definitions), maxDefinitions) {
		if copied := &c.definitions[i]; copied.work == work && c.isCopy(copied.Definition, d) {
			return i
		}
	}
	for id := d.First; id <= d.Return; id++ { // its parameters come first, so that its nodes lie end to end
		for _, a := range from.ArgsOf(&from.Nodes[id]) {
			if a < d.First {
				c.idOf(a)
			}
		}
	}
	copied := tape.Definition{First: int32(len(c.to.Nodes))}
	for id := d.First; id <= d.Return; id++ {
		copied.Return = c.idOf(id)
	}
	c.definitions = append(c.definitions, definition{copied, work, c.to.CallAttrs(copied, nil, nil)})
	return len(c.definitions) - 1
}

// isCopy reports whether a definition of the merged tape computes what one of the request does.
func (c *copier) isCopy(copied, d tape.Definition) bool {
	from, to, shift := c.r.tape, &c.to, copied.First-d.First
	if copied.Return != d.Return+shift {
		return false
	}
	sameArg := func(own, merged int32) bool {
		if own < d.First {
			return c.idOf(own) == merged
		}
		return own+shift == merged
	}
	for id := d.First; id <= d.Return; id++ {
		n, m := &from.Nodes[id], to.Nodes[id+shift] // a copy, since idOf may add nodes
		if n.Op != m.Op || n.Fn != m.Fn || c.shapeOf(n) != m.Shape || !c.hasSameAttrs(n, &m) || !slices.EqualFunc(from.ArgsOf(n), to.ArgsOf(&m), sameArg) {
			return false
		}
	}
	return true
}

func (c *copier) hasSameAttrs(own, merged *tape.Node) bool {
	switch from, op := c.r.tape, own.Op; {
	case op == tape.Return: // they follow from the other nodes
		return true
	case op.ReadsParam():
		return int(c.slotOf(own)) == c.to.SlotOf(merged) && (!op.HasAttrs() || slices.Equal(from.AttrsOf(own)[1:], c.to.AttrsOf(merged)[1:]))
	case op.HasAttrs():
		return slices.Equal(from.AttrsOf(own), c.to.AttrsOf(merged))
	default:
		return own.Attr == merged.Attr
	}
}
