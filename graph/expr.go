package graph

import (
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Expr stands for a tensor in a graph, whether or not it has been computed yet.
// It is small, and meant to be copied. It is valid until a Reset, or until
// Revert takes it back.
type Expr struct {
	g     *Graph
	id    int32
	epoch uint32
}

// Graph returns the graph that x was made in, or nil for the zero Expr.
func (x Expr) Graph() *Graph { return x.g }

// Shape returns the shape of x, or the zero Shape if x is invalid.
func (x Expr) Shape() Shape {
	if x.node() == nil {
		return Shape{}
	}
	return Shape{x.shape()}
}

// shapeID returns the id of x's shape, or 0 if x is invalid, without building the shape.
func shapeID(x Expr) tape.ShapeID {
	if n := x.node(); n != nil {
		return n.Shape
	}
	return 0
}

// haveSizes reports whether x is a vector of one size, and each of h and c is one of another or is invalid.
func haveSizes(x, h, c Expr, in, hidden int) bool {
	return int(shapeID(x)) == in && (int(shapeID(h)) == hidden || h.node() == nil) && (int(shapeID(c)) == hidden || c.node() == nil)
}

// matrixExtents returns those of a valid vector or matrix with no minibatch, or else zeros. It
// is much faster than building the shape.
func matrixExtents(x Expr) (rows, columns int) {
	switch id := shapeID(x); {
	case id >= 0:
		return int(id), min(int(id), 1)
	case x.g.tape.Columns(id) == 0:
		return 0, 0
	default:
		return x.g.tape.Rows(id), x.g.tape.Columns(id)
	}
}

// String gives the shape of x, as in "Expr[3 4]", or "invalid Expr". It computes nothing.
func (x Expr) String() string {
	if x.node() == nil {
		return "invalid Expr"
	}
	return "Expr" + x.shape().String()
}

// expr returns the expression of a node.
func (g *Graph) expr(id int32) Expr { return Expr{g, id, g.tape.Nodes[id].Epoch} }

// node returns nil if x is invalid. The pointer lasts until a node is added.
func (x Expr) node() *tape.Node {
	if x.g != nil {
		if nodes, id := x.g.tape.Nodes, uint(uint32(x.id)); id < uint(len(nodes)) && nodes[id].Epoch == x.epoch {
			return &nodes[id]
		}
	}
	return nil
}

// shape returns the shape of a valid expression.
func (x Expr) shape() shape.Shape { return x.g.tape.Shape(x.g.tape.Nodes[x.id].Shape) }

// size returns the number of elements of a valid expression.
func (x Expr) size() int { return int(x.g.tape.Size(x.g.tape.Nodes[x.id].Shape)) }

// dim returns the extent of a valid expression along an axis.
func (x Expr) dim(axis int) int { return x.g.tape.Dim(x.g.tape.Nodes[x.id].Shape, axis) }
