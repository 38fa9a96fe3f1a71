package graph

import "github.com/shoal-ml/shoal/internal/shape"

// Conv1D slides filters along the columns of a matrix, without padding or flipping.
// The filters are rows by width by number, and the result has a row for each.
func (x Expr) Conv1D(filters Expr) Expr {
	if !valid(x, filters) || !x.isMatrix() || !filters.hasRank(3, "a stack of filters") {
		return failed(x, filters)
	}
	f := filters.shape()
	if f.Dim(0) != x.shape().Dim(0) {
		return x.g.fail(ErrShape, "the rows of shapes %v and %v differ", x.shape(), f)
	}
	depth, windows := f.Dim(0)*f.Dim(1), x.ngrams(f.Dim(1))
	windows = windows.Reshape(Dims(depth, windows.Shape().Dim(2)))
	return filters.Reshape(Dims(depth, f.Dim(2))).Transpose().MatMul(windows)
}

// SumNgrams returns the sum of each run of n adjacent columns of a matrix.
func (x Expr) SumNgrams(n int) Expr { return x.ngrams(n).Sum(1) }

// ngrams returns the runs of n adjacent columns, as rows by n by runs.
func (x Expr) ngrams(n int) Expr {
	if !x.isMatrix() {
		return failed(x)
	}
	s := x.shape()
	rows, cols := s.Dim(0), s.Dim(1)
	if n < 1 || n > cols {
		return x.g.fail(ErrShape, "shape %v has no run of %d columns", s, n)
	}
	runs := cols - n + 1
	result := shape.Of(rows, n, runs).Batched(s.Batch())
	if !x.g.admits(result) {
		return failed(x)
	}
	if x.isBetterIndexed(1, result, n*runs) { // the gradient of bands that overlap has a term for each column of each
		return x.selectAt(1, x.g.positions(n, 0, 1).Add(x.g.positions(runs, 0, 1).Transpose()), result)
	}
	return x.take(result, rows*cols, rows*n, runs, func(i int) int { return i * rows })
}

// FoldRows returns the sum of each n rows of a matrix in turn.
func (x Expr) FoldRows(n int) Expr {
	if !x.isMatrix() {
		return failed(x)
	}
	s := x.shape()
	if n < 1 || s.Dim(0)%n != 0 {
		return x.g.fail(ErrShape, "the rows of shape %v do not make runs of %d", s, n)
	}
	return x.Reshape(Dims(n, s.Dim(0)/n, s.Dim(1))).Sum(0)
}

// CircularConv returns the vector Σᵢ x[i]·y[(k − i) mod n] of two vectors of n
// elements. It takes time and memory in proportion to n².
func (x Expr) CircularConv(y Expr) Expr { return x.circular(y, true) }

// CircularCorr returns the vector Σᵢ x[i]·y[(k + i) mod n], like CircularConv.
func (x Expr) CircularCorr(y Expr) Expr { return x.circular(y, false) }

// circular cuts n+1 copies of y into n columns, each of which then starts one element later.
func (x Expr) circular(y Expr, flipped bool) Expr {
	if !sameDims(x, y) || !x.isVector() {
		return failed(x, y)
	}
	n, batch := y.shape().Dim(0), y.shape().Batch()
	turns, first := y.reshape(shape.Of(n).Batched(batch)), 0
	if turns.node() == nil || !x.g.admits(shape.Of(n, n+1).Batched(batch)) {
		return failed(x)
	}
	turns = turns.broadcast(shape.Of(n, n+1).Batched(batch)).reshape(shape.Of(n+1, n).Batched(batch))
	if flipped {
		backwards := x.g.share(sharedKey{"backwards", [8]int{n}}, func() Expr { return x.g.positions(n, n-1, -1) })
		x, first = x.selectAt(0, backwards, x.shape()), 1
	}
	return turns.MatMul(x.Reshape(Dims(n))).Slice(0, first, first+n)
}
