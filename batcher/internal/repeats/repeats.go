// Package repeats finds equal work, among the nodes that a tape lists as Repeatable. Only those
// are hashed, since a probe for every node would cost more than it saves.
//
// A repeat takes the value of its original, whose gradient is then the sum of all theirs. The
// tape stays as it is, so Expr.Gradient can still tell them apart.
package repeats

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Finder remembers the work of earlier flushes. The zero value is ready to use.
type Finder struct {
	tape           *tape.Tape
	keys           flat.Interner
	firstOf        []int32        // by key: an entry
	rows           flat.Numbering // the keys of single rows of tables, which are the commonest by far
	firstOfRow     []int32
	table          table
	entries        []entry // by place in tape.Repeatable
	begun          int     // the first of those in this flush
	fresh          int     // and in this call of Find
	isStale        bool    // that has changed what an earlier one went by
	key            []uint64
	shared, before []planning.Shared
}

// table is the latest that a row was looked up in, with a number for its slot and its version.
type table struct {
	slot, number int32
	known        bool
}

type entry struct {
	original int32 // an entry
	flags    flags
}

type flags uint8

const (
	costly   flags = 1 << iota
	hashed         // it is costly, or such a node reads it
	shared         // it belongs to no one example
	computed       // an original reads it, and so had better compute it than take its value
)

// Begin begins a flush.
func (f *Finder) Begin() { f.begun, f.shared = len(f.entries), f.shared[:0] }

// Find returns, in order, the shared ones of the flush's nodes so far. It reports whether they differ
// from those of the call before by more than being more. Only a first flush may take several calls.
func (f *Finder) Find(t *tape.Tape) (nodes []planning.Shared, isRevised bool) {
	known, seen := len(f.shared), len(f.entries)
	f.tape, f.isStale = t, false
	if f.extend(); !f.isStale {
		return f.shared, false
	}
	f.before = append(f.before[:0], f.shared[:known]...)
	f.Truncate(0)
	f.extend()
	old, _ := slices.BinarySearchFunc(f.shared, t.Repeatable[seen], func(s planning.Shared, id int32) int { return int(s.Node - id) })
	return f.shared, !slices.Equal(f.shared[:old], f.before)
}

func (f *Finder) extend() {
	t, known := f.tape, len(f.shared)
	f.fresh, f.table.known = len(f.entries), false
	f.entries = flat.Zeroed(f.entries, len(t.Repeatable))
	ids, entries := t.Repeatable[f.fresh:], f.entries[f.fresh:]
	for i, id := range slices.Backward(ids) {
		n, e := &t.Nodes[id], &entries[i]
		if f.isCostly(n) {
			e.flags |= costly | hashed
		}
		if e.flags&hashed != 0 {
			f.markArgs(n, f.fresh+i, hashed)
		}
	}
	for i, id := range ids {
		entries[i].original = f.originalOf(&t.Nodes[id], int32(f.fresh+i))
	}
	for i, id := range slices.Backward(ids) {
		f.share(id, int32(f.fresh+i))
	}
	slices.Reverse(f.shared[known:])
}

// share lists a node if it is shared, once all later ones have had their turns.
func (f *Finder) share(id, self int32) {
	n, e := &f.tape.Nodes[id], f.entries[self]
	if e.flags&shared == 0 && (e.flags&costly == 0 || e.original == self && n.Flags&tape.Defined == 0) {
		return
	}
	if e.flags&(computed|costly) == computed {
		e.original = self
	}
	f.shared = append(f.shared, planning.Shared{Node: id, Original: f.tape.Repeatable[e.original]})
	if e.original == self {
		f.markArgs(n, int(self), shared|computed)
		return
	}
	f.markArgs(n, int(self), shared)
	if !isRows(n) {
		f.mark(e.original, shared)
	}
}

// isRows reports whether a node is some rows of a parameter. Such a one is a cell by itself, shared or not.
func isRows(n *tape.Node) bool { return n.Op == tape.Lookup || n.Op == tape.Excerpt }

// mark sets some flags of an entry, and notices if an earlier call of Find has gone by them.
func (f *Finder) mark(at int32, more flags) {
	e := &f.entries[at]
	if added := more &^ e.flags; added != 0 && int(at) >= f.begun && int(at) < f.fresh {
		isListed := e.original != at || f.tape.Nodes[f.tape.Repeatable[at]].Flags&tape.Defined != 0
		f.isStale = f.isStale || e.flags&costly == 0 || added&shared != 0 && !isListed
	}
	e.flags |= more
}

// Truncate follows the tape back to so many Repeatable nodes. Later ones will not repeat those.
func (f *Finder) Truncate(to int) {
	f.entries, f.firstOf = f.entries[:min(len(f.entries), to)], f.firstOf[:0]
	f.firstOfRow, f.shared, f.begun = f.firstOfRow[:0], f.shared[:0], len(f.entries)
	f.keys.Reset()
	f.rows.Reset()
}

// isCostly reports whether a reader would compute a node for more than a batch of its own costs.
func (f *Finder) isCostly(n *tape.Node) bool {
	const few = 1 << 10 // elements
	return !n.Op.IsView() && (n.Op != tape.Elem || elem.Op(n.Fn) != elem.Const && f.tape.Size(n.Shape) >= few)
}

// entryOf returns that of a node which an entry reads, and which is most likely just before that.
func (f *Finder) entryOf(id int32, reader int) int32 {
	ids := f.tape.Repeatable[:reader]
	for i := len(ids) - 1; i >= max(len(ids)-4, 0); i-- {
		if ids[i] == id {
			return int32(i)
		}
	}
	i, _ := slices.BinarySearch(ids, id)
	return int32(i)
}

func (f *Finder) markArgs(n *tape.Node, reader int, more flags) {
	if n.Flags&tape.ReadsRepeatable == 0 {
		return
	}
	for _, a := range f.tape.ArgsOf(n) {
		if arg := &f.tape.Nodes[a]; arg.Flags&tape.Repeatable != 0 && !isRows(arg) {
			f.mark(f.entryOf(a, reader), more)
		}
	}
}

// originalOf returns the first entry that equals one.
func (f *Finder) originalOf(n *tape.Node, i int32) int32 {
	t := f.tape
	// Nodes have equal weights if they were recorded since the same change.
	if n.Op.ReadsParam() && t.Repeatable[i] < t.Params[t.SlotOf(n)].Since {
		return i
	}
	if n.Op == tape.Lookup && int(n.Shape) == t.Params[t.Attrs[n.Attr]].Width {
		return f.originalRow(t.Attrs[n.Attr:], i)
	}
	if f.entries[i].flags&hashed == 0 {
		return i
	}
	f.key = append(f.key[:0], uint64(n.Op)|uint64(n.Fn)<<8|uint64(uint32(n.Shape))<<32)
	f.key = append(f.key, t.AttrsOf(n)...)
	if !n.Op.HasAttrs() {
		f.key = append(f.key, uint64(n.Attr))
	}
	if n.Op.ReadsParam() {
		f.key = append(f.key, uint64(t.Params[t.SlotOf(n)].Since))
	}
	for _, a := range t.ArgsOf(n) {
		if n.Flags&tape.ReadsRepeatable != 0 && t.Nodes[a].Flags&tape.Repeatable != 0 {
			a = t.Repeatable[f.entries[f.entryOf(a, int(i))].original]
		}
		f.key = append(f.key, uint64(a))
	}
	number, added := f.keys.Intern(f.key...)
	if added {
		f.firstOf = append(f.firstOf, i)
	}
	return f.firstOf[number]
}

// originalRow is originalOf for a Lookup of one vector, given its attributes.
func (f *Finder) originalRow(attrs []uint64, i int32) int32 {
	if slot := int32(attrs[0]); !f.table.known || f.table.slot != slot {
		number, added := f.keys.Intern(uint64(tape.Lookup), attrs[0], uint64(f.tape.Params[slot].Since))
		f.table = (table{slot, number, true})
		if added {
			f.firstOf = append(f.firstOf, i)
		}
	}
	number, added := f.rows.Number(uint64(f.table.number)<<32 | attrs[1])
	if added {
		f.firstOfRow = append(f.firstOfRow, i)
	}
	return f.firstOfRow[number]
}
