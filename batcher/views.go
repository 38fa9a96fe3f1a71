package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// view says where the elements of a slice, a broadcast or a transpose lie in a run of a
// value. Readers that can follow its strides need no copy.
type view struct {
	op             tape.Op // Slice, Repeat or Swap
	extent, stride [4]int32
	start, whole   int32       // where it begins in the run, and the size of that
	layout         plan.Layout // Dense if none describes it
}

func sliceOf(whole, first, rows, height int32) view {
	return view{tape.Slice, [4]int32{rows, whole / height, 1, 1}, [4]int32{1, height}, first, whole, plan.Runs(int(rows), int(height))}
}

func repeatOf(inner, n, outer int32) view {
	v := view{op: tape.Repeat, extent: [4]int32{inner, n, outer, 1}, stride: [4]int32{1, 0, inner}, whole: inner * outer}
	if inner == 1 {
		v.layout = plan.Across(int(n), 0)
	} else if outer == 1 {
		v.layout = plan.Runs(int(inner), 0)
	}
	return v
}

func swapOf(inner, a, b, outer int32) view {
	v := view{op: tape.Swap, extent: [4]int32{inner, b, a, outer}, stride: [4]int32{1, inner * a, inner, inner * a * b}, whole: inner * a * b * outer}
	if inner == 1 && outer == 1 {
		v.layout = plan.Across(int(b), int(a))
	}
	return v
}

func (d *dag) viewOf(r ref) *view { return &d.views[r.view-1] }

// through returns a view of a run.
func (d *dag) through(run ref, v view) ref {
	d.views = append(d.views, v)
	return ref{run.value, run.offset + v.start, v.extent[0] * v.extent[1] * v.extent[2] * v.extent[3], int32(len(d.views))}
}

// runOf returns the run that a view looks at.
func (d *dag) runOf(r ref) ref {
	v := d.viewOf(r)
	return ref{value: r.value, offset: r.offset - v.start, size: v.whole}
}

// stretched repeats a run to some size, unless a ref is that long already.
func (d *dag) stretched(r ref, size int32) ref {
	if r.size >= size {
		return r
	}
	return d.through(r, repeatOf(r.size, size/r.size, 1))
}

// layoutOf returns the layout of a run, or of a view that has one.
func (d *dag) layoutOf(r ref) plan.Layout {
	if r.view == 0 {
		return plan.Dense
	}
	return d.viewOf(r).layout
}

// stridesOf sees a ref as a tensor of some extents, and returns the strides of its axes, if they
// are even. An axis of extent 1 gets the stride that it would have in a dense tensor.
func (d *dag) stridesOf(r ref, extents ...int) (strides [4]int, ok bool) {
	v := &view{extent: [4]int32{r.size, 1, 1, 1}, stride: [4]int32{1}}
	if r.view != 0 {
		v = d.viewOf(r)
	}
	left, stride, next, dense := 1, 1, 0, 1
	for i, extent := range extents {
		for ; extent > 1 && left%extent != 0; next++ {
			switch {
			case next == len(v.extent):
				return strides, false
			case left == 1:
				stride = int(v.stride[next])
			case v.extent[next] > 1 && int(v.stride[next]) != stride*left:
				return strides, false
			}
			left *= int(v.extent[next])
		}
		if strides[i] = dense; extent > 1 {
			strides[i], stride, left = stride, stride*extent, left/extent
		}
		dense *= extent
	}
	return strides, true
}

// pitchOf returns the floats between the columns of a matrix, if those are contiguous.
func (d *dag) pitchOf(r ref, height int) (pitch int, ok bool) {
	strides, ok := d.stridesOf(r, height, int(r.size)/height)
	return strides[1], ok && strides[0] == 1 && strides[1] >= height
}

// readsInPlace reports whether a node can follow the strides of its argument k, which is a view.
func (d *dag) readsInPlace(n *tape.Node, k int, r ref) (ok bool) {
	switch n.Op {
	case tape.Elem, tape.Part, tape.Sum:
		return d.layoutOf(r) != plan.Dense && r.size == d.tape.Size(n.Shape)
	case tape.Concat:
		return d.layoutOf(r) != plan.Dense && n.Attr == 1
	case tape.Product:
		_, ok = d.pitchOf(r, d.weight(int32(n.Attr)).Cols)
	case tape.MatMul:
		_, _, ok = d.factorOf(d.tape.Attrs[n.Attr:], k, r)
	case tape.Take:
		ok = d.takesInPlace(d.tape.Attrs[n.Attr:], r)
	case tape.Attend:
		a := d.attentionOf(n)
		_, ok = d.attended(&a, d.sequences(n), k, r)
	}
	return ok
}
