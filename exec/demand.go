package exec

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/shoal-ml/shoal/internal/plan"
)

// minOversize is the size of plan below which working memory is not worth giving up.
const minOversize = 1 << 20

// demand follows one measure of the size of plans. Working memory grows to fit the largest.
type demand struct {
	latest atomic.Int64 // the largest since the latest tick

	// Only ticks use the rest.
	recent [patience]int64 // the largest before each of the latest ticks, newest first
	peak   int64           // the largest that working memory has grown for
}

func (d *demand) note(bytes int64) {
	for old := d.latest.Load(); bytes > old && !d.latest.CompareAndSwap(old, bytes); {
		old = d.latest.Load()
	}
}

// tick returns by how much all recent plans were below the peak, if that is most of it,
// and else 0. The caller then gives up the working memory.
func (d *demand) tick() (surplus int64) {
	copy(d.recent[1:], d.recent[:])
	d.recent[0] = d.latest.Swap(0)
	recent := slices.Max(d.recent[:])
	if d.peak = max(d.peak, recent); d.peak >= minOversize && recent <= d.peak/sparseRatio {
		surplus, d.peak = d.peak-recent, recent
	}
	return surplus
}

// tableBytes returns the size of a plan's own tables and uploads, and of a word for each
// row of its widest step.
func tableBytes(p *plan.Plan) int64 {
	var rows, floats int
	for i := range p.Steps {
		rows = max(rows, p.Steps[i].Rows)
	}
	for _, t := range p.Uploads {
		floats += len(t.Host)
	}
	return bytesOf(p.Steps) + bytesOf(p.Seqs) + bytesOf(p.Words) + bytesOf(p.Buffers) + 8*int64(rows) + 4*int64(floats)
}

func bytesOf[T any](s []T) int64 { return int64(len(s)) * int64(unsafe.Sizeof(s[0])) }
