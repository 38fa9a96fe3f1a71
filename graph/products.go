package graph

import "github.com/shoal-ml/shoal/internal/tape"

// MatMul returns the matrix product x·y. A vector is a column, and the result is a
// vector if y is one.
//
// It is fastest with a parameter on the left: all uses of that parameter that are
// ready together then become one wide product.
func (x Expr) MatMul(y Expr) Expr {
	a, b, g := x.node(), y.node(), x.g
	if a == nil || b == nil || g != y.g {
		return reject(x, y)
	}
	if a.Op == tape.Param {
		if w := &g.tape.Params[a.Attr]; w.Node == x.id && int(b.Shape) == w.Weight.Cols && w.Shape.Rank() <= 2 {
			return y.deriveVector(tape.Product, a.Attr, w.Weight.Rows)
		}
	}
	return x.matMul(y)
}

func (x Expr) matMul(y Expr) Expr {
	g, left, right := x.g, x.shape(), y.shape()
	if left.Rank() > 2 || right.Rank() > 2 || left.Dim(1) != right.Dim(0) {
		return g.fail(ErrShape, "shapes %v and %v cannot be multiplied as matrices", left, right)
	}
	batch := commonBatch(x, y)
	if batch == 0 {
		return g.invalid()
	}
	result := right.With(0, left.Dim(0)).Batched(batch)
	if x.isLatestParam() {
		return y.derive(tape.Product, 0, x.node().Attr, result)
	}
	if y.isLatestParam() { // on the left, its uses share one gradient
		return y.Transpose().MatMul(x.Transpose()).Transpose().reshape(result)
	}
	m, k, n, pairs := left.Dim(0), left.Dim(1), right.Dim(1), left.Batch()
	if pairs == 1 {
		n *= batch
	} else if y = y.batched(batch); y.node() == nil {
		return y
	}
	return g.addShaped(tape.MatMul, 0, g.tape.AddAttrs(m, n, k, pairs), result, x.id, y.id)
}

// isLatestParam reports whether a product may read a parameter in place of x.
func (x Expr) isLatestParam() bool {
	n := x.node()
	return n.Op == tape.Param && x.g.tape.Params[n.Attr].Node == x.id
}

// Affine returns b + W₁·x₁ + W₂·x₂ + ..., given W₁, x₁, W₂, x₂ and so on. A vector
// b is added to every column.
func Affine(b Expr, products ...Expr) Expr {
	if b.node() == nil {
		return reject(append([]Expr{b}, products...)...)
	}
	if len(products)%2 != 0 {
		return b.g.fail(ErrArgument, "the matrix of shape %v has nothing to multiply", products[len(products)-1].Shape())
	}
	for i := 0; i < len(products); i += 2 {
		b = b.Add(products[i].MatMul(products[i+1]))
	}
	return b
}

// Dot returns the sum of the products of the elements of x and y, which have one
// shape. For matrices that is the trace of x·yᵀ.
func (x Expr) Dot(y Expr) Expr {
	if !sameDims(x, y) {
		return failed(x, y)
	}
	return x.Mul(y).Sum()
}

// Contract multiplies a tensor of three axes by a vector along the last one, giving
// the matrix Σₖ x[i,j,k]·y[k]. Multiply that by a second vector for a bilinear form.
func (x Expr) Contract(y Expr) Expr {
	if !valid(x, y) || !x.hasRank(3, "a tensor of three axes") || !y.isVector() {
		return failed(x, y)
	}
	s := x.shape()
	if s.Dim(2) != y.shape().Dim(0) {
		return x.g.fail(ErrShape, "the last axis of shape %v does not match shape %v", s, y.shape())
	}
	return x.Reshape(Dims(s.Dim(0)*s.Dim(1), s.Dim(2))).MatMul(y).Reshape(Dims(s.Dim(0), s.Dim(1)))
}
