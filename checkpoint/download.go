package checkpoint

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// leastBand is the fewest rows that are fetched at a time. Each column of a band is a
// copy of its own, which must be long enough to be worth starting.
const leastBand = 256

// downloader hands on a tensor a chunk at a time, and keeps little of it on the host.
type downloader struct {
	band, part buffer
	copies     []plan.Transfer
}

// asItLies hands on a tensor in its own order.
func (d *downloader) asItLies(from *source, use func([]float32) error) error {
	for at, size := 0, from.like.Shape.Size(); at < size; at += chunk {
		values := d.part.sized(min(chunk, size-at))
		if err := from.read(plan.Transfer{Addr: from.addr.Plus(at), Host: values}); err != nil {
			return err
		}
		if err := use(values); err != nil {
			return err
		}
	}
	return nil
}

// inFileOrder hands on a tensor in the order of a file.
// It fetches and reorders a band of the file's rows at a time.
func (d *downloader) inFileOrder(from *source, use func([]float32) error) error {
	like := from.like
	dims, size := extents(like), like.Shape.Size()
	if reversed(dims, like.Table).inOrder() {
		return d.asItLies(from, use)
	}
	rowAxis := 0
	if like.Table {
		rowAxis = len(dims) - 1
	}
	rows := dims[rowAxis]
	width := size / rows
	for first, step := 0, max(leastBand, chunk/width); first < rows; first += step {
		n := min(step, rows-first)
		band := d.band.sized(n * width)
		var err error
		if like.Table || n == rows {
			err = from.read(plan.Transfer{Addr: from.addr.Plus(first * width), Host: band})
		} else {
			err = d.columns(from, from.addr.Plus(first), rows, n, band)
		}
		if err != nil {
			return err
		}
		dims[rowAxis] = n
		if err := reversed(dims, like.Table).each(band, &d.part, func(_ int, values []float32) error { return use(values) }); err != nil {
			return err
		}
	}
	return nil
}

// columns fills a band with runs of n floats that lie a stride apart. A plan takes no more
// than a chunk of them, which a GPU gathers for one transfer.
func (d *downloader) columns(from *source, addr plan.Addr, stride, n int, band []float32) error {
	for part := range slices.Chunk(band, n*max(chunk/n, 1)) {
		d.copies = d.copies[:0]
		for column := range slices.Chunk(part, n) {
			d.copies, addr = append(d.copies, plan.Transfer{Addr: addr, Host: column}), addr.Plus(stride)
		}
		if err := from.read(d.copies...); err != nil {
			return err
		}
	}
	return nil
}
