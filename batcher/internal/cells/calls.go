package cells

import "github.com/shoal-ml/shoal/internal/tape"

// A call adds the pieces of its definition's body again, whose nodes so lie where those of the
// latest call do. Between flushes they lie nowhere, but for those that all calls share.

// calls is the definitions that a flush has called.
type calls struct {
	bodies     []body
	bodyPieces []piece
	numbers    []int32 // the memory of the bodies' lists
}

func (c *calls) reset() {
	c.bodies, c.bodyPieces, c.numbers = c.bodies[:0], c.bodyPieces[:0], c.numbers[:0]
}

type body struct {
	tape.Definition
	pieces []piece
	// All that a call needs on the fast path: which of its arguments each slot is, and the place of
	// each result. The results are nil before the first call.
	arguments, results []int32
}

// skipDefinition returns the node after the definition that begins at an id.
func (f *Finder) skipDefinition(id int32) (next int32) {
	for ; ; id++ {
		n := &f.Tape.Nodes[id]
		f.where[id] = nowhere
		if n.Op == tape.Param || f.originalOf(id) >= 0 {
			f.addApart(id, f.originalOf(id))
		}
		if n.Op == tape.Return {
			return id + 1
		}
	}
}

// isDone reports whether a node of a body needs nothing of a call.
func (f *Finder) isDone(id int32) bool {
	n := &f.Tape.Nodes[id]
	return n.Op == tape.Operand || n.Op == tape.Param || n.Flags&tape.Defined != 0 && f.where[id] != nowhere
}

// bodyOf keeps the number of a body, plus 1, as the instance of its Return.
func (f *Finder) bodyOf(d tape.Definition) *body {
	if f.where[d.Return] == nowhere {
		first := len(f.bodyPieces)
		f.bodyPieces = f.split(f.bodyPieces, d.First, d.Return, true)
		f.bodies = append(f.bodies, body{Definition: d, pieces: f.bodyPieces[first:]})
		f.where[d.Return] = operandAt(nowhere, int32(len(f.bodies)))
	}
	return &f.bodies[f.where[d.Return].Instance()-1]
}

// addCall adds the instances of a call, and returns the node after its results.
func (f *Finder) addCall(id int32, n *tape.Node) (next int32) {
	t := f.Tape
	d, draws := t.DefinitionOf(n)
	b, args := f.bodyOf(d), t.Args[n.Args[0]:n.Args[1]]
	if len(b.results) > 0 && int(id)+len(b.results) <= len(f.where) && f.addCallFast(b, args, id) {
		return id + int32(len(b.results))
	}
	for k, a := range args {
		f.where[int(d.First)+k] = f.dense(a)
	}
	hasDraws := t.Attrs[draws-1] > 0
	for _, p := range b.pieces {
		if hasDraws && p.cell != nil {
			p = f.withDraws(p, &draws)
		}
		f.addPiece(p)
	}
	results := t.ArgsOf(&t.Nodes[d.Return])
	for _, result := range results[:min(len(results), len(f.where)-int(id))] { // they fall short if the tape was full
		f.where[id], id = f.dense(result), id+1
	}
	if b.results == nil {
		f.prepareFastCalls(b, results, hasDraws)
	}
	return id
}

// withDraws returns a copy of a piece whose random nodes have the next Attrs of a call.
func (f *Finder) withDraws(p piece, attrs *uint32) piece {
	copied := piece{cell: p.cell, nodes: ^int32(len(f.copies))}
	for i, n := range f.nodesOf(p.cell, p.nodes) {
		if f.Tape.Draws(&n) {
			n.Attr, *attrs = *attrs, *attrs+uint32(len(f.Tape.AttrsOf(&n)))
			p.cell.patterns[i].headMask &^= attrMask
		}
		f.copies, f.copyIDs = append(f.copies, n), append(f.copyIDs, f.idOf(p.nodes, i))
	}
	return copied
}

func (f *Finder) forgetBodies() {
	for _, b := range f.bodies {
		for _, p := range b.pieces {
			if p.cell == nil {
				f.where[p.nodes] = nowhere
				continue
			}
			for i := range p.cell.nodes {
				f.where[f.idOf(p.nodes, i)] = nowhere
			}
		}
		for id := b.First; f.Tape.Nodes[id].Op == tape.Operand; id++ {
			f.where[id] = nowhere
		}
		f.where[b.Return] = nowhere
	}
}
