package kernels

import (
	"fmt"
	"math"
	"testing"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/team"
)

// denseAttention has dense columns, and every query sees every key.
func denseAttention(queries, keys, heads, keyHeads, size int) plan.Attention {
	return plan.Attention{
		Queries: queries, Keys: keys, Heads: heads, KeyHeads: keyHeads, KeySize: size, ValueSize: size,
		QueryPitch: heads * size, KeyPitch: keyHeads * size, ValuePitch: keyHeads * size,
		Before: keys, After: keys, Scale: float32(1 / math.Sqrt(float64(size))),
	}
}

func causal(a plan.Attention) plan.Attention {
	a.After = 0
	return a
}

// attention adds a step of equal rows. It has a bias, and the scores' gradient, if that has a stride.
func (r *rig) attention(kind plan.Kind, rows int, a plan.Attention) {
	var in, out, dim []plan.Seq
	reads, writes := a.Floats(kind)
	operand := func(n int, optional bool) plan.Seq {
		if optional && a.BiasByQuery == 0 {
			return plan.Seq{}
		}
		return r.dense(rows, n)
	}
	for i, n := range reads {
		in = append(in, operand(n, i == plan.InBias))
	}
	for i, n := range writes {
		out = append(out, operand(n, i == plan.OutScoreGrad))
	}
	for _, word := range a.AppendWords(nil) {
		dim = append(dim, plan.Seq{Base: word, Len: int32(rows)})
	}
	r.Add(plan.Step{Kind: kind, Rows: rows}, in, out, dim)
}

// everyAttention has steps that are divided by rows, by heads, and by queries and keys.
func (r *rig) everyAttention() {
	full := causal(denseAttention(150, 300, 2, 1, 20))
	full.Before, full.BiasByQuery, full.Dropout = 170, full.Keys, 0.2
	for _, kind := range []plan.Kind{plan.Attend, plan.AttendGrad} {
		r.attention(kind, 1, full)
		r.attention(kind, 9, denseAttention(20, 20, 4, 4, 32))
		r.attention(kind, 1, denseAttention(2, 600, 6, 3, 72))
		r.attention(kind, 1, denseAttention(1, 300, 21, 7, 20))
	}
}

func TestAttentionScratchIgnoresLengths(t *testing.T) {
	one := team.New(1)
	defer one.Close()
	scratch := func(n int) int {
		r := newRig()
		for _, kind := range []plan.Kind{plan.Attend, plan.AttendGrad} {
			r.attention(kind, 1, denseAttention(n, n, 1, 1, 8))
			r.attention(kind, 1, denseAttention(1, n, 1, 1, 8))
		}
		device, err := newRunner(Available()[0], one)
		if err != nil {
			t.Fatal(err)
		}
		device.Run(&r.Plan)
		w := device.(*runner).workers[0]
		return len(w.scratch.floats) + len(w.panel.floats) + cap(w.sources) + cap(w.columns)
	}
	if short, long := scratch(2*runKeys), scratch(8*runKeys); long > short {
		t.Errorf("the scratch memory grows from %d to %d", short, long)
	}
}

// BenchmarkAttention counts the products of the pairs that are seen: two forward and five backward.
func BenchmarkAttention(b *testing.B) {
	dropping, biased := denseAttention(128, 128, 12, 12, 64), denseAttention(128, 128, 12, 12, 64)
	dropping.Dropout, biased.BiasByQuery = 0.1, biased.Keys
	for _, c := range []struct {
		note string
		rows int
		plan.Attention
	}{
		{"", 64, denseAttention(20, 20, 4, 4, 32)},
		{"", 64, denseAttention(20, 20, 12, 12, 32)},
		{"", 4, denseAttention(128, 128, 12, 12, 64)},
		{",causal", 4, causal(denseAttention(128, 128, 12, 12, 64))},
		{",biased", 4, biased},
		{",dropout", 4, dropping},
		{"", 1, denseAttention(512, 512, 8, 8, 64)},
		{",causal", 1, causal(denseAttention(512, 512, 8, 8, 64))},
		{",grouped", 1, denseAttention(512, 512, 8, 1, 64)},
		{"", 1, denseAttention(1, 256, 12, 12, 64)},
		{"", 16, denseAttention(1, 256, 4, 4, 32)},
		{",grouped", 1, denseAttention(1, 256, 12, 3, 64)},
	} {
		pairs := c.Queries * c.Keys
		if c.After == 0 {
			pairs -= c.Queries * (c.Queries - 1) / 2
		}
		flops := 2 * c.rows * c.Heads * pairs * c.KeySize
		name := fmt.Sprintf("%dx%dx%d,heads=%dx%d%s", c.rows, c.Queries, c.Keys, c.Heads, c.KeySize, c.note)
		bench(b, "Forward,"+name, 2*flops, "GFLOP/s", func(r *rig) { r.attention(plan.Attend, c.rows, c.Attention) })
		bench(b, "Backward,"+name, 5*flops, "GFLOP/s", func(r *rig) { r.attention(plan.AttendGrad, c.rows, c.Attention) })
	}
}

// BenchmarkDecoding counts the bytes of the keys and the values. Those of 256 rows fit in no cache.
func BenchmarkDecoding(b *testing.B) {
	const keys, heads = 256, 12
	for _, c := range []struct{ rows, queries, size int }{
		{1, 1, 32}, {256, 1, 32}, {128, 1, 64}, {256, 2, 32}, {256, 4, 32}, {256, 8, 32},
	} {
		name, bytes := fmt.Sprintf("%dx%dx%d,heads=%dx%d", c.rows, c.queries, keys, heads, c.size), 2*4*c.rows*keys*heads*c.size
		bench(b, name, bytes, "GB/s", func(r *rig) {
			r.attention(plan.Attend, c.rows, causal(denseAttention(c.queries, keys, heads, heads, c.size)))
		})
	}
}
