package batcher

import (
	"cmp"
	"iter"
	"slices"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// frame sees a run of a value as a matrix.
type frame struct{ offset, size, height int32 }

// band is what to add to some rows of a frame.
type band struct {
	frame
	first, rows int32
	from        plan.Addr
	pitch       int32 // between its columns there
}

// layout returns that of some rows of each column of a matrix that has the frame's width.
func (f frame) layout(rows, pitch int32) plan.Layout {
	if f.size == f.height {
		return plan.Dense
	}
	return plan.Runs(int(rows), int(pitch))
}

func compareFrames(a, b band) int {
	return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size), cmp.Compare(a.height, b.height))
}

// addRows begins a row of a Gather for some rows of a frame that lies at an address.
func (f frame) addRows(g *plan.Gatherer, at plan.Addr, first, end int32) {
	if first < end {
		g.RowAs(at.Plus(int(first)), int((end-first)*(f.size/f.height)), f.layout(end-first, f.height))
	}
}

// padded stores a frame that is zeros but for some rows.
func padded(g *plan.Gatherer, at plan.Addr, f frame, first, rows int32, from plan.Addr, layout plan.Layout) {
	f.addRows(g, at, 0, first)
	f.addRows(g, at, first, first+rows)
	g.SourceAs(from, layout)
	f.addRows(g, at, first+rows, f.height)
}

// sortedRuns sorts a slice stably, and yields each run of equal elements.
func sortedRuns[T any](all []T, order func(a, b T) int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if !slices.IsSortedFunc(all, order) {
			slices.SortStableFunc(all, order)
		}
		for rest := all; len(rest) > 0; {
			n := 1
			for n < len(rest) && order(rest[0], rest[n]) == 0 {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// overlay sums the bands of one frame. It cuts the frame wherever a band starts or ends. Each
// stretch between two cuts is then one row of a Gather, with the bands that cover it as sources.
type overlay struct {
	cuts      []int32
	cutAt     []int32 // by row, where the bands are many: the number of its cut
	stretches []int32 // by source
	sources   []int32 // a band for each stretch that it covers
	byStretch flat.Buckets
}

// sum stores the whole frame at an address, or else adds to it there.
func (o *overlay) sum(g *plan.Gatherer, to plan.Addr, bands []band, inPlace bool) {
	f := bands[0].frame
	if b := &bands[0]; len(bands) == 1 && !inPlace { // as for every picked class score
		padded(g, to, f, b.first, b.rows, b.from, f.layout(b.rows, b.pitch))
		return
	}
	o.cut(bands)
	for i, first := range o.cuts[:len(o.cuts)-1] {
		sources, end := o.byStretch.Bucket(i), o.cuts[i+1]
		if len(sources) == 0 && inPlace {
			continue
		}
		if f.addRows(g, to, first, end); inPlace {
			g.SourceAs(to.Plus(int(first)), f.layout(end-first, f.height))
		}
		for _, source := range sources {
			b := &bands[o.sources[source]]
			g.SourceAs(b.from.Plus(int(first-b.first)), f.layout(end-first, b.pitch))
		}
	}
}

// cut finds the stretches, and the bands that cover each.
func (o *overlay) cut(bands []band) {
	const rowsPerSort = 32 // that take as long to pass over as a band takes to sort
	height := bands[0].height
	isDense := int(height) <= rowsPerSort*len(bands)
	if isDense {
		o.markCuts(bands)
	} else {
		o.cuts = append(o.cuts[:0], 0, height)
		for i := range bands {
			o.cuts = append(o.cuts, bands[i].first, bands[i].first+bands[i].rows)
		}
		slices.Sort(o.cuts)
		o.cuts = slices.Compact(o.cuts)
	}
	o.stretches, o.sources = o.stretches[:0], o.sources[:0]
	for k := range bands {
		b := &bands[k]
		var i int
		if isDense {
			i = int(o.cutAt[b.first])
		} else {
			i, _ = slices.BinarySearch(o.cuts, b.first)
		}
		for ; o.cuts[i] < b.first+b.rows; i++ {
			o.stretches, o.sources = append(o.stretches, int32(i)), append(o.sources, int32(k))
		}
	}
	o.byStretch.SortKeys(o.stretches, len(o.cuts))
}

func (o *overlay) markCuts(bands []band) {
	height := bands[0].height
	o.cuts, o.cutAt = o.cuts[:0], flat.Zeroed(o.cutAt[:0], int(height)+1)
	o.cutAt[0], o.cutAt[height] = 1, 1
	for i := range bands {
		o.cutAt[bands[i].first], o.cutAt[bands[i].first+bands[i].rows] = 1, 1
	}
	for row, isCut := range o.cutAt {
		if isCut != 0 {
			o.cutAt[row], o.cuts = int32(len(o.cuts)), append(o.cuts, int32(row))
		}
	}
}
