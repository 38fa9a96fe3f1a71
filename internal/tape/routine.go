package tape

import "slices"

// Routine stands for code that, given operands of the same shapes, always records
// the same nodes. It is known by its address.
//
// Its definition on a tape is an Operand node for each operand, a body, and a Return.
// Those have no values. A Call that is pending at the same flush stands for the body.
type Routine struct{ _ byte }

// MaxOperands is the most that a routine takes.
const MaxOperands = 3

// IsDefinition reports whether the nodes from an id on compute from nothing but their
// Operands and older Param nodes, which it appends to params.
func (t *Tape) IsDefinition(first int32, params []int32) (_ []int32, ok bool) {
	for i := range t.Nodes[first:] {
		n := &t.Nodes[int(first)+i]
		if !n.Op.is(inRoutine) {
			return params, false
		}
		if n.Op == Product { // it names its weight by slot, and not as an argument
			params = append(params, t.Params[n.Attr].Node)
		}
		for _, a := range t.ArgsOf(n) {
			if a < first && t.Nodes[a].Op != Param {
				return params, false
			} else if a < first && !slices.Contains(params, a) {
				params = append(params, a)
			}
		}
	}
	return params, true
}

// KeepParams cuts the tape back to a length, but for the Param nodes past it, which move up.
func (t *Tape) KeepParams(to Length) {
	dropped := t.Nodes[to.Nodes:]
	t.Truncate(to)
	for _, n := range dropped {
		if n.Op == Param {
			n.Epoch, t.Params[n.Attr].Node = t.Epoch, int32(len(t.Nodes))
			t.Nodes = append(t.Nodes, n)
		}
	}
}
