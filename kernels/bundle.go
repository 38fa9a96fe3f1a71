package kernels

import (
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// maxBundleColumns is the most columns in a bundle.
const maxBundleColumns = 16

// bundle is a few neighbouring columns of n floats, which fit in the nearest cache. They
// go through each pass together, so that one's sums overlap the latency of another's.
type bundle struct{ n, columns int }

// perColumn has a number for each column of a bundle.
type perColumn [maxBundleColumns]float32

func (s bundle) floats() int { return s.n * s.columns }

// eachBundle calls do for the bundles of a part, with the offset of each in its row.
func (t *task) eachBundle(p part, do func(s bundle, row, offset int)) {
	const bundleFloats = 2048
	for row := p.rows.lo; row < p.rows.hi; row++ {
		n, columns := t.extent(0, row), p.across(t.extent(1, row), 1)
		most := min(max(bundleFloats/n, 1), maxBundleColumns)
		for j := columns.lo; j < columns.hi; j += most {
			do(bundle{n, min(most, columns.hi-j)}, row, j*n)
		}
	}
}

// applyShared runs an operation on each column of a and the one column b.
func (t *task) applyShared(op elem.Op, s bundle, dst, a, b plan.Addr) {
	for j := range s.columns {
		t.apply(op, dst.Plus(j*s.n), a.Plus(j*s.n), b, s.n, 0)
	}
}

// applyEach runs an operation on each column of a, with the column's own constant.
func (t *task) applyEach(op elem.Op, s bundle, dst, a plan.Addr, k *perColumn) {
	for j := range s.columns {
		t.apply(op, dst.Plus(j*s.n), a.Plus(j*s.n), 0, s.n, k[j])
	}
}

// means returns the mean of each column, times a sign.
func (t *task) means(s bundle, x plan.Addr, sign float64) (means perColumn) {
	for j := range s.columns {
		means[j] = float32(sign * t.sum(x.Plus(j*s.n), s.n) / float64(s.n))
	}
	return means
}

// meanProducts returns the mean of x⊙y in each column.
func (t *task) meanProducts(s bundle, x, y plan.Addr) (means perColumn) {
	for j := range s.columns {
		means[j] = float32(t.dot(x.Plus(j*s.n), y.Plus(j*s.n), s.n) / float64(s.n))
	}
	return means
}
