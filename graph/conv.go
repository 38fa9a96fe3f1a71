package graph

import (
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Padding says what a window does at the edges of an image.
type Padding int

// The paddings.
const (
	// Valid keeps every window within the image.
	Valid Padding = iota
	// Same pads the image, so that an extent n gives ⌈n / stride⌉ windows. The
	// smaller half of the padding is in front.
	Same
)

// Conv2D slides filters over an image, without flipping them. The image is rows by
// columns by channels, and the filters rows by columns by channels by output channels.
// The stride is along rows and then columns. A vector of biases may follow.
func (x Expr) Conv2D(filters Expr, stride [2]int, padding Padding, bias ...Expr) Expr {
	if !valid(x, filters) || !filters.hasRank(4, "a stack of filters") {
		return failed(x, filters)
	}
	f := filters.shape()
	if f.Dim(2) != x.shape().Dim(2) {
		return x.g.fail(ErrShape, "the channels of shapes %v and %v differ", x.shape(), f)
	}
	w, ok := x.windows([2]int{f.Dim(0), f.Dim(1)}, stride, padding)
	count, depth, outputs := w.count, f.Dim(0)*f.Dim(1)*f.Dim(2), f.Dim(3)
	if !ok || !x.g.admits(shape.Of(count[0], count[1], outputs).Batched(max(x.shape().Batch(), f.Batch()))) {
		return failed(x)
	}
	y := x.patches(w, false).Reshape(Dims(count[0]*count[1], depth)).MatMul(filters.Reshape(Dims(depth, outputs)))
	for i, b := range bias {
		if valid(x, b) && (i > 0 || !b.shape().SameDims(shape.Of(outputs))) {
			return x.g.fail(ErrShape, "filters of shape %v take one bias of shape [%d], and bias %d has shape %v", f, outputs, i+1, b.shape())
		}
		y = y.Add(b.Reshape(Dims(1, outputs)))
	}
	return y.Reshape(Dims(count[0], count[1], outputs))
}

// MaxPool2D returns the largest element of each window of an image, channel by
// channel. Padding takes no part. See Conv2D for the other arguments.
func (x Expr) MaxPool2D(window, stride [2]int, padding Padding) Expr {
	w, ok := x.windows(window, stride, padding)
	if !ok {
		return failed(x)
	}
	return x.patches(w, true).Max(1).Reshape(Shape{x.shape().With(0, w.count[0]).With(1, w.count[1])})
}

// windows is how a window moves over an image, along its rows and its columns.
type windows struct {
	extent, stride [2]int
	count, front   [2]int // the windows, and the padding before the first
	padding        Padding
}

// windows fails the graph unless x is an image that such windows fit.
func (x Expr) windows(extent, stride [2]int, padding Padding) (w windows, ok bool) {
	if !x.hasRank(3, "an image") {
		return w, false
	}
	w = windows{extent: extent, stride: stride, padding: padding}
	s := x.shape()
	for axis, k := range extent {
		n, step := s.Dim(axis), stride[axis]
		switch {
		case k < 1 || k > maxIndexed || step < 1 || padding != Valid && padding != Same:
			x.g.fail(ErrArgument, "no window has extents %v, stride %v and padding %d", extent, stride, padding)
			return w, false
		case padding == Same:
			w.count[axis] = (n-1)/step + 1
			w.front[axis] = max((w.count[axis]-1)*step+k-n, 0) / 2
		case k > n:
			x.g.fail(ErrShape, "a window of %v does not fit shape %v", extent, s)
			return w, false
		default:
			w.count[axis] = (n-k)/step + 1
		}
	}
	if max(s.Dim(0), extent[0])*s.Dim(1) > maxIndexed {
		x.g.fail(ErrShape, "a channel of shape %v, in windows of %v, has more than %d elements", s, extent, maxIndexed)
		return w, false
	}
	return w, true
}

// longRun is the number of windows in a column from which it pays to copy their cells as runs.
const longRun = 16

// patches returns the windows of a valid image, as windows by cells by channels. A cell
// of the padding is 0, or if clamp is set the nearest one of the image.
func (x Expr) patches(w windows, clamp bool) Expr {
	g, s := x.g, x.shape()
	channel, result := shape.Of(s.Dim(0), s.Dim(1)), w.patchesOf(s)
	if !g.admits(result) {
		return failed(x)
	}
	if w.count[0] >= longRun && w.stride[1] <= w.extent[1] {
		return x.slide(w, clamp)
	}
	cells := g.share(w.key("cells", s, clamp), func() Expr { // the padding gives -1
		return g.positions(channel.Size(), 1, 1).reshape(channel).slide(w, clamp).Shift(-1)
	})
	return x.index(tape.Index, cells, lanes{1, channel.Size(), result.Dim(0) * result.Dim(1), s.Dim(2) * s.Batch()}, false, result)
}

func (w windows) patchesOf(image shape.Shape) shape.Shape {
	return shape.Of(w.count[0]*w.count[1], w.extent[0]*w.extent[1], image.Dim(2)).Batched(image.Batch())
}

// key names some indices of windows in an image.
func (w windows) key(kind string, image shape.Shape, clamp bool) sharedKey {
	key := sharedKey{kind, [8]int{image.Dim(0), image.Dim(1), w.extent[0], w.extent[1], w.stride[0], w.stride[1], int(w.padding)}}
	if clamp {
		key.numbers[7] = 1
	}
	return key
}

// slide is patches in two steps. The first moves the window down the rows. A column of windows
// then has each of its cells in one run, and the second step copies those runs.
func (x Expr) slide(w windows, clamp bool) Expr {
	if x.node() == nil {
		return x
	}
	g, s, height := x.g, x.shape(), w.extent[0]
	rows, cols, channels := s.Dim(0), s.Dim(1), s.Dim(2)*s.Batch()
	along := func(axis int) Expr { // windows by the cells of each
		at := g.positions(w.count[axis], 0, w.stride[axis]).Add(g.positions(w.extent[axis], -w.front[axis], 1).Transpose())
		if clamp && w.padding == Same {
			at = at.Clamp(0, float32(s.Dim(axis)-1))
		}
		return at
	}
	down := g.share(w.key("rows", s, clamp), func() Expr { return along(0) })
	runs := g.share(w.key("runs", s, clamp), func() Expr {
		return along(1).Scale(float32(height)).Reshape(Dims(w.count[1], 1, w.extent[1])).Add(g.positions(height, 0, 1).Transpose())
	})
	strips := x.index(tape.Index, down, lanes{1, rows, w.count[0] * height, cols * channels}, false, shape.Of(w.count[0], height, cols, channels))
	return strips.index(tape.Index, runs, lanes{w.count[0], height * cols, w.count[1] * height * w.extent[1], channels}, false, w.patchesOf(s))
}
