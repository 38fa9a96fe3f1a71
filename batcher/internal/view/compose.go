package view

import "github.com/shoal-ml/shoal/internal/tape"

// Through returns the ref of a node that is a view, given its argument's. It is missing if that
// is a view too, and no one view describes both.
func (t *Table) Through(of *tape.Tape, n *tape.Node, from Ref) Ref {
	size := of.Size(n.Shape)
	attr := func(k uint32) int32 { return int32(of.Attrs[n.Attr+k]) }
	switch {
	case !n.Op.HasAttrs() && (from.View == 0 || size == from.Size):
		return from.Part(int32(n.Attr), size)
	case !n.Op.HasAttrs():
		return t.runOfSlice(from, int32(n.Attr), size)
	case n.Op == tape.Slice:
		return t.rowsOf(from, attr(0), attr(1), attr(2))
	case from.View == 0 && n.Op == tape.Repeat:
		return t.add(from, repeatOf(attr(0), attr(1), attr(2)))
	case from.View == 0:
		return t.add(from, SwapOf(attr(0), attr(1), attr(2), attr(3)))
	case n.Op == tape.Swap && *t.Of(from) == SwapOf(attr(0), attr(2), attr(1), attr(3)):
		return t.RunOf(from) // it undoes its argument's
	default:
		return Ref{}
	}
}

// Band returns some rows of a view, seen as a matrix of some height, or a missing ref if they
// have no layout.
func (t *Table) Band(of Ref, first, rows, height int32) Ref {
	if of.Size == height {
		return t.runOfSlice(of, first, rows)
	}
	return t.rowsOf(of, first, rows, height)
}

// add returns a view of a run.
func (t *Table) add(run Ref, v View) Ref {
	*t = append(*t, v)
	return Ref{run.Value, run.Offset + v.Start, v.Extent[0] * v.Extent[1] * v.Extent[2] * v.Extent[3], int32(len(*t))}
}

// rowsOf slices a run, or the rows of a slice.
func (t *Table) rowsOf(from Ref, first, rows, height int32) Ref {
	if from.View == 0 {
		return t.add(from, sliceOf(from.Size, first, rows, height))
	}
	if v := t.Of(from); v.Op == tape.Slice && v.Extent[0] == height {
		return t.add(t.RunOf(from), sliceOf(v.Whole, v.Start+first, rows, v.Stride[1]))
	}
	return Ref{}
}

// runOfSlice finds some adjacent elements of a slice, if they are within one column or are whole ones.
func (t *Table) runOfSlice(from Ref, offset, size int32) Ref {
	v, run := t.Of(from), t.RunOf(from)
	if v.Op != tape.Slice {
		return Ref{}
	}
	rows, height := v.Extent[0], v.Stride[1]
	switch column, row := offset/rows, offset%rows; {
	case row+size <= rows:
		return run.Part(column*height+v.Start+row, size)
	case row == 0 && size%rows == 0:
		run = run.Part(column*height, size/rows*height)
		return t.add(run, sliceOf(run.Size, v.Start, rows, height))
	}
	return Ref{}
}
