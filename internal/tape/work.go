package tape

import "github.com/shoal-ml/shoal/internal/plan"

// Work is the size of some nodes. A definition counts only where it is called.
type Work struct {
	Nodes, Elements int64
	Arithmetic      int64 // in multiply-adds, roughly
}

// Plus returns the sum.
func (w Work) Plus(more Work) Work {
	return Work{w.Nodes + more.Nodes, w.Elements + more.Elements, w.Arithmetic + more.Arithmetic}
}

// Minus returns the difference.
func (w Work) Minus(less Work) Work {
	return Work{w.Nodes - less.Nodes, w.Elements - less.Elements, w.Arithmetic - less.Arithmetic}
}

// Exceeds reports whether the nodes or the elements are over a limit.
func (w Work) Exceeds(limit Work) bool { return w.Nodes > limit.Nodes || w.Elements > limit.Elements }

// Work returns that of all nodes. It is added up as they come, since a pass over them would take a
// tenth of the host's time.
func (t *Tape) Work() Work {
	if t.inDefinition {
		return t.beforeDefinition
	}
	return t.total()
}

func (t *Tape) total() Work { return t.surplus.Plus(Work{Nodes: int64(len(t.Nodes))}) }

// Count adds the work of a node that has taken a short cut. A view or a Result needs none.
func (t *Tape) Count(w Work) {
	t.surplus.Nodes += w.Nodes - 1
	t.surplus.Elements += w.Elements
	t.surplus.Arithmetic += w.Arithmetic
}

// CountElem is Count for an Elem.
func (t *Tape) CountElem(s ShapeID) { t.surplus.Elements += int64(t.Size(s)) }

// CountProduct is Count for the Product of a weight and a vector.
func (t *Tape) CountProduct(w *Slot) {
	t.surplus.Elements += int64(w.Out)
	t.surplus.Arithmetic += int64(w.Out) * int64(w.In)
}

// WorkOf returns that of one node.
func (t *Tape) WorkOf(n *Node) Work {
	const reading = 8 // the multiply-adds that take as long as reading an element
	size := int64(t.Size(n.Shape))
	switch n.Op {
	case Call:
		d, _ := t.DefinitionOf(n)
		return t.WorkOfCall(d)
	case Operand, Return:
		return Work{}
	case Param, Result, View, Part, Slice, Swap:
		return Work{Nodes: 1}
	case Product:
		return Work{1, size, size * int64(t.Params[n.Attr].Weight.Cols)}
	case MatMul:
		return Work{1, size, size * int64(t.Attrs[n.Attr+AttrK])}
	case Attend:
		return Work{1, size, 2 * size * int64(t.Attrs[n.Attr+plan.KeysWord])}
	case Reduce, TopK, NegLogSoftmax:
		return Work{1, size, reading * int64(t.SizeOf(n.Args[0]))}
	case Sum:
		return Work{1, size, reading * size * int64(n.Args[1]-n.Args[0])}
	default:
		return Work{1, size, 0}
	}
}

// returnAttrs is the number of a Return's attributes.
const returnAttrs = 4

// WorkOfCall returns that of each Call of a definition.
func (t *Tape) WorkOfCall(d Definition) Work {
	attrs := t.Attrs[t.Nodes[d.Return].Attr:][:returnAttrs]
	return Work{int64(attrs[0]), int64(attrs[1]), int64(attrs[2])}
}

// LastWeightOf returns the slot of the last Product that a Call stands for, or -1.
func (t *Tape) LastWeightOf(call *Node) int {
	d, _ := t.DefinitionOf(call)
	return int(t.Attrs[t.Nodes[d.Return].Attr+returnAttrs-1]) - 1
}

// countDefinition moves the work of the latest one to the attributes of its Return.
func (t *Tape) countDefinition(end *Node) {
	body, lastWeight := t.total().Minus(t.beforeDefinition), 0
	for _, n := range t.Nodes[t.definition:] {
		if n.Op == Product {
			lastWeight = int(n.Attr) + 1
		}
	}
	t.surplus = t.surplus.Minus(body)
	results := int64(len(t.ArgsOf(end)) - 1) // which count by themselves
	end.Attr = uint32(len(t.Attrs))
	t.Attrs = append(t.Attrs, uint64(body.Nodes-results), uint64(body.Elements), uint64(body.Arithmetic), uint64(lastWeight))
}
