package view

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// ReadsInPlace reports whether a node can follow the strides of its argument k, which is a view.
func (t *Table) ReadsInPlace(of *tape.Tape, n *tape.Node, k int, r Ref) (ok bool) {
	switch n.Op {
	case tape.Elem, tape.Sum:
		return t.LayoutOf(r) != plan.Dense && r.Size == of.Size(n.Shape)
	case tape.Concat:
		return t.LayoutOf(r) != plan.Dense && n.Attr == 1
	case tape.Product:
		_, ok = t.PitchOf(r, of.Params[n.Attr].Weight.Cols)
	case tape.MatMul:
		_, ok = t.FactorOf(of.AttrsOf(n), k, r)
	case tape.Take:
		ok = t.hasBands(of.AttrsOf(n), r)
	case tape.Attend:
		var a plan.Attention
		_, ok = t.Attended(&a, of.Attention(n, &a), k, r)
	}
	return ok
}

// hasBands reports whether each band of a tape.Take has a layout.
func (t *Table) hasBands(attrs []uint64, of Ref) bool {
	defer func(views int) { *t = (*t)[:views] }(len(*t))
	for _, first := range attrs[3:] {
		if t.Band(of, int32(first), int32(attrs[1]), int32(attrs[0])).Missing() {
			return false
		}
	}
	return true
}

// stridesOf sees a ref as a tensor of some extents, and returns the strides of its axes, if they
// are even. An axis of extent 1 gets the stride that it would have in a dense tensor.
func (t Table) stridesOf(r Ref, extents ...int) (strides [4]int, ok bool) {
	v := &View{Extent: [4]int32{r.Size, 1, 1, 1}, Stride: [4]int32{1}}
	if r.View != 0 {
		v = t.Of(r)
	}
	left, stride, next, dense := 1, 1, 0, 1
	for i, extent := range extents {
		for ; extent > 1 && left%extent != 0; next++ {
			switch {
			case next == len(v.Extent):
				return strides, false
			case left == 1:
				stride = int(v.Stride[next])
			case v.Extent[next] > 1 && int(v.Stride[next]) != stride*left:
				return strides, false
			}
			left *= int(v.Extent[next])
		}
		strides[i] = dense
		if extent > 1 {
			strides[i], stride, left = stride, stride*extent, left/extent
		}
		dense *= extent
	}
	return strides, true
}

// PitchOf returns the floats between the columns of a matrix, if those are contiguous.
func (t Table) PitchOf(r Ref, height int) (pitch int, ok bool) {
	if r.View == 0 {
		return height, true
	}
	strides, ok := t.stridesOf(r, height, int(r.Size)/height)
	return strides[1], ok && strides[0] == 1 && strides[1] >= height
}

// Factor is how the matrices of an argument of a tape.MatMul lie.
type Factor struct {
	Rows, Cols, Pitch int32
	Transposed        bool // its rows are contiguous, and not its columns
	Next              int  // the floats from one matrix to the next
}

// FactorOf describes argument k, if a step can read it in place.
func (t Table) FactorOf(attrs []uint64, k int, r Ref) (f Factor, ok bool) {
	rows, cols := attrs[tape.AttrM], attrs[tape.AttrK]
	if k == 1 {
		rows, cols = attrs[tape.AttrK], attrs[tape.AttrN]
	}
	f = (Factor{int32(rows), int32(cols), int32(rows), false, int(rows * cols)})
	if r.View == 0 {
		return f, true
	}
	strides, ok := t.stridesOf(r, int(rows), int(cols), int(attrs[tape.AttrPairs]))
	f.Pitch, f.Next = int32(strides[1]), strides[2]
	if strides[0] != 1 {
		f.Pitch, f.Transposed, ok = int32(strides[0]), true, ok && (strides[1] == 1 || cols == 1)
	}
	return f, ok && f.Pitch > 0
}

// Strides is the floats between the columns, the heads and the sequences of an operand of attention.
type Strides struct{ Column, Head, Sequence int }

// Attended returns the strides of argument k of a tape.Attend, if a step can read it in place.
func (t Table) Attended(a *plan.Attention, batch, k int, r Ref) (s Strides, ok bool) {
	height, columns := a.KeyHeads*a.KeySize, a.Keys
	switch k {
	case plan.InBias:
		strides, ok := t.stridesOf(r, a.Keys, a.Queries, a.Heads, batch)
		return Strides{strides[1], strides[2], strides[3]}, ok && strides[0] == 1
	case plan.InQueries:
		height, columns = a.Heads*a.KeySize, a.Queries
	case plan.InValues:
		height = a.KeyHeads * a.ValueSize
	}
	if r.View == 0 {
		return Strides{height, height * columns, height * columns}, true
	}
	strides, ok := t.stridesOf(r, height, columns, 1, batch)
	return Strides{strides[1], strides[2], strides[3]}, ok && strides[0] == 1 && strides[1] >= height
}
