package kernels

// Work is estimated in cycles, roughly, to decide how many threads it is worth.
const (
	// minPartCycles is the least work that repays handing it to another core.
	minPartCycles = 2500
	// A thread is dealt a few parts, which leaves something for the others to take
	// if it is slow. It gets many if each is still a few times the least work.
	fewParts, manyParts = 4, 16
	// costSamples is the number of rows from which a step's work is estimated.
	costSamples = 8

	// rowCycles is the cost of finding a row and calling a kernel on it.
	rowCycles = 20
	// floatsPerCycle is the speed of a pass over memory that is in some cache.
	floatsPerCycle = 4
)

const (
	floatBytes = 4
	// lineFloats is the size of a cache line.
	lineFloats = 16
	// callFloats is the longest run that one call of a kernel is given. The garbage
	// collector cannot stop a thread inside one.
	callFloats = 4096
)

// span is the integers from lo up to, but not including, hi.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// halves cuts a span that is longer than unit in two, a multiple of unit from its start.
func (s span) halves(unit int) (first, second span) {
	middle := s.lo + piece(s.len(), unit, 0, 2).hi
	return span{s.lo, middle}, span{middle, s.hi}
}

// piece returns number i of n nearly equal pieces of the span from 0 to length,
// cut at multiples of unit. It may be empty.
func piece(length, unit, i, n int) span {
	if n == 1 {
		return span{0, length}
	}
	units := ceilDiv(length, unit)
	return span{min(i*units/n*unit, length), min((i+1)*units/n*unit, length)}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// grid cuts rows into bands, and each band across into slices. Parts are numbered
// band by band, so a thread has the same rows whenever the grid is the same.
type grid struct {
	rows, bands, slices int
	// share, if not 0, is the parts that a thread is dealt. With reverse, each share is numbered from its end.
	share   int
	reverse bool
}

// part is one slice of one band.
type part struct {
	rows          span
	slice, slices int
	again         bool // its thread has had the same slice of another band, if the grid has a share
}

func (g grid) part(i int) part {
	again := g.share > 0 && i%g.share >= g.slices
	if g.reverse {
		i += g.share - 1 - 2*(i%g.share)
	}
	return part{piece(g.rows, 1, i/g.slices, g.bands), i % g.slices, g.slices, again}
}

// across returns the part's share of a row's length, cut at multiples of unit.
func (p part) across(length, unit int) span { return piece(length, unit, p.slice, p.slices) }

// parts returns the number of parts to cut some work into: 1, or few enough for
// each to have a thread, or else the same number for every thread.
func (r *runner) parts(cycles int) int {
	threads, worth := len(r.workers), cycles/minPartCycles
	if worth <= threads {
		return max(1, min(worth, threads))
	}
	each := worth / threads
	return min(each, max(fewParts, each/fewParts), manyParts) * threads
}

// spreadRows divides a step by rows, and divides the rows too if they are few.
func (r *runner) spreadRows(cycles int, do func(*worker, part)) {
	rows, parts := r.step.Rows, r.parts(cycles)
	if rows >= parts {
		r.spread(grid{rows: rows, bands: parts, slices: 1}, do)
		return
	}
	threads := min(parts, len(r.workers))
	r.spread(grid{rows: rows, bands: rows, slices: ceilDiv(threads, rows)}, do)
}

// volume estimates the sum, over all rows, of the product of the first n extents.
func (t *task) volume(n int) int {
	rows := t.step.Rows
	samples := min(rows, costSamples)
	total := 0
	for i := range samples {
		v := 1
		for d := range n {
			v *= t.extent(d, i*rows/samples)
		}
		total += v
	}
	return total * rows / samples
}

// passCycles estimates one pass over some floats that make up the step's rows.
func (t *task) passCycles(floats int) int { return t.step.Rows*rowCycles + floats/floatsPerCycle }
