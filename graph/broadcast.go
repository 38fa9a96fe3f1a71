package graph

import (
	"iter"

	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// broadcastShape returns the shape that both a and b can be repeated to.
func broadcastShape(a, b shape.Shape) (s shape.Shape, ok bool) {
	for axis := range max(a.Rank(), b.Rank()) {
		n, ok := commonExtent(a.Dim(axis), b.Dim(axis))
		if !ok {
			return s, false
		}
		s = s.With(axis, n)
	}
	batch, ok := commonExtent(a.Batch(), b.Batch())
	return s.Batched(batch), ok
}

func commonExtent(m, n int) (int, bool) { return max(m, n), m == n || min(m, n) == 1 }

// differences yields each run of adjacent axes along which a shape has extent 1 and
// a larger one has not, the minibatch being the last axis. It gives the number of
// elements that the small shape has before the run, and the large one within it.
func differences(small, large shape.Shape) iter.Seq2[int, int] {
	return func(yield func(inner, n int) bool) {
		inner, n := 1, 1
		for i := range large.Rank() + 1 {
			axis := i
			if i == large.Rank() {
				axis = Batch
			}
			if small.Dim(axis) == 1 {
				n *= large.Dim(axis)
				continue
			}
			if n > 1 && !yield(inner, n) {
				return
			}
			inner, n = inner*small.Dim(axis), 1
		}
		if n > 1 {
			yield(inner, n)
		}
	}
}

// leads reports whether a tensor of one shape becomes one of another by being repeated whole.
func leads(small, large shape.Shape) bool {
	if s, ok := broadcastShape(small, large); !ok || s.Size() != large.Size() {
		return false
	}
	for inner := range differences(small, large) {
		return inner == small.Size()
	}
	return true
}

// broadcastTo is broadcast for a shape that may not suit x.
func (x Expr) broadcastTo(to shape.Shape) Expr {
	if s, ok := broadcastShape(x.shape(), to); !ok || !s.SameDims(to) {
		return x.g.fail(ErrShape, "shape %v cannot be broadcast to %v", x.shape(), to)
	}
	return x.broadcast(to)
}

// broadcast repeats a valid x to a shape from broadcastShape, with one node for
// each run of adjacent axes that grow.
func (x Expr) broadcast(to shape.Shape) Expr {
	if !x.g.admits(to) {
		return failed(x)
	}
	repeats := 1
	for inner, n := range differences(x.shape(), to) {
		size, grown := x.size(), to
		if size*n < to.Size() {
			grown = shape.Of(size * n)
		}
		if x = x.derive(tape.Repeat, 0, x.g.tape.AddAttrs(inner*repeats, n, size/(inner*repeats)), grown); x.node() == nil {
			break
		}
		repeats *= n
	}
	return x.reshape(to)
}

// batched repeats a valid x, whose minibatch is 1 or n, to a minibatch of n.
func (x Expr) batched(n int) Expr { return x.broadcast(x.shape().Batched(n)) }

// commonBatch returns the minibatch that all valid xs can be repeated to. If
// there is none, it fails the graph and returns 0.
func commonBatch(xs ...Expr) int {
	widest := xs[0]
	for _, x := range xs {
		batch, ok := commonExtent(widest.dim(Batch), x.dim(Batch))
		if !ok {
			x.g.fail(ErrShape, "the minibatches of shapes %v and %v differ", widest.shape(), x.shape())
			return 0
		}
		if batch > widest.dim(Batch) {
			widest = x
		}
	}
	return widest.dim(Batch)
}
