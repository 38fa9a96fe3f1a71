package plantest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/plan"
)

// invert's tolerance suits only matrices that are well conditioned, or so plainly
// singular that no rounding hides it.
func (o *oracle) invert(s *plan.Step) {
	n, in, out := o.dim(s, 0), o.in(s, 0), o.out(s, 0)
	rows := make([][]float64, n) // of the matrix with the identity beside it
	for i := range rows {
		rows[i] = make([]float64, 2*n)
		for j := range n {
			rows[i][j] = float64(in[i+j*n])
		}
		rows[i][n+i] = 1
	}
	logDet, singular := reduceRows(rows)
	for i := range n * n {
		if singular {
			o.store(out, i, exactly(math.NaN()))
		} else {
			o.store(out, i, roughly(rows[i%n][n+i/n]))
		}
		o.store(out, n*n+1+i, exactly(0))
	}
	o.store(out, n*n, roughly(logDet))
}

// reduceRows turns the leading square of a matrix into the identity.
func reduceRows(rows [][]float64) (logDet float64, singular bool) {
	sign := 1.0
	for k := range rows {
		for i := k + 1; i < len(rows); i++ {
			if math.Abs(rows[i][k]) > math.Abs(rows[k][k]) {
				rows[i], rows[k], sign = rows[k], rows[i], -sign
			}
		}
		pivot := rows[k][k]
		if pivot == 0 {
			return math.Inf(-1), true
		}
		logDet, sign = logDet+math.Log(math.Abs(pivot)), sign*math.Copysign(1, pivot)
		for j := range rows[k] {
			rows[k][j] /= pivot
		}
		for i, row := range rows {
			if factor := row[k]; i != k {
				for j := range row {
					row[j] -= factor * rows[k][j]
				}
			}
		}
	}
	return logDet + math.Log(sign), false
}
