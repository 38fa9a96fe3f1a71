package table

import (
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/internal/plan"
)

func selfAttention(queries, keys, heads, size int) plan.Attention {
	return plan.Attention{
		Queries: queries, Keys: keys, Heads: heads, KeyHeads: heads, KeySize: size, ValueSize: size,
		Before: queries + keys, After: queries + keys,
	}
}

// encodeAttention returns the descriptors of a step of equal rows, which has no operands.
func encodeAttention(kind plan.Kind, a plan.Attention, rows int) []Step {
	var dim []plan.Seq
	for _, word := range a.AppendWords(nil) {
		dim = append(dim, plan.Seq{Base: word, Len: int32(rows)})
	}
	var p plan.Plan
	p.Add(plan.Step{Kind: kind, Rows: rows}, nil, nil, dim)
	var e Encoder
	e.Begin(&p, 0, 0)
	e.Finish()
	return e.steps
}

// The simulated driver does the whole of an AttendGrad for either half, and would not miss one.
func TestAttendGradHasBothHalves(t *testing.T) {
	var kinds []Kind
	for _, s := range encodeAttention(plan.AttendGrad, selfAttention(3, 5, 2, 8), 1) {
		kinds = append(kinds, s.Kind)
	}
	if want := []Kind{AttendByKeys, AttendByQueries}; !slices.Equal(kinds, want) {
		t.Errorf("got the kinds %v, want %v", kinds, want)
	}
}

func TestAttentionFillsBlocksAndCards(t *testing.T) {
	for _, c := range []struct {
		name        string
		row         plan.Attention
		rows        int
		least, most uint64
	}{
		{"small rows share blocks", selfAttention(3, 3, 1, 8), 640, 10, 10},
		{"a long row spreads", selfAttention(512, 512, 4, 32), 1, 128, 512},
		{"lone queries divide their keys", selfAttention(1, 256, 4, 32), 64, 128, 512},
	} {
		if got := encodeAttention(plan.Attend, c.row, c.rows)[0].Tiles(); got < c.least || got > c.most {
			t.Errorf("%s: got %d tiles, want %d to %d", c.name, got, c.least, c.most)
		}
	}
}

func TestABandLiesWithinATile(t *testing.T) {
	for _, size := range []int{1, 32, 33, 256, 257, 1000} {
		for _, kind := range []Kind{Attend, AttendByQueries, AttendByKeys} {
			a := selfAttention(1, 1<<20, 1, size)
			s := bands(kind, &a)
			lanes := int(s.width)
			if lanes < AttendBand || lanes*SliceFloats < min(size, MaxLanes*SliceFloats) || s.units%lanes != 0 || lanes*int(s.team) > Threads {
				t.Errorf("kind %d, heads of %d: got %+v", kind, size, s)
			}
		}
	}
}
