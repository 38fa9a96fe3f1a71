package tape

import "github.com/shoal-ml/shoal/internal/flat"

// shortCuts lets the commonest nodes be added with a few comparisons.
type shortCuts struct {
	atomFirst int32 // of the latest atom
	isOpen    bool  // that may grow
	context   uint32
	// The lengths of the tape below which a node may extend that atom, and begin another.
	atomEnd, room int
}

// AddCopy is Add for the copy of a node of another tape, whose flags spare it most of the work.
// Work may not count it.
func (t *Tape) AddCopy(of *Node, attr uint32, s ShapeID, a, b int32) (id int32) {
	switch op := of.Op; {
	case of.Flags != Varying || !s.IsVector() || t.inDefinition:
	case op == Elem || op == Part || op == Result:
		if t.CanExtend(max(a, b)) {
			return t.Put(op, of.Fn, attr, s, a, b)
		}
	case (op == Product || op == Concat || op == Sum || op == Call) && t.HasRoom():
		id = t.Put(op, 0, attr, s, a, b)
		if op == Product {
			t.SetContext(attr)
		}
		t.Begin(id, op, 0)
		return id
	}
	return t.Add(of.Op, of.Fn, attr, s, a, b)
}

// Fence lets at most so many more nodes take a short cut. It holds until the next Add.
func (t *Tape) Fence(nodes int) {
	t.room = min(t.room, len(t.Nodes)+nodes)
	t.atomEnd = min(t.atomEnd, t.room)
}

// Add appends a node and returns its id. The last two arguments are its Args.
func (t *Tape) Add(op Op, fn uint8, attr uint32, s ShapeID, a, b int32) int32 {
	t.Nodes = flat.Resized(t.Nodes, len(t.Nodes)+1)[:len(t.Nodes)]
	id := t.Put(op, fn, attr, s, a, b)
	n := &t.Nodes[id]
	n.Flags = 0
	if op == Param {
		t.addParam(id, n)
		return id
	}
	var inherited Flags
	continues := false
	for k, arg := range t.ArgsOf(n) {
		from := &t.Nodes[arg]
		inherited |= from.Flags
		continues = continues || arg >= t.atomFirst && from.Op != Param
		if op == Elem && from.Shape != s && t.Size(from.Shape) < t.Size(s) {
			n.Flags |= RepeatsFirst << k
		}
	}
	if op.is(strided) || op.is(view) && inherited&Strided != 0 {
		n.Flags |= Strided
	}
	t.classify(id, n, inherited)
	t.Count(t.WorkOf(n))
	if !continues || !t.isOpen || !op.is(light) || n.Flags&Strided != 0 || t.atomIsFull(id) && op != Result {
		t.beginAtom(id, n)
	}
	if op == Return {
		t.countDefinition(n)
		t.endDefinition()
	}
	t.ringIfDue()
	return id
}

// addParam closes the short cut, which would take a reader of the parameter for one of the atom.
// An atom that has ended never changes, since the tape may be cut back to its end.
func (t *Tape) addParam(id int32, n *Node) {
	if !t.isOpen {
		t.beginAtom(id, n)
	}
	t.Atoms[len(t.Atoms)-1].Uncounted++
	t.atomEnd = 0
}

// The short cut is for a node that is Varying, and has no other flag. The caller asks CanExtend
// and calls Put, or asks HasRoom and calls Put and Begin. Each is small enough to be inlined.
// It also counts the node's work.

// CanExtend reports whether a light node continues the latest atom, given its latest argument.
func (t *Tape) CanExtend(arg int32) bool { return arg >= t.atomFirst && len(t.Nodes) < t.atomEnd }

// HasRoom reports whether a node that is not light may take the short cut.
func (t *Tape) HasRoom() bool { return len(t.Nodes) < t.room }

// Put appends a node and returns its id. It has a statement for each field, since one assignment of
// all takes twice the instructions, and a literal would be built on the stack.
func (t *Tape) Put(op Op, fn uint8, attr uint32, s ShapeID, a, b int32) int32 {
	id := len(t.Nodes)
	t.Nodes = t.Nodes[:id+1]
	n := &t.Nodes[id]
	n.Op = op
	n.Fn = fn
	n.Flags = Varying
	n.Attr = attr
	n.Shape = s
	n.Epoch = t.Epoch
	n.Args[0] = a
	n.Args[1] = b
	return int32(id)
}

// Begin begins an atom with the latest node. For a Product, SetContext comes first.
func (t *Tape) Begin(id int32, op Op, fn uint8) {
	t.Atoms = append(t.Atoms, Atom{id, HeadOf(op, fn), 0, t.context})
	t.atomFirst = id
	t.atomEnd = min(int(id)+maxAtom, t.room)
}

// SetContext notes the slot of a Product.
func (t *Tape) SetContext(slot uint32) { t.context = slot + 1 }

// IsBehind reports whether a light node begins an atom, and may take the short cut, given its latest argument.
func (t *Tape) IsBehind(arg int32) bool { return arg < t.atomFirst && t.HasRoom() }
