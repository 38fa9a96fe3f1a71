package checkpoint

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// bandFloats is the size of a band: some slices of a tensor along the file's slowest axis. A band
// has at least one.
const bandFloats = 1 << 20

// stream copies a tensor from the disk, band by band, to memory that is laid out like a parameter.
func (l *loader) stream(to plan.Addr, like *weights.Param, t *tensor) error {
	dims, table := extents(like), like.Table
	if fromFile(dims, table).inOrder() {
		dims, table = []int{like.Shape.Size()}, true // which can be cut anywhere
	}
	axis := 0
	if table {
		axis = len(dims) - 1
	}
	extent, elementBytes := dims[axis], dtypeBits[t.dtype]/8
	slice := like.Shape.Size() / extent
	height := min(max(bandFloats/slice, 1), extent)
	return t.eachPart(height*slice*elementBytes, &l.band, func(at int, band []byte) error {
		values, first := l.decoded.floats(t.dtype, band), at/elementBytes/slice
		dims[axis] = len(values) / slice
		order := fromFile(dims, table)
		if table || height == extent {
			return l.upload(to.Plus(first*slice), order, values)
		}
		return l.uploadRuns(to.Plus(first), dims[axis], extent, order, values)
	})
}

// uploadRuns copies values in the order of a walk to runs of a length that lie a stride apart.
// The device spreads them, since a GPU would take long over a transfer for each.
func (l *loader) uploadRuns(to plan.Addr, length, stride int, order walk, values []float32) error {
	var p plan.Plan
	var gather plan.Gatherer
	return order.each(values, &l.part, func(at int, part []float32) error {
		p.Reset()
		from := p.NewBuffer(len(part), false)
		p.Upload(from, part)
		for done := 0; done < len(part); {
			run, within := (at+done)/length, (at+done)%length
			n := min(length-within, len(part)-done)
			gather.Copy(to.Plus(run*stride+within), from.Plus(done), n)
			done += n
		}
		gather.AddTo(&p)
		_, err := l.rt.Run(&p)
		return err
	})
}
