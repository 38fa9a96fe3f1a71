package nn

import (
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/tape"
)

// checkVector returns an error unless x is a vector of a size, or is invalid, which
// the first operation on it will report.
func checkVector(what string, x graph.Expr, n int) error {
	if surelyFits(x, n) {
		return nil
	}
	if s := x.Shape(); s.Dim(0) != n || s.Size() != n*s.Batch() {
		return fmt.Errorf("%w: %s has shape %v, not [%d]", graph.ErrShape, what, s, n)
	}
	return nil
}

var (
	shapeID       = door.ShapeID.(func(graph.Expr) tape.ShapeID)
	haveSizes     = door.HaveSizes.(func(x, h, c graph.Expr, in, hidden int) bool)
	matrixExtents = door.MatrixExtents.(func(graph.Expr) (rows, columns int))
)

// surelyFits is the quick part of checkVector: the id of a plain vector's shape is its size.
func surelyFits(x graph.Expr, n int) bool {
	id := shapeID(x)
	return id == 0 || int(id) == n
}

func present(x graph.Expr) bool { return x.Graph() != nil }

var errZeroInput = fmt.Errorf("%w: the input is the zero Expr, or was made of one", graph.ErrInvalidExpr)

// checkLoneVector is checkVector for a layer that takes no minibatch.
func checkLoneVector(what string, x graph.Expr, n int) error {
	if s := x.Shape(); s.Batch() > 1 {
		return fmt.Errorf("%w: %s has shape %v, and must have no minibatch", graph.ErrShape, what, s)
	}
	return checkVector(what, x, n)
}

// firstGraph returns the graph of the first expression that has one, or nil.
func firstGraph(xs []graph.Expr) *graph.Graph {
	if i := slices.IndexFunc(xs, present); i >= 0 {
		return xs[i].Graph()
	}
	return nil
}

// refuse makes an error stick to a graph, if there is one, and returns an invalid Expr.
func refuse(g *graph.Graph, err error) graph.Expr {
	if g == nil {
		return graph.Expr{}
	}
	return g.Fail(err)
}
