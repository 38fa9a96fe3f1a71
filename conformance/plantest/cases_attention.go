package plantest

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
)

// attentionCase is an Attend, and an AttendGrad that reads its outputs.
type attentionCase struct {
	rows []plan.Attention
	// bias gives the steps a bias, and asks for the gradient of the scores.
	bias bool
	// change may alter a row's inputs, and the gradient of its result.
	change func(a *attender, g []float32)
}

// attend adds the steps of a case.
func (s *scene) attend(c attentionCase) {
	reads, writes := attentionSizes(c.rows)
	in, addrs := make([]plan.Seq, len(reads)), make([][]plan.Addr, len(reads))
	for _, i := range []int{plan.InQueries, plan.InKeys, plan.InValues, plan.InBias, plan.InResultGrad} {
		addrs[i] = s.place(reads[i], s.anyLayout(scattered), s.draw)
		in[i] = list(s, addrs[i])
	}
	words := make([]extents, plan.AttentionDims)
	for r, row := range c.rows {
		at := func(i int) []float32 { return s.at(addrs[i][r], reads[i][r]) }
		a := &attender{row, at(plan.InQueries), at(plan.InKeys), at(plan.InValues), at(plan.InBias)}
		if c.change != nil {
			c.change(a, at(plan.InResultGrad))
		}
		guardGaps(a.queries, a.Heads*a.KeySize, a.QueryPitch)
		guardGaps(a.keys, a.KeyHeads*a.KeySize, a.KeyPitch)
		guardGaps(a.values, a.KeyHeads*a.ValueSize, a.ValuePitch)
		for d, word := range row.AppendWords(nil) {
			words[d] = append(words[d], int(word))
		}
	}
	var dim []plan.Seq
	for _, e := range words {
		dim = append(dim, list(s, e))
	}
	in[plan.InResult], in[plan.InLogSums] = s.output(reads[plan.InResult]), s.output(reads[plan.InLogSums])
	out := seqs(s.output(writes[plan.OutQueryGrad]), s.output(writes[plan.OutKeyGrad]), s.output(writes[plan.OutValueGrad]), plan.Seq{})
	if c.bias {
		out[plan.OutScoreGrad] = s.output(writes[plan.OutScoreGrad])
	} else {
		in[plan.InBias] = plan.Seq{}
	}
	s.add(plan.Step{Kind: plan.Attend, Rows: len(c.rows)}, in[:plan.InResult], in[plan.InResult:plan.InResultGrad], dim...)
	if s.together {
		s.phase++
	}
	s.add(plan.Step{Kind: plan.AttendGrad, Rows: len(c.rows)}, in, out, dim...)
}

// attentionSizes returns the extents of each input and each output of an AttendGrad.
func attentionSizes(rows []plan.Attention) (in, out []extents) {
	in, out = make([]extents, plan.InResultGrad+1), make([]extents, plan.OutScoreGrad+1)
	for _, a := range rows {
		reads, writes := a.Floats(plan.AttendGrad)
		for i, n := range reads {
			in[i] = append(in[i], n)
		}
		for i, n := range writes {
			out[i] = append(out[i], n)
		}
	}
	return in, out
}

// guardGaps puts guards between columns of n floats.
func guardGaps(x []float32, n, pitch int) {
	for i := range x {
		if i%pitch >= n {
			x[i] = guard
		}
	}
}

// attention returns a row in which every query sees every key. In a mixed layout its columns may lie apart.
func (s *scene) attention(queries, keys, heads, keyHeads, keySize, valueSize int) plan.Attention {
	pitch := func(n int) int {
		if s.dense {
			return n
		}
		return pick(s, n, n+1, n+4, 3*n)
	}
	return plan.Attention{
		Queries: queries, Keys: keys, Heads: heads, KeyHeads: keyHeads, KeySize: keySize, ValueSize: valueSize,
		QueryPitch: pitch(heads * keySize), KeyPitch: pitch(keyHeads * keySize), ValuePitch: pitch(keyHeads * valueSize),
		Before: queries + keys, After: queries + keys, BiasByQuery: keys, Scale: float32(1 / math.Sqrt(float64(keySize))),
	}
}

// windowed narrows a row's window, as far as leaves the first query a key.
func windowed(a plan.Attention, before, after int) plan.Attention {
	a.Before, a.After = min(before, a.Before), min(max(after, a.Queries-a.Keys), a.After)
	return a
}

// raggedAttention returns rows that differ in every way.
func (s *scene) raggedAttention(limit, count int) []plan.Attention {
	rows := make([]plan.Attention, count)
	for r := range rows {
		n, keyHeads := s.ragged(limit, 2), pick(s, 1, 2)
		a := s.attention(n[0], n[1], keyHeads*pick(s, 1, 1, 3), keyHeads, pick(s, 1, 5, 8, 17), pick(s, 1, 3, 8, 16))
		a.BiasByQuery, a.BiasByHead = pick(s, 0, a.Keys), pick(s, 0, a.Keys*a.Queries)
		a.Scale, a.Dropout, a.Key = a.Scale*pick[float32](s, 1, 1, -1, 0), pick[float32](s, 0, 0, 0.3), s.rand.Uint64()>>1
		rows[r] = windowed(a, pick(s, 0, 3, many), pick(s, 0, 2, many))
	}
	return rows
}

// tiledAttention returns rows of small heads that have one query, one tile, or several tiles each way.
func (s *scene) tiledAttention() []plan.Attention {
	return []plan.Attention{
		s.attention(1, 300, 4, 2, 8, 5), s.attention(2, 70, 2, 2, 8, 8), s.attention(20, 20, 2, 1, 8, 8),
		s.attention(70, 290, 2, 1, 4, 3), s.attention(131, 66, 2, 2, 3, 4), s.attention(3, 100, 18, 6, 3, 2),
	}
}

func attentionShapes(s *scene) {
	one := func(rows ...plan.Attention) { s.attend(attentionCase{rows: rows}) }
	for _, n := range edges[:21] {
		one(s.attention(n, n, 1, 1, 8, 8))
		one(s.attention(1, n, 2, pick(s, 1, 2), 16, 16), s.attention(n, 1, 2, 1, 3, 5))
		one(s.attention(n, pick(s, edges[:16]...), 2, 1, 5, 3))
	}
	s.check()
	for _, size := range [][2]int{{1, 1}, {7, 33}, {32, 32}, {64, 64}, {128, 128}, {64, 32}, {80, 96}, {300, 9}, {9, 300}, {264, 520}} {
		one(s.attention(19, 35, 2, 1, size[0], size[1]))
		one(s.attention(1, 35, 2, 2, size[0], size[1]), s.attention(3, 2, 4, 1, size[0], size[1]))
	}
	s.check()
	one(s.attention(130, 140, 1, 1, 64, 64))
	one(s.attention(66, 70, 1, 1, 128, 128))
	one(s.attention(1, 600, 12, 3, 32, 32))
	one(s.attention(5, 270, 19, 19, 4, 6))
	one(slices.Repeat([]plan.Attention{s.attention(20, 20, 4, 4, 32, 32)}, 9)...)
	one(slices.Repeat([]plan.Attention{s.attention(1, 2, 1, 1, 1, 1)}, scaled(many, 300))...)
	one(s.raggedAttention(40, 30)...)
	s.check()
}

func attentionWindows(s *scene) {
	for _, w := range [][2]int{{many, 0}, {0, 0}, {1, 0}, {0, many}, {5, 9}, {63, 0}, {64, 65}, {140, 0}} {
		rows := s.tiledAttention()
		for r, a := range rows {
			rows[r] = windowed(a, w[0], w[1])
		}
		s.attend(attentionCase{rows: rows, bias: s.flip()})
		s.attend(attentionCase{rows: []plan.Attention{windowed(s.attention(270, 270, 1, 1, 4, 4), w[0], w[1])}})
		s.check()
	}
}

func attentionBiases(s *scene) {
	for _, strides := range []func(keys, queries int) (byQuery, byHead int){
		func(_, _ int) (int, int) { return 0, 0 },
		func(keys, _ int) (int, int) { return keys, 0 },
		func(keys, _ int) (int, int) { return 0, keys },
		func(keys, queries int) (int, int) { return keys, keys * queries },
		func(keys, _ int) (int, int) { return 4*keys + 5, keys + 1 },
	} {
		rows := s.tiledAttention()
		for r, a := range rows {
			rows[r].BiasByQuery, rows[r].BiasByHead = strides(a.Keys, a.Queries)
		}
		s.attend(attentionCase{rows: rows, bias: true})
	}
	s.attend(attentionCase{rows: s.raggedAttention(40, 20), bias: true})
	s.check()
}

func attentionDropouts(s *scene) {
	for _, rate := range []float32{0.1, 0.5, 0.95} {
		rows := s.tiledAttention()
		for r, a := range rows {
			a.Dropout, a.Key = rate, s.rand.Uint64()>>1
			rows[r] = windowed(a, pick(s, 40, many), pick(s, 0, many))
		}
		s.attend(attentionCase{rows: rows, bias: s.flip()})
	}
	s.check()
}

// eachBias replaces the bias of key i and query j.
func eachBias(f func(a *attender, i, j int, old float32) float32) func(*attender, []float32) {
	return func(a *attender, _ []float32) {
		for at, old := range a.bias {
			a.bias[at] = f(a, at%a.Keys, at/a.Keys, old)
		}
	}
}

// masked gives a bias of -Inf to some pairs.
func masked(hidden func(a *attender, i, j int) bool) func(*attender, []float32) {
	return eachBias(func(a *attender, i, j int, old float32) float32 {
		if hidden(a, i, j) {
			return -inf
		}
		return old
	})
}

// unread spoils every third query, and gives it a gradient of zero.
func unread(spoil func(a *attender, j int)) func(*attender, []float32) {
	return func(a *attender, g []float32) {
		for j, n := 0, a.Heads*a.ValueSize; j < a.Queries; j += 3 {
			spoil(a, j)
			clear(g[j*n:][:n])
		}
	}
}

func fill(x []float32, v float32) {
	for i := range x {
		x[i] = v
	}
}

func attentionSpecialValues(s *scene) {
	maskQuery := func(a *attender, j int) { fill(a.bias[j*a.Keys:][:a.Keys], -inf) }
	for _, change := range []func(*attender, []float32){
		masked(func(_ *attender, i, j int) bool { return (i+j)%3 == 0 }),
		masked(func(a *attender, i, j int) bool { return i < a.Keys-1-j%40 }), // whole tiles before the first score
		masked(func(_ *attender, i, j int) bool { return i > j%5 }),
		eachBias(func(_ *attender, _, _ int, old float32) float32 { return 1e3 + old }),
		eachBias(func(_ *attender, _, _ int, old float32) float32 { return -1e3 + old }),
		eachBias(func(_ *attender, i, j int, _ float32) float32 { return float32(i * (j%3 - 1)) }), // a moving maximum
		eachBias(func(a *attender, i, _ int, old float32) float32 { return old - 1e30*float32((a.Keys-1-i)/8) }),
		func(a *attender, _ []float32) { // large scores without a large bias
			for i := range a.queries {
				a.queries[i] *= 50
			}
		},
		unread(maskQuery),
		unread(func(a *attender, j int) { a.bias[j*a.Keys+s.rand.IntN(a.Keys)] = pick(s, inf, nan) }),
		unread(func(a *attender, j int) { a.query(j, 0)[0] = nan }),
		func(a *attender, _ []float32) { maskQuery(a, a.Queries/2) }, // and its gradient is not zero
		func(a *attender, g []float32) { // one head is unread
			for j := range a.Queries {
				a.query(j, 1)[0] = nan
				clear(g[(1+a.Heads*j)*a.ValueSize:][:a.ValueSize])
			}
		},
		func(a *attender, g []float32) { // the whole sequence is
			fill(a.keys, nan)
			fill(a.values, nan)
			clear(g)
		},
	} {
		s.attend(attentionCase{rows: s.tiledAttention(), bias: true, change: change})
		s.check()
	}
}

// attentionInfinities has operands that a backend cannot split into parts, where the results are not all NaN.
func attentionInfinities(s *scene) {
	for _, change := range []func(*attender, []float32){
		func(a *attender, _ []float32) { a.value(1, 0)[2] = -inf },
		func(a *attender, _ []float32) { a.value(1, 0)[2] = 1e36 },
		func(a *attender, _ []float32) { // a key that every query scores -Inf
			a.key(1, 0)[0] = inf
			for j := range a.Queries {
				a.query(j, 0)[0] = -1
			}
		},
	} {
		rows := []plan.Attention{s.attention(2, 5, 2, 2, 8, 8), s.attention(20, 40, 2, 2, 32, 32)}
		s.attend(attentionCase{rows: rows, change: change})
		s.check()
	}
}
