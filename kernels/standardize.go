package kernels

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/hostmem"
	"github.com/shoal-ml/shoal/internal/plan"
)

func (r *runner) runStandardize() {
	const passes = 6
	r.spreadRows(passes*r.passCycles(r.volume(2)), (*worker).standardize)
}

func (r *runner) runStandardizeGrad() {
	const passes = 12
	r.spreadRows(passes*r.passCycles(r.volume(2)), (*worker).standardizeGrad)
}

// floatExtent returns a row's extent number i, which has the bits of a float.
func (t *task) floatExtent(i, row int) float64 {
	return float64(math.Float32frombits(uint32(t.extent(i, row))))
}

func (w *worker) standardize(p part) {
	w.eachBundle(p, func(s bundle, row, offset int) {
		y := w.output(row).Plus(offset)
		w.scores(s, y, w.input(0, row).Plus(offset), w.floatExtent(2, row))
		if w.in[1].Len > 0 {
			w.applyShared(elem.Mul, s, y, y, w.input(1, row))
		}
		if w.in[2].Len > 0 {
			w.applyShared(elem.Add, s, y, y, w.input(2, row))
		}
	})
}

func (w *worker) standardizeGrad(p part) {
	w.eachBundle(p, func(s bundle, row, offset int) {
		z, g := w.scratch.reserve(s.floats()), w.input(2, row).Plus(offset)
		scales := w.scores(s, z, w.input(0, row).Plus(offset), w.floatExtent(2, row))
		if w.out[1].Len > 0 {
			gz := w.plan.Addr(w.out[1], row).Plus(offset)
			w.apply(elem.Mul, gz, g, z, s.floats(), 0)
			s.clearUnread(gz, g)
		}
		if w.out[0].Len > 0 {
			dx, h := w.output(row).Plus(offset), g
			if w.in[1].Len > 0 {
				h = dx
				w.applyShared(elem.Mul, s, h, g, w.input(1, row))
			}
			w.scoreGrad(s, dx, h, z, &scales)
			s.clearUnread(dx, g)
		}
	})
}

// clearUnread clears the columns of a result whose gradient g is all zeros.
func (s bundle) clearUnread(result, g plan.Addr) {
	for j := range s.columns {
		if !slices.ContainsFunc(hostmem.Floats(g.Plus(j*s.n), s.n), func(v float32) bool { return v != 0 }) {
			clear(hostmem.Floats(result.Plus(j*s.n), s.n))
		}
	}
}

// scoreGrad stores scale·(h - mean h - z·mean hz), with the second term only if centered.
// It uses z up, and dx may be h.
func (t *task) scoreGrad(s bundle, dx, h, z plan.Addr, scales *perColumn) {
	along := t.meanProducts(s, h, z)
	t.applyEach(elem.Scale, s, z, z, &along)
	if t.step.Func == plan.Centered {
		means := t.means(s, h, 1)
		t.applyEach(elem.Shift, s, z, z, &means)
	}
	t.apply(elem.Sub, dx, h, z, s.floats(), 0)
	t.applyEach(elem.Scale, s, dx, dx, scales)
}

// scores stores the z of each column, and returns the reciprocals of their divisors.
func (t *task) scores(s bundle, z, x plan.Addr, epsilon float64) (scales perColumn) {
	const leastSafe = 0x1p-100 // far above a denormal square
	c, variances := t.center(s, z, x)
	for j := range s.columns {
		if v := float64(variances[j]) + epsilon; v >= leastSafe && v <= math.MaxFloat32 {
			scales[j] = float32(1 / math.Sqrt(v))
		}
	}
	t.applyEach(elem.Scale, s, z, c, &scales)
	for j := range s.columns {
		if at := j * s.n; scales[j] == 0 {
			scales[j] = wideScores(hostmem.Floats(z.Plus(at), s.n), hostmem.Floats(x.Plus(at), s.n), t.step.Func, epsilon)
		}
	}
	return scales
}

// center returns the columns c, which are x or else are stored in room, and the means of their squares.
func (t *task) center(s bundle, room, x plan.Addr) (c plan.Addr, variances perColumn) {
	if t.step.Func != plan.Centered {
		return x, t.meanProducts(s, x, x)
	}
	shifts := t.means(s, x, -1)
	t.applyEach(elem.Shift, s, room, x, &shifts)
	variances = t.meanProducts(s, room, room)
	for j := range s.columns {
		// The rounding of a mean shows beside a smaller spread, so take out what it left.
		// Equal x leave equal numbers of a few bits, whose mean is exact.
		if shift := float64(shifts[j]); shift*shift > float64(variances[j]) {
			column, n := room.Plus(j*s.n), float64(s.n)
			t.apply(elem.Shift, column, column, 0, s.n, -float32(t.sum(column, s.n)/n))
			variances[j] = float32(t.dot(column, column, s.n) / n)
		}
	}
	return room, variances
}

// wideScores is scores in float64, for columns whose squares float32 cannot hold.
func wideScores(z, x []float32, f plan.Func, epsilon float64) float32 {
	var mean, squares float64
	if f == plan.Centered {
		for _, v := range x {
			mean += float64(v)
		}
		mean /= float64(len(x))
	}
	for _, v := range x {
		squares += (float64(v) - mean) * (float64(v) - mean)
	}
	scale := 1 / math.Sqrt(squares/float64(len(x))+epsilon)
	if math.IsInf(squares, 1) {
		scale = math.NaN()
	}
	for i, v := range x {
		z[i] = float32((float64(v) - mean) * scale)
	}
	return float32(scale)
}
