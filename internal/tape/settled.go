package tape

import (
	"math"

	"github.com/shoal-ml/shoal/internal/shape"
)

// alarm tells the owner of a tape that it has grown.
type alarm struct {
	ring   func() // nil unless it is set
	ringAt int
}

// SetAlarm has a later Add call a function once, when the tape has grown by at least some nodes
// and no definition is open. That function may set the next.
func (t *Tape) SetAlarm(nodes int, ring func()) {
	t.alarm = alarm{ring, len(t.Nodes) + nodes}
	t.Fence(nodes)
}

// quietUntil returns the length of the tape below which no alarm rings.
func (t *Tape) quietUntil() int {
	if t.ring == nil {
		return math.MaxInt
	}
	return t.ringAt
}

func (t *Tape) ringIfDue() {
	if len(t.Nodes) >= t.quietUntil() && !t.inDefinition {
		ring := t.ring
		t.ring = nil
		ring()
	}
}

// Settled is the part of a tape that recording leaves alone until a Reset or a Revert, so another
// goroutine may read it meanwhile. It is all that lies before the latest atom.
type Settled struct {
	nodes      []Node
	args       []int32
	attrs      []uint64
	atoms      []Atom
	repeatable []int32
	interned   []shape.Shape
	extents    []extents
	slots      []Slot // copies, each from when the slot was first seen
}

// Follow brings s up to date with a tape that has an atom, and no open definition.
func (s *Settled) Follow(t *Tape) {
	last, repeatable := len(t.Atoms)-1, t.Repeatable
	end := t.Atoms[last].First
	for len(repeatable) > 0 && repeatable[len(repeatable)-1] >= end {
		repeatable = repeatable[:len(repeatable)-1]
	}
	s.nodes, s.args, s.attrs, s.atoms = t.Nodes[:end], t.Args, t.Attrs, t.Atoms[:last]
	s.repeatable, s.interned, s.extents = repeatable, t.interned, t.extents
	s.slots = append(s.slots, t.Params[len(s.slots):]...)
}

// Reset lets go of the tape.
func (s *Settled) Reset() {
	clear(s.slots)
	*s = Settled{slots: s.slots[:0]}
}

// Mirror makes t a tape that can only be read, and that has no data.
func (t *Tape) Mirror(s *Settled) {
	t.Nodes, t.Args, t.Attrs, t.Atoms = s.nodes, s.args, s.attrs, s.atoms
	t.Repeatable, t.interned, t.extents, t.Params = s.repeatable, s.interned, s.extents, s.slots
}
