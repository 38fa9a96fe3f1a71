// Package cuts finds where the cells of a flush begin. It treats the tape as the trace of a
// program, and recovers its basic blocks: an atom joins the one before if it never follows
// another, and if that one never leads elsewhere.
//
// The cuts depend on the flush alone. They are a guess from the first node and the length of each
// atom, and a bad one costs only time.
package cuts

import (
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/template"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Cut is a run of nodes. Runs with one Hint are likely to be the same cell.
type Cut struct{ From, To, Hint int32 }

// Cutter cuts one flush after another. The zero value is ready for Begin.
type Cutter struct {
	from   int32
	keys   flat.Numbering
	blocks []block
	of     []int32 // by atom: its block
	links  []link  // by block
	before []link  // those that the cuts so far have come from
	cuts   []Cut
	closed int // the atoms in those cuts
}

// key is an atom's length, above that its Head, and above those its Context, which tells the gates
// of one layer from those of the next.
type key uint64

const lengthMask, localMask = 1<<16 - 1, 1<<32 - 1

func keyOf(a *tape.Atom, end int32) key {
	return key(a.Context)<<32 | key(a.Head)<<16 | key(a.Len(end))
}

func (k key) op() tape.Op { return tape.Head(k >> 16).Op() }

// own leaves out the context, unless that is the atom's own weight.
func (k key) own() key {
	if k.op() == tape.Product {
		return k
	}
	return k & localMask
}

// block is the atoms with one key.
type block struct {
	key           key
	recent        [2]successor
	before, after key // what its neighbours have in common, 0 at first, or several
	count         int32
}

// link is what the blocks' neighbours imply.
type link struct {
	joins, open uint8 // 1 if it may join the atom before, and be joined by the next
	length      uint16
}

type successor struct {
	key   key
	block int32
}

const several = ^key(0)

// smallFlush is the most nodes that are worth fusing across products even if nothing repeats.
const smallFlush = 256

// Hints returns a number above those of the latest cuts.
func (c *Cutter) Hints() int { return len(c.blocks) }

// Begin begins a flush at a node.
func (c *Cutter) Begin(from int32) {
	c.keys.Reset()
	c.keys.Number(uint64(several))
	c.blocks = append(c.blocks[:0], block{key: several, after: several}) // the start
	c.from, c.of, c.links, c.cuts, c.closed = from, c.of[:0], c.links[:0], c.cuts[:0], 0
}

// Cut divides the flush's nodes up to an id, given the tape's atoms before that. Unless the flush
// ends there, it leaves out the last run, which may go on. It returns all cuts since Begin, and
// reports whether they differ from those of the call before by more than being more.
func (c *Cutter) Cut(atoms []tape.Atom, to int32, isEnd bool) (cuts []Cut, isRevised bool) {
	atoms = atoms[tape.FirstAtom(atoms, c.from):]
	c.trace(atoms, to)
	c.before, c.links = c.links, c.before
	c.findLinks(to-c.from <= smallFlush)
	from := c.from
	if isRevised = c.closed > 0 && !joinAlike(c.of[:c.closed+1], c.before, c.links); isRevised {
		c.cuts, c.closed = c.cuts[:0], 0
	} else if len(c.cuts) > 0 {
		from = c.cuts[len(c.cuts)-1].To
	}
	atoms = atoms[c.closed:]
	end := to
	if len(atoms) > 0 {
		end = atoms[0].First
	}
	if from < end { // nodes before the first atom
		c.cuts = append(c.cuts, Cut{From: from, To: end})
	}
	if len(atoms) == 0 {
		return c.cuts, isRevised
	}
	c.cuts = slices.Grow(c.cuts, len(atoms))
	added, open := join(c.cuts[len(c.cuts):cap(c.cuts)], atoms, c.of[c.closed:], c.links)
	c.cuts = c.cuts[:len(c.cuts)+added]
	c.cuts[len(c.cuts)-1].To = to
	if !isEnd {
		c.cuts, c.closed = c.cuts[:len(c.cuts)-1], c.closed+open
	}
	return c.cuts, isRevised
}

// join fills in the cuts of some atoms, but for the end of the last. It returns their number, and
// the first atom of that last one.
func join(cuts []Cut, atoms []tape.Atom, blocks []int32, links []link) (n, lastFirst int) {
	last, open, length := &cuts[0], uint8(0), 0
	for i, block := range blocks[:len(atoms)] {
		l := &links[block]
		if length += int(l.length); l.joins&open == 0 || length > template.MaxNodes {
			first := atoms[i].First
			last.To = first
			last = &cuts[n]
			last.From = first
			n, lastFirst, length = n+1, i, int(l.length)
		}
		last.Hint = block
		open = l.open
	}
	return n, lastFirst
}

// joinAlike reports whether some older links and the present ones join the same atoms of a trace.
func joinAlike(blocks []int32, before, now []link) bool {
	if slices.Equal(before, now[:len(before)]) {
		return true
	}
	for i, block := range blocks[1:] {
		if last := blocks[i]; before[block].joins&before[last].open != now[block].joins&now[last].open {
			return false
		}
	}
	return true
}

func (c *Cutter) findLinks(isSmall bool) {
	c.links = flat.Zeroed(c.links[:0], len(c.blocks))
	for i := 1; i < len(c.blocks); i++ {
		b, l := &c.blocks[i], &c.links[i]
		op := b.key.op()
		l.length = uint16(b.key)
		if b.before != several && !standsFirst(op) && (b.count > 1 || op.IsLight() || isSmall) {
			l.joins = 1
		}
		if b.after != several && !standsFirst(b.after.op()) && op != tape.Operand {
			l.open = 1
		}
	}
}

// standsFirst reports whether all that an op reads must lie outside its cell.
func standsFirst(op tape.Op) bool {
	return op.Variadic() || op == tape.Lookup || op == tape.Excerpt || op == tape.Slice || op == tape.Operand
}

// trace finds the block of each new atom, and the neighbours of each block.
func (c *Cutter) trace(atoms []tape.Atom, to int32) {
	last, known := &c.blocks[0], len(c.of)
	if known > 0 {
		last = &c.blocks[c.of[known-1]]
	}
	c.of = flat.Resized(c.of, len(atoms))
	of, atoms := c.of[known:], atoms[known:]
	for i := range atoms {
		a, end := &atoms[i], to
		if i+1 < len(atoms) {
			end = atoms[i+1].First
		}
		k := keyOf(a, end)
		id := last.recent[0].block
		if last.recent[0].key != k {
			id = last.recent[1].block
			if last.recent[1].key != k {
				id = c.follow(last, k)
			}
		}
		last = &c.blocks[id]
		of[i] = id
		last.count++
	}
}

// follow notes that a key has come after a block, and returns its own.
func (c *Cutter) follow(last *block, k key) int32 {
	id, added := c.keys.Number(uint64(k))
	last.recent[1], last.recent[0] = last.recent[0], successor{k, id}
	meet(&last.after, k.own()&^lengthMask|1) // a step may have more at its end, as the last often does
	before := last.key
	if before != several {
		before = before.own()
	}
	if added {
		c.blocks = append(c.blocks, block{key: k})
	}
	meet(&c.blocks[id].before, before)
	return id
}

func meet(common *key, k key) {
	if *common == 0 {
		*common = k
	} else if *common != k {
		*common = several
	}
}
