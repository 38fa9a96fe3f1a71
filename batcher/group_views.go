package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// copies remembers the views that have been copied, so that equal ones are copied once.
type copies struct {
	keys flat.Interner
	refs []ref
}

// addView gives a node the place of its elements within its argument.
func (g *grouper) addView(id int32, n *tape.Node) {
	r := g.viewThrough(n, g.refs[n.Args[0]])
	if r.missing() {
		r = g.viewThrough(n, g.dense(n.Args[0]))
	}
	if g.refs[id] = r; !g.runs(planning.Views) {
		g.addCopy(id)
	}
}

// viewThrough returns the ref of a node, given its argument's. It is missing if that is a
// view, and no one view describes both.
func (d *dag) viewThrough(n *tape.Node, from ref) ref {
	size := d.tape.Size(n.Shape)
	attr := func(k uint32) int32 { return int32(d.tape.Attrs[n.Attr+k]) }
	switch {
	case !n.Op.HasAttrs() && (from.view == 0 || size == from.size):
		return from.part(int(n.Attr), int(size))
	case !n.Op.HasAttrs():
		return d.runOfSlice(from, int32(n.Attr), size)
	case n.Op == tape.Slice:
		return d.rowsOf(from, attr(0), attr(1), attr(2))
	case from.view == 0 && n.Op == tape.Repeat:
		return d.through(from, repeatOf(attr(0), attr(1), attr(2)))
	case from.view == 0:
		return d.through(from, swapOf(attr(0), attr(1), attr(2), attr(3)))
	case n.Op == tape.Swap && *d.viewOf(from) == swapOf(attr(0), attr(2), attr(1), attr(3)):
		return d.runOf(from) // it undoes its argument's
	default:
		return ref{}
	}
}

// rowsOf slices a run, or the rows of a slice.
func (d *dag) rowsOf(from ref, first, rows, height int32) ref {
	if from.view == 0 {
		return d.through(from, sliceOf(from.size, first, rows, height))
	}
	if v := d.viewOf(from); v.op == tape.Slice && v.extent[0] == height {
		return d.through(d.runOf(from), sliceOf(v.whole, v.start+first, rows, v.stride[1]))
	}
	return ref{}
}

// runOfSlice finds some adjacent elements of a slice, if they are within one column or are whole ones.
func (d *dag) runOfSlice(from ref, offset, size int32) ref {
	v, run := d.viewOf(from), d.runOf(from)
	if v.op != tape.Slice {
		return ref{}
	}
	rows, height := v.extent[0], v.stride[1]
	switch column, row := offset/rows, offset%rows; {
	case row+size <= rows:
		return run.part(int(column*height+v.start+row), int(size))
	case row == 0 && size%rows == 0:
		run = run.part(int(column*height), int(size/rows*height))
		return d.through(run, sliceOf(run.size, v.start, rows, height))
	}
	return ref{}
}

// dense returns the run of a node, which it copies if it is a view.
func (g *grouper) dense(id int32) ref {
	r := g.refs[id]
	if r.view == 0 {
		return r
	}
	if id < g.fresh {
		g.revived = append(g.revived, id)
	}
	if g.routines.inBody || !g.runs(planning.Merge) {
		return g.addCopy(id)
	}
	c, v := &g.copies, g.viewOf(r)
	pair := func(a, b int32) uint64 { return uint64(a)<<32 | uint64(b) }
	number, added := c.keys.Intern(uint64(v.op), pair(r.value, r.offset), pair(v.start, v.whole),
		pair(v.extent[0], v.extent[1]), pair(v.extent[2], v.extent[3]))
	if added {
		c.refs = append(c.refs, g.addCopy(id))
	}
	g.refs[id] = c.refs[number]
	return g.refs[id]
}

// addCopy gives a node a value of its own, with the elements of its ref.
func (g *grouper) addCopy(id int32) ref {
	first := len(g.operands)
	g.operands = append(g.operands, g.refs[id])
	g.addValue(id, g.refs[id].size)
	g.addUnit(g.signatureFor(&tape.Node{Op: tape.View}), id, first, 1)
	return g.refs[id]
}
