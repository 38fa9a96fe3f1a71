// Package view says where the elements of a slice, a broadcast or a transpose lie in a value,
// so that readers which can follow strides need no copy.
package view

import (
	"cmp"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Ref is a run of elements within a value, or a view of such a run.
type Ref struct {
	Value, Offset int32
	Size          int32 // of the view, if it is one
	View          int32 // in a Table, plus 1; 0 for a run
}

// Missing reports whether it is the zero Ref.
func (r Ref) Missing() bool { return r.Size == 0 }

// Part returns some elements of a run, or all of a view.
func (r Ref) Part(offset, size int32) Ref { return Ref{r.Value, r.Offset + offset, size, r.View} }

// View is the strides of a tensor of up to four axes within a run.
type View struct {
	Op             tape.Op // Slice, Repeat or Swap
	Extent, Stride [4]int32
	Start, Whole   int32       // where it begins in the run, and the size of that
	Layout         plan.Layout // Dense if none describes it
}

func sliceOf(whole, first, rows, height int32) View {
	return View{tape.Slice, [4]int32{rows, whole / height, 1, 1}, [4]int32{1, height}, first, whole, plan.Runs(int(rows), int(height))}
}

func repeatOf(inner, n, outer int32) View {
	v := View{Op: tape.Repeat, Extent: [4]int32{inner, n, outer, 1}, Stride: [4]int32{1, 0, inner}, Whole: inner * outer}
	if inner == 1 || outer == 1 {
		v.Layout = Repeated(inner, n)
	}
	return v
}

// Repeated returns the layout of a run that is repeated whole, n times.
func Repeated(size, n int32) plan.Layout {
	if size == 1 {
		return plan.Across(int(n), 0)
	}
	return plan.Runs(int(size), 0)
}

// SwapOf returns the view of a tape.Swap.
func SwapOf(inner, a, b, outer int32) View {
	v := View{Op: tape.Swap, Extent: [4]int32{inner, b, a, outer}, Stride: [4]int32{1, inner * a, inner, inner * a * b}, Whole: inner * a * b * outer}
	if inner == 1 && outer == 1 {
		v.Layout = plan.Across(int(b), int(a))
	}
	return v
}

// Table holds the views that refs name.
type Table []View

// Of returns the view of a ref that has one.
func (t Table) Of(r Ref) *View { return &t[r.View-1] }

// RunOf returns the run that a view looks at.
func (t Table) RunOf(r Ref) Ref {
	v := t.Of(r)
	return Ref{Value: r.Value, Offset: r.Offset - v.Start, Size: v.Whole}
}

// LayoutOf returns the layout of a run, or of a view that has one.
func (t Table) LayoutOf(r Ref) plan.Layout {
	if r.View == 0 {
		return plan.Dense
	}
	return t.Of(r).Layout
}

// Compare orders runs and views, and gives 0 if they have the same elements.
func (t Table) Compare(a, b Ref) int {
	order := cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	if order != 0 || a.View == b.View {
		return order
	}
	if a.View == 0 || b.View == 0 {
		return cmp.Compare(a.View, b.View)
	}
	v, w := t.Of(a), t.Of(b)
	return cmp.Or(cmp.Compare(v.Start, w.Start), slices.Compare(v.Extent[:], w.Extent[:]), slices.Compare(v.Stride[:], w.Stride[:]))
}
