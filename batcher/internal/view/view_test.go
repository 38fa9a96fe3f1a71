package view_test

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher/internal/stagetest"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/tape"
)

// scene has views of x, a 4 by 3 matrix that lies at an offset within its value.
type scene struct {
	*stagetest.Tape
	views view.Table
	x     int32
}

const origin = 100

func newScene(t *testing.T) *scene {
	tp := stagetest.NewDevice(t).NewTape()
	return &scene{Tape: tp, x: tp.Input(4, 3)}
}

func (s *scene) ref(id int32) view.Ref {
	if id == s.x {
		return view.Ref{Value: 7, Offset: origin, Size: 12}
	}
	return s.views.Through(&s.Tape.Tape, &s.Nodes[id], s.ref(s.Nodes[id].Args[0]))
}

// elements lists those of x that a ref has, by its strides and by its layout.
func (s *scene) elements(r view.Ref) (byStrides, byLayout []int) {
	for i := range r.Size {
		offset := i
		if r.View != 0 {
			v, rest := s.views.Of(r), i
			offset = 0
			for axis, extent := range v.Extent {
				offset, rest = offset+rest%extent*v.Stride[axis], rest/extent
			}
		}
		byStrides = append(byStrides, int(r.Offset-origin+offset))
		byLayout = append(byLayout, int(r.Offset-origin)+s.views.LayoutOf(r).Offset(int(i)))
	}
	return byStrides, byLayout
}

func TestThrough(t *testing.T) {
	s := newScene(t)
	middle, turned, pair := s.Slice(s.x, 1, 2), s.Swap(s.x, 1, 4, 3), s.View(s.x, 4, 2)
	for _, c := range []struct {
		name, form string
		node       int32
		want       []int
	}{
		{"a run of a run", "run", s.View(s.View(s.x, 2, 8), 3, 2), []int{5, 6}},
		{"rows", "layout", middle, []int{1, 2, 5, 6, 9, 10}},
		{"rows of rows", "layout", s.Slice(middle, 1, 1), []int{2, 6, 10}},
		{"a column of rows", "run", s.View(middle, 2, 2), []int{5, 6}},
		{"columns of rows", "layout", s.View(middle, 2, 4), []int{5, 6, 9, 10}},
		{"a run across columns of rows", "missing", s.View(middle, 1, 2), nil},
		{"a repeated vector", "layout", s.Repeat(pair, 2, 3), []int{4, 5, 4, 5, 4, 5}},
		{"repeated elements", "layout", s.Repeat(pair, 1, 3), []int{4, 4, 4, 5, 5, 5}},
		{"repeated columns", "strides", s.Repeat(s.View(s.x, 0, 4), 2, 2), []int{0, 1, 0, 1, 2, 3, 2, 3}},
		{"a transpose", "layout", turned, []int{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}},
		{"a transpose, reshaped", "layout", s.View(turned, 0, 12), []int{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}},
		{"a transpose, undone", "run", s.Swap(turned, 1, 3, 4), []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}},
		{"a transpose of pairs", "strides", s.Swap(s.x, 2, 2, 3), []int{0, 1, 4, 5, 8, 9, 2, 3, 6, 7, 10, 11}},
		{"another transpose of a transpose", "missing", s.Swap(turned, 1, 2, 6), nil},
		{"rows of a transpose", "missing", s.Slice(turned, 0, 2), nil},
		{"a transpose of rows", "missing", s.Swap(middle, 1, 2, 3), nil},
	} {
		r, form := s.ref(c.node), "layout"
		switch {
		case r.Missing():
			form = "missing"
		case r.View == 0:
			form = "run"
		case s.views.LayoutOf(r) == plan.Dense:
			form = "strides"
		}
		byStrides, byLayout := s.elements(r)
		if form != c.form || !slices.Equal(byStrides, c.want) || form == "layout" && !slices.Equal(byLayout, c.want) {
			t.Errorf("%s: got %s %v, by its layout %v; want %s %v", c.name, form, byStrides, byLayout, c.form, c.want)
		}
	}
}

func TestReaders(t *testing.T) {
	s := newScene(t)
	for _, c := range []struct {
		name        string
		node        int32
		elementwise bool
		pitch       int         // for a product by a weight, or 0 if that needs a copy
		factor      view.Factor // likewise for a MatMul
	}{
		{"rows", s.Slice(s.x, 1, 2), true, 4, view.Factor{Rows: 2, Cols: 3, Pitch: 4, Next: 6}},
		{"a transpose", s.Swap(s.x, 1, 4, 3), true, 0, view.Factor{Rows: 3, Cols: 4, Pitch: 4, Transposed: true, Next: 12}},
		{"a repeated vector", s.Repeat(s.View(s.x, 0, 4), 4, 3), true, 0, view.Factor{}},
		{"a transpose of pairs", s.Swap(s.x, 2, 2, 3), false, 0, view.Factor{}},
	} {
		r, rows := s.ref(c.node), s.Rows(s.Nodes[c.node].Shape)
		reads := func(reader int32) bool { return s.views.ReadsInPlace(&s.Tape.Tape, &s.Nodes[reader], 0, r) }
		if got := reads(s.Unary(elem.Tanh, c.node)); got != c.elementwise || reads(s.Softmax(c.node)) {
			t.Errorf("%s: read in place by tanh: %v, and by softmax: %v", c.name, got, reads(s.Softmax(c.node)))
		}
		if pitch, ok := s.views.PitchOf(r, rows); ok != (c.pitch > 0) || ok && pitch != c.pitch || ok != reads(s.Product(s.Param(1, rows), c.node)) {
			t.Errorf("%s: the pitch is %d, %v; want %d", c.name, pitch, ok, c.pitch)
		}
		attrs := []uint64{tape.AttrM: uint64(rows), tape.AttrN: 5, tape.AttrK: uint64(int(r.Size) / rows), tape.AttrPairs: 1}
		if f, ok := s.views.FactorOf(attrs, 0, r); ok != (c.factor.Rows > 0) || ok && f != c.factor {
			t.Errorf("%s: the factor is %+v, %v; want %+v", c.name, f, ok, c.factor)
		}
	}
}

func TestCompareGoesByElements(t *testing.T) {
	s := newScene(t)
	nodes := []int32{s.x, s.View(s.x, 1, 6), s.Slice(s.x, 1, 2), s.Slice(s.x, 0, 2), s.Swap(s.x, 1, 4, 3), s.Swap(s.x, 1, 3, 4)}
	for _, x := range nodes {
		for _, y := range nodes {
			a, b := s.ref(x), s.ref(y) // each is a new view
			if order := s.views.Compare(a, b); (order == 0) != (x == y) || order != -s.views.Compare(b, a) {
				t.Errorf("nodes %d and %d compare as %d, and in reverse as %d", x, y, order, s.views.Compare(b, a))
			}
		}
	}
}
