package tape

// fewArgs is the most vectors that a Concat joins without being Repeatable. Cells join so many.
const fewArgs = 4

// product is a recent one of a weight and a matrix.
type product struct{ slot, operand, epoch uint32 }

// classify notes the next node if it is Repeatable, and returns its level.
func (t *Tape) classify(op Op, fn uint8, attr uint32, s ShapeID, a, b int32, level uint16) uint16 {
	t.inDefinition = op == Operand || t.inDefinition && op != Return
	switch {
	case op == Param:
		return level
	case op.is(unique) || t.inDefinition:
		return level | varying
	case level < varying, op == Concat && (b-a > fewArgs || !s.IsVector()),
		op == Product && t.multipliesAgain(attr, a), op == Elem && t.continuesLayer(a, b):
		t.Repeatable = append(t.Repeatable, int32(len(t.Nodes)))
	}
	if (op == Lookup || op == Excerpt) && fn != Weight {
		return level | varying
	}
	return level
}

func (t *Tape) isLatestRepeatable(id int32) bool {
	return len(t.Repeatable) > 0 && t.Repeatable[len(t.Repeatable)-1] == id
}

// multipliesAgain reports whether a weight has lately multiplied the same matrix, or one that
// may have been joined again.
func (t *Tape) multipliesAgain(slot uint32, operand int32) bool {
	p := product{slot + 1, uint32(operand), t.Epoch}
	recent := &t.products[(p.slot<<24+p.operand)*0x9e3779b1>>24]
	seen := *recent == p
	*recent = p
	return seen || t.isLatestRepeatable(operand) && t.Nodes[operand].Op == Concat
}

// continuesLayer reports whether an element-wise node goes on from a Repeatable product, as
// a bias and an activation do.
func (t *Tape) continuesLayer(a, b int32) bool {
	if t.isLatestRepeatable(b) {
		a, b = b, a
	}
	return t.isLatestRepeatable(a) && t.Nodes[a].Op != Lookup && (b == NoArg || t.Nodes[b].Level < varying)
}
