package steps_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher/internal/stagetest"
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/internal/plan"
)

func TestPacker(t *testing.T) {
	d := stagetest.NewDevice(t)
	at := d.Put(stagetest.Count(0, 12)...)
	a, b, c := steps.Dense(at, 2, 2), steps.Dense(at.Plus(4), 2, 1), steps.Dense(at.Plus(6), 2, 3)
	sideBySide, stacked := (*steps.Packer).SideBySide, (*steps.Packer).Stacked
	for _, c := range []struct {
		name  string
		join  func(*steps.Packer, *plan.Plan, int, func(int) steps.Matrix) steps.Matrix
		parts []steps.Matrix
		steps string
		want  []float32
	}{
		{"neighbours", sideBySide, []steps.Matrix{a, b}, "", []float32{0, 1, 2, 3, 4, 5}},
		{"out of order", sideBySide, []steps.Matrix{b, a}, "Gather×2", []float32{4, 5, 0, 1, 2, 3}},
		{"a transpose", sideBySide, []steps.Matrix{a.Transpose(), b}, "Gather×2", []float32{0, 2, 1, 3, 4, 5}},
		{"a slice", sideBySide, []steps.Matrix{b, {Addr: c.Addr, Rows: 2, Cols: 2, Pitch: 3}}, "Gather×2", []float32{4, 5, 6, 7, 9, 10}},
		{"stacked", stacked, []steps.Matrix{a, steps.Dense(c.Addr, 1, 2)}, "Gather×2", []float32{0, 1, 6, 2, 3, 7}},
	} {
		var p plan.Plan
		var k steps.Packer
		m := c.join(&k, &p, len(c.parts), func(i int) steps.Matrix { return c.parts[i] })
		k.AddTo(&p)
		if got := d.Result(&p, m.Addr, int(m.Rows*m.Cols)); !slices.Equal(got, c.want) || stagetest.Steps(&p) != c.steps {
			t.Errorf("%s: got %v by %q, want %v by %q", c.name, got, stagetest.Steps(&p), c.want, c.steps)
		}
	}
}

func TestMatMulsTakeAStepForEachWay(t *testing.T) {
	d := stagetest.NewDevice(t)
	a, x := steps.Dense(d.Put(1, 2, 3, 4), 2, 2), steps.Dense(d.Put(1, 10), 2, 1)
	var m steps.MatMuls
	for i, want := range [][]float32{{31, 42}, {21, 43}, {7, 10, 15, 22}, {1, 10, 10, 100}} {
		var p plan.Plan
		results := []plan.Addr{
			m.Multiply(&p, a, x, false), m.Multiply(&p, a.Transpose(), x, false),
			m.Multiply(&p, a, a, false), m.Multiply(&p, x, x.Transpose(), false),
		}
		m.AddTo(&p)
		if got := d.Result(&p, results[i], len(want)); !slices.Equal(got, want) || len(p.Steps) != 3 {
			t.Errorf("product %d is %v by %s, want %v by 3 steps", i, got, stagetest.Steps(&p), want)
		}
	}
}

func TestOverlay(t *testing.T) {
	d, random := stagetest.NewDevice(t), rand.New(rand.NewPCG(1, 2))
	source := d.Put(stagetest.Count(0, 1000)...)
	var o steps.Overlay
	var g plan.Gatherer
	for trial := range 200 {
		var p plan.Plan
		height, columns, inPlace := []int32{5, 300}[trial%2], 1+random.Int32N(3), trial%4 < 2
		f := steps.Frame{Size: height * columns, Height: height}
		want, bands := make([]float32, f.Size), make([]steps.Band, 1+random.IntN(4))
		var to plan.Addr
		if inPlace {
			want = stagetest.Count(1, len(want))
			to = d.Put(want...)
		} else {
			to = p.NewBuffer(len(want), false)
		}
		for i := range bands {
			first := random.Int32N(height)
			rows := 1 + random.Int32N(height-first)
			bands[i] = steps.Band{Frame: f, First: first, Rows: rows, From: source.Plus(i), Pitch: rows + random.Int32N(2)}
			for j := range rows * columns {
				want[j/rows*height+first+j%rows] += float32(int32(i) + j/rows*bands[i].Pitch + j%rows)
			}
		}
		o.Sum(&g, to, bands, inPlace)
		g.AddTo(&p)
		if got := d.Result(&p, to, len(want)); !slices.Equal(got, want) || p.Steps[0].Rows > 2*len(bands)+1 {
			t.Fatalf("%+v, in place %v: got %v by %s, want %v", bands, inPlace, got, stagetest.Steps(&p), want)
		}
	}
}

func TestTableTurnsRowsIntoSequences(t *testing.T) {
	var p plan.Plan
	var table steps.Table
	table.Add(40, 0, 400, 3)
	table.Add(80, 0, 800, 3)
	table.Add(44, 0, 1200, 3)
	for range 2 { // the second time it has no rows
		table.AddTo(&p, plan.Step{Kind: plan.Standardize}, 2, 1)
	}
	if got := stagetest.Steps(&p); got != "Standardize×3" {
		t.Fatalf("got %s, want one step of 3 rows", got)
	}
	in, out, dim := p.In(&p.Steps[0]), p.Out(&p.Steps[0]), p.Dim(&p.Steps[0])
	if !slices.Equal(p.AppendWords(nil, in[0]), []uint64{40, 80, 44}) || in[1].Len != 0 || out[0] != plan.Spaced(400, 100, 3) || dim[0] != plan.Same(3, 3) {
		t.Errorf("got %s, want a listed input, an empty one, spaced outputs and one extent", p.Describe(&p.Steps[0]))
	}
}
