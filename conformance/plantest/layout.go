package plantest

import (
	"slices"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// layout is a way of placing the rows of an operand.
type layout int

const (
	packed    layout = iota // end to end
	spaced                  // at a stride, with guards between
	reversed                // at a negative stride
	scattered               // in a random order, and so listed
	shared                  // inputs only: all in one place
	repeated                // inputs only: listed, some in the same place
)

// extents holds one number for each row.
type extents []int

func same(v, rows int) extents { return slices.Repeat(extents{v}, rows) }

// ragged returns random extents from 1 to limit.
func (s *scene) ragged(limit, rows int) extents {
	e := make(extents, rows)
	for i := range e {
		e[i] = 1 + s.rand.IntN(limit)
	}
	return e
}

// skewed returns one large extent among small ones.
func (s *scene) skewed(large, rows int) extents {
	e := s.ragged(3, rows)
	e[s.rand.IntN(rows)] = large
	return e
}

func (e extents) times(other extents) extents {
	product := slices.Clone(e)
	for i := range product {
		product[i] *= other[i]
	}
	return product
}

func (e extents) total() (n int) {
	for _, v := range e {
		n += v
	}
	return n
}

// list returns the sequence of some numbers or addresses.
func list[S ~[]T, T int | plan.Addr](s *scene, values S) plan.Seq {
	words := make([]uint64, len(values))
	for i, v := range values {
		words[i] = uint64(v)
	}
	return s.plan.List(words)
}

// reserve extends the image by a margin and n floats, all guards as yet.
func (s *scene) reserve(n int) plan.Addr {
	const line = device.Alignment / 4
	start := (len(s.image)/line + 2) * line
	if !s.dense {
		start += s.rand.IntN(16)
	}
	if start+n > arenaFloats {
		s.t.Fatalf("the case needs more than %d floats", arenaFloats)
	}
	s.image = flat.Extended(s.image, start+n, guard)
	return s.base.Plus(start)
}

// at returns part of the image.
func (s *scene) at(addr plan.Addr, n int) []float32 { return s.image[(addr-s.base)/4:][:n] }

// place reserves rows of the given sizes and fills them.
func (s *scene) place(sizes extents, how layout, fill func() float32) []plan.Addr {
	offsets, total := s.arrange(sizes, how)
	start := s.reserve(total)
	addrs := make([]plan.Addr, len(sizes))
	for r, n := range sizes {
		addrs[r] = start.Plus(offsets[r])
		row := s.at(addrs[r], n)
		for i := range row {
			row[i] = fill()
		}
	}
	return addrs
}

// arrange gives the offset of each row, and the room that all of them need.
func (s *scene) arrange(sizes extents, how layout) (offsets []int, total int) {
	rows, stride := len(sizes), slices.Max(sizes)+1+s.rand.IntN(4)
	if how != packed && how != shared && stride*rows > 8*sizes.total() {
		how = scattered // strides would waste too much on skewed rows
	}
	if how == shared && rows > 1000 {
		how = repeated // in a long sum of one value, all roundings go the same way
	}
	offsets = make([]int, rows)
	for i, shuffled := range s.rand.Perm(rows) {
		r := i
		switch how {
		case packed:
			offsets[r] = total
		case spaced:
			offsets[r] = r * stride
		case reversed:
			offsets[r] = (rows - 1 - r) * stride
		case scattered:
			r = shuffled
			offsets[r] = total + s.rand.IntN(3)
		case shared:
		case repeated:
			offsets[r] = s.rand.IntN(rows/2+1) * stride
		}
		total = max(total, offsets[r]+sizes[r])
	}
	return offsets, total
}

// anyLayout picks one of the layouts up to last.
func (s *scene) anyLayout(last layout) layout {
	if s.dense {
		return packed
	}
	return layout(s.rand.IntN(int(last) + 1))
}

// sources returns the addresses of rows that a step will only read.
func (s *scene) sources(sizes extents) []plan.Addr {
	if slices.Max(sizes) > s.pool.n {
		return s.place(sizes, s.anyLayout(repeated), s.draw)
	}
	addrs := make([]plan.Addr, len(sizes))
	for r, n := range sizes {
		addrs[r] = s.pool.addr.Plus(s.rand.IntN(s.pool.n - n + 1))
	}
	return addrs
}

// targets returns the addresses of rows that a step will write.
func (s *scene) targets(sizes extents, how layout, fill func() float32) []plan.Addr {
	addrs := s.place(sizes, how, fill)
	for r, addr := range addrs {
		s.written = append(s.written, span{addr, sizes[r]})
	}
	return addrs
}

func poisoned() float32 { return poison }

func (s *scene) input(sizes extents) plan.Seq { return list(s, s.sources(sizes)) }

func (s *scene) output(sizes extents) plan.Seq {
	return list(s, s.targets(sizes, s.anyLayout(scattered), poisoned))
}

// literal places values and returns them as a sequence of one row.
func (s *scene) literal(values []float32) plan.Seq {
	addr := s.reserve(len(values))
	copy(s.at(addr, len(values)), values)
	return plan.Spaced(addr, 0, 1)
}
