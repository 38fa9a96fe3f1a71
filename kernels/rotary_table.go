package kernels

import (
	"math"
	"slices"
)

// What a worker remembers of sines and cosines, which cost far more than their use.
const (
	maxRotaryTables    = 8
	maxRotaryPositions = 2048
	maxRotaryTurns     = 1 << 17 // in a table, unless one position needs more
)

// rotaryTable holds the turns for one size of head and one base. A position has one
// slot that it can be in, with a turn for each frequency.
type rotaryTable struct {
	size        int
	base        float64
	frequencies []float64
	positions   []int // the one in each slot, or -1
	turns       []turn
}

type rotaryTables []*rotaryTable

// table finds a table, or makes it in place of the oldest.
func (ts *rotaryTables) table(size int, base float64) *rotaryTable {
	for _, t := range *ts {
		if t.size == size && t.base == base {
			return t
		}
	}
	if len(*ts) == maxRotaryTables {
		*ts = append((*ts)[:0], (*ts)[1:]...)
	}
	t := newRotaryTable(size, base)
	*ts = append(*ts, t)
	return t
}

func newRotaryTable(size int, base float64) *rotaryTable {
	slots := min(max(maxRotaryTurns/(size/2), 1), maxRotaryPositions)
	t := &rotaryTable{
		size: size, base: base, frequencies: make([]float64, size/2),
		positions: slices.Repeat([]int{-1}, slots), turns: make([]turn, slots*size/2),
	}
	for i := range t.frequencies {
		t.frequencies[i] = math.Pow(base, -2*float64(i)/float64(size))
	}
	return t
}

// at returns the turns of a position, which last until the next call.
func (t *rotaryTable) at(position int) []turn {
	slot, n := position%len(t.positions), len(t.frequencies)
	turns := t.turns[slot*n:][:n]
	if t.positions[slot] != position {
		t.positions[slot] = position
		for i, frequency := range t.frequencies {
			sin, cos := math.Sincos(float64(position) * frequency)
			turns[i] = turn{float32(cos), float32(sin)}
		}
	}
	return turns
}
