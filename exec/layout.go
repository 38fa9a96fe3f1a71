package exec

import (
	"math/bits"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// layout is the working memory for placing one plan's steps and buffers.
type layout struct {
	lives  []lifetime // by buffer
	phases int
	outers []plan.Addr // the results of the Outers in the latest phase

	byPhase      flat.Buckets
	steps        []plan.Step
	born, ending flat.Buckets // buffers, by the phase that first and last needs them
	spare        [numClasses][]plan.Addr
}

// assignOffsets sets each buffer's Base to an offset within the kept or the
// scratch block, and returns the sizes of those blocks.
//
// A scratch buffer takes the place of the latest one of its size class to be
// read for the last time, which is the one most likely to be in a cache.
func (l *layout) assignOffsets(p *plan.Plan) (kept, scratch int64) {
	// Slot 0 is before the steps, and the last slot after them.
	slots := l.phases + 2
	slot := func(phase int32) int32 { return min(phase, int32(l.phases)) + 1 }
	l.born.Sort(len(p.Buffers), slots, func(b int) int32 { return slot(l.lives[b].written) })
	l.ending.Sort(len(p.Buffers), slots, func(b int) int32 { return slot(l.lives[b].lastRead) })
	for class := range l.spare {
		l.spare[class] = l.spare[class][:0]
	}
	for s := range slots {
		for _, i := range l.born.Bucket(s) {
			b := &p.Buffers[i]
			if b.Kept {
				b.Base, kept = plan.Addr(kept), kept+aligned(b.Floats)
				continue
			}
			class, bytes := sizeClass(b.Floats)
			if n := len(l.spare[class]); n > 0 {
				b.Base, l.spare[class] = l.spare[class][n-1], l.spare[class][:n-1]
			} else {
				b.Base, scratch = plan.Addr(scratch), scratch+bytes
			}
		}
		for _, i := range l.ending.Bucket(s) {
			if b := &p.Buffers[i]; !b.Kept {
				class, _ := sizeClass(b.Floats)
				l.spare[class] = append(l.spare[class], b.Base)
			}
		}
	}
	return kept, scratch
}

// There are four size classes to each doubling, so under a fifth of a scratch
// buffer is waste.
const (
	classBits  = 2
	numClasses = 32 << classBits
)

// sizeClass returns the class of a buffer and the size of that class.
func sizeClass(floats int) (class int, bytes int64) {
	units := uint64(aligned(floats)/device.Alignment - 1)
	shift := max(bits.Len64(units)-classBits-1, 0)
	top := units >> shift
	return shift<<classBits + int(top), int64(top+1) << shift * device.Alignment
}
