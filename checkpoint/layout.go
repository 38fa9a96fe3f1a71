package checkpoint

import "slices"

// chunk is the most floats that are reordered and moved at a time. It bounds the
// memory on the way, and keeps it in the cache.
const chunk = 1 << 19

// A walk visits the elements of a tensor in another order than they lie in. It has
// the axes from the fastest to the slowest, and none if there is one element.
type walk []axis

type axis struct{ extent, stride int }

// fromFile walks a file's tensor in the order of a parameter with some extents.
func fromFile(extents []int, table bool) walk {
	dims := slices.Clone(extents)
	if table {
		slices.Reverse(dims[:len(dims)-1])
	} else {
		slices.Reverse(dims)
	}
	return reversed(dims, table)
}

// reversed walks a tensor whose axes lie from the fastest to the slowest in the
// opposite order, except that the rows of a table stay slowest. So it walks a
// parameter, which is column-major, in the order of a file, which is row-major.
func reversed(dims []int, table bool) walk {
	axes, stride := make([]axis, len(dims)), 1
	for i, n := range dims {
		axes[i], stride = axis{n, stride}, stride*n
	}
	if table {
		slices.Reverse(axes[:len(axes)-1])
	} else {
		slices.Reverse(axes)
	}
	var w walk
	for _, a := range axes {
		switch last := len(w) - 1; {
		case a.extent == 1:
		case last >= 0 && w[last].extent*w[last].stride == a.stride:
			w[last].extent *= a.extent
		default:
			w = append(w, a)
		}
	}
	return w
}

// inOrder reports whether the walk takes the elements as they lie.
func (w walk) inOrder() bool { return len(w) <= 1 }

// each hands the elements to use in the order of the walk, a chunk at a time.
func (w walk) each(elements []float32, buf *buffer, use func(at int, values []float32) error) error {
	step := chunk
	if !w.inOrder() && w[0].extent < chunk {
		step -= chunk % w[0].extent // whole runs of the first axis
	}
	for at := 0; at < len(elements); at += step {
		values := elements[at:min(at+step, len(elements))]
		if !w.inOrder() {
			values = buf.sized(len(values))
			w.gather(values, elements, at)
		}
		if err := use(at, values); err != nil {
			return err
		}
	}
	return nil
}

// gather fills to with the elements that the walk visits from number at on.
func (w walk) gather(to, from []float32, at int) {
	run, stride := w[0].extent, w[0].stride
	if len(w) == 2 && run < chunk {
		transpose(to, from[at/run:], run, stride)
		return
	}
	for len(to) > 0 {
		offset, rest := 0, at
		for _, a := range w {
			offset, rest = offset+rest%a.extent*a.stride, rest/a.extent
		}
		n := min(run-at%run, len(to))
		for i := range to[:n] {
			to[i] = from[offset+i*stride]
		}
		to, at = to[n:], at+n
	}
}

// transpose sets to[j*run+i] to from[i*stride+j]. It reads eight rows side by side,
// so that both reads and writes use much of each cache line.
func transpose(to, from []float32, run, stride int) {
	n, i := len(to)/run, 0
	for ; i+8 <= run; i += 8 {
		row := func(k int) []float32 { return from[(i+k)*stride:][:n] }
		r0, r1, r2, r3, r4, r5, r6, r7 := row(0), row(1), row(2), row(3), row(4), row(5), row(6), row(7)
		for j := range n {
			t := (*[8]float32)(to[j*run+i:])
			t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7] = r0[j], r1[j], r2[j], r3[j], r4[j], r5[j], r6[j], r7[j]
		}
	}
	for ; i < run; i++ {
		for j, v := range from[i*stride:][:n] {
			to[j*run+i] = v
		}
	}
}

// buffer is memory that is used again and again.
type buffer []float32

func (b *buffer) sized(n int) []float32 {
	if len(*b) < n {
		*b = make(buffer, n)
	}
	return (*b)[:n]
}
