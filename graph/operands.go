package graph

import (
	"math"
	"strconv"

	"github.com/shoal-ml/shoal/internal/shape"
)

// The checks in this file fail the graph when they return false or nil.

// commonGraph returns the graph of which all xs are valid expressions, or nil.
func commonGraph(xs ...Expr) *Graph {
	for _, x := range xs {
		if x.g != xs[0].g || x.node() == nil {
			reject(xs...)
			return nil
		}
	}
	if len(xs) == 0 {
		return nil
	}
	return xs[0].g
}

func valid(xs ...Expr) bool { return commonGraph(xs...) != nil }

// failed returns the result of an operation on xs that has failed.
func failed(xs ...Expr) Expr {
	for _, x := range xs {
		if x.g != nil {
			return x.g.invalid()
		}
	}
	return Expr{}
}

// hasAxis reports whether x is valid and a tensor can have that axis.
func (x Expr) hasAxis(axis int) bool {
	if x.node() == nil {
		reject(x)
		return false
	}
	if (axis < 0 || axis >= shape.MaxRank) && axis != Batch {
		x.g.fail(ErrIndex, "axis %d of shape %v is outside 0 to %d", axis, x.shape(), shape.MaxRank-1)
		return false
	}
	return true
}

// maxIndexed is the longest axis whose indices a float32 holds exactly.
const maxIndexed = 1 << 24

// canIndex is hasAxis for an operation that holds indices along it on the device.
func (x Expr) canIndex(axis int) bool {
	if !x.hasAxis(axis) {
		return false
	}
	if x.shape().Dim(axis) > maxIndexed {
		x.g.fail(ErrShape, "axis %d of shape %v is longer than %d", axis, x.shape(), maxIndexed)
		return false
	}
	return true
}

// hasIndices reports whether there are indices, all within an axis of a valid x.
func (x Expr) hasIndices(axis int, indices []int) bool {
	return x.g.hasIndices(x.shape(), axis, indices)
}

func (g *Graph) hasIndices(s shape.Shape, axis int, indices []int) bool {
	if len(indices) == 0 {
		g.fail(ErrIndex, "no index into %s of shape %v was given", axisName(axis), s)
		return false
	}
	for _, i := range indices {
		if i < 0 || i >= s.Dim(axis) {
			g.fail(ErrIndex, "index %d is outside %s of shape %v", i, axisName(axis), s)
			return false
		}
	}
	return true
}

// hasRank reports whether x is valid and has extent 1 along all axes from rank on.
func (x Expr) hasRank(rank int, noun string) bool {
	if !valid(x) {
		return false
	}
	if id := x.node().Shape; rank >= 1 && id.IsVector() || rank >= 2 && x.g.tape.Columns(id) > 0 {
		return true
	}
	s := x.shape()
	if _, n, outer := s.Batched(1).Around(rank); n*outer > 1 {
		x.g.fail(ErrShape, "shape %v is not %s", s, noun)
		return false
	}
	return true
}

func (x Expr) isScalar() bool { return x.hasRank(0, "a scalar") }
func (x Expr) isVector() bool { return x.hasRank(1, "a vector") }
func (x Expr) isMatrix() bool { return x.hasRank(2, "a matrix") }

// sameDims reports whether all xs are valid, and differ at most in their minibatch.
func sameDims(xs ...Expr) bool {
	if !valid(xs...) {
		return false
	}
	for _, x := range xs[1:] {
		if x.node().Shape != xs[0].node().Shape && !x.shape().SameDims(xs[0].shape()) {
			x.g.fail(ErrShape, "shapes %v and %v differ", xs[0].shape(), x.shape())
			return false
		}
	}
	return true
}

// admits reports whether a shape is within the limits.
func (g *Graph) admits(s shape.Shape) bool {
	err := s.Check()
	if err != nil {
		g.fail(ErrShape, "%v", err)
	}
	return err == nil
}

// inRange reports whether a named argument is from low to high, which NaN never is.
func (g *Graph) inRange(name string, v, low, high float32) bool {
	if v >= low && v <= high {
		return true
	}
	g.fail(ErrArgument, "the %s %g is outside %g to %g", name, v, low, high)
	return false
}

func (g *Graph) isFinite(name string, v float32) bool {
	return g.inRange(name, v, -math.MaxFloat32, math.MaxFloat32)
}

func axisName(axis int) string {
	if axis == Batch {
		return "the minibatch"
	}
	return "axis " + strconv.Itoa(axis)
}
