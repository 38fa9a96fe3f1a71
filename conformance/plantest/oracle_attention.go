package plantest

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/rng"
)

// pair is a key that one head of a query sees.
type pair struct {
	key   int
	score sum
	kept  float64 // what dropout multiplies the weight by
}

// attender is the inputs of a row of Attend or AttendGrad.
type attender struct {
	plan.Attention
	queries, keys, values, bias []float32
}

func (o *oracle) attender(s *plan.Step) *attender {
	a := &attender{o.plan.Attention(s, o.row), o.in(s, plan.InQueries), o.in(s, plan.InKeys), o.in(s, plan.InValues), nil}
	if o.plan.In(s)[plan.InBias].Len > 0 {
		a.bias = o.in(s, plan.InBias)
	}
	return a
}

func (a *attender) keyHead(h int) int { return h / (a.Heads / a.KeyHeads) }

func (a *attender) query(j, h int) []float32 {
	return a.queries[j*a.QueryPitch+h*a.KeySize:][:a.KeySize]
}

func (a *attender) key(i, h int) []float32 {
	return a.keys[i*a.KeyPitch+a.keyHead(h)*a.KeySize:][:a.KeySize]
}

func (a *attender) value(i, h int) []float32 {
	return a.values[i*a.ValuePitch+a.keyHead(h)*a.ValueSize:][:a.ValueSize]
}

// appendPairs appends what head h of query j sees.
func (a *attender) appendPairs(pairs []pair, j, h int) []pair {
	position := a.Keys - a.Queries + j
	for i := max(position-a.Before, 0); i <= min(position+a.After, a.Keys-1); i++ {
		p := pair{i, dot(a.key(i, h), a.query(j, h)).times(float64(a.Scale)), 1 / (1 - float64(a.Dropout))}
		if a.bias != nil {
			p.score = p.score.plus(float64(a.bias[i+j*a.BiasByQuery+h*a.BiasByHead]))
		}
		if rng.Uniform(a.Key, i+a.Keys*(j+a.Queries*h)) < a.Dropout {
			p.kept = 0
		}
		pairs = append(pairs, p)
	}
	return pairs
}

func dot(x, y []float32) (total sum) {
	for i, v := range x {
		total = total.plus(float64(v) * float64(y[i]))
	}
	return total
}

func (s sum) times(k float64) sum { return sum{s.value * k, s.size * math.Abs(k)} }

// addMultiple adds factor·x to some sums.
func addMultiple(sums []sum, factor sum, x []float32) {
	for i, v := range x {
		term := factor.times(float64(v))
		sums[i] = sum{sums[i].value + term.value, sums[i].size + term.size}
	}
}

// weight is the softmax of a pair's score. An error in an exponent is a relative one in the power.
func (p pair) weight(logSum sum) sum {
	w := math.Exp(p.score.value - logSum.value)
	if w == 0 {
		return sum{}
	}
	return sum{w, w * (1 + p.score.size + logSum.size)}
}

// logDenominator is NaN where the softmax is. Its size is that of the scores that matter.
func logDenominator(pairs []pair) sum {
	top, total := math.Inf(-1), sum{}
	for _, p := range pairs {
		top = max(top, p.score.value)
	}
	for _, p := range pairs {
		if w := math.Exp(p.score.value - top); w != 0 {
			total = sum{total.value + w, total.size + w*p.score.size}
		}
	}
	return sum{top + math.Log(total.value), total.size / total.value}
}

func (o *oracle) storeSums(out plan.Addr, start int, sums []sum) {
	for i, total := range sums {
		if total == (sum{}) {
			o.store(out, start+i, exactly(0))
		} else {
			o.store(out, start+i, total.estimate())
		}
	}
}

func (o *oracle) attend(s *plan.Step) {
	a := o.attender(s)
	var pairs []pair
	result := make([]sum, a.ValueSize)
	for h := range a.Heads {
		for j := range a.Queries {
			pairs = a.appendPairs(pairs[:0], j, h)
			logSum := logDenominator(pairs)
			o.store(o.out(s, plan.OutLogSums), j+a.Queries*h, unknown) // the gradients judge their sum
			o.store(o.out(s, plan.OutLogSums), j+a.Queries*(a.Heads+h), unknown)
			clear(result)
			for _, p := range pairs {
				addMultiple(result, p.weight(logSum).times(p.kept), a.value(p.key, h))
			}
			o.storeSums(o.out(s, plan.OutResult), (h+a.Heads*j)*a.ValueSize, result)
		}
	}
}

// attendGrad takes the results as it is given them, and finds the denominators anew.
func (o *oracle) attendGrad(s *plan.Step) {
	a := o.attender(s)
	dQueries, dScores := make([]sum, a.KeySize*a.Heads*a.Queries), make([]sum, a.Keys*a.Queries*a.Heads)
	dKeys, dValues := make([]sum, a.KeySize*a.KeyHeads*a.Keys), make([]sum, a.ValueSize*a.KeyHeads*a.Keys)
	var pairs []pair
	for h := range a.Heads {
		for j := range a.Queries {
			block := h + a.Heads*j
			g := o.in(s, plan.InResultGrad)[block*a.ValueSize:][:a.ValueSize]
			if !slices.ContainsFunc(g, func(v float32) bool { return v != 0 }) {
				continue
			}
			mean := dot(g, o.in(s, plan.InResult)[block*a.ValueSize:])
			pairs = a.appendPairs(pairs[:0], j, h)
			logSum := logDenominator(pairs)
			for _, p := range pairs {
				w, dw := p.weight(logSum), dot(g, a.value(p.key, h)).times(p.kept)
				dScore := w.times(dw.value - mean.value)
				dScore.size += w.value * (dw.size + mean.size)
				dScores[p.key+a.Keys*(j+a.Queries*h)] = dScore
				keyBlock, dProduct := a.keyHead(h)+a.KeyHeads*p.key, dScore.times(float64(a.Scale))
				addMultiple(dQueries[block*a.KeySize:], dProduct, a.key(p.key, h))
				addMultiple(dKeys[keyBlock*a.KeySize:], dProduct, a.query(j, h))
				addMultiple(dValues[keyBlock*a.ValueSize:], w.times(p.kept), g)
			}
		}
	}
	for i, sums := range [][]sum{dQueries, dKeys, dValues, dScores} {
		if o.plan.Out(s)[i].Len > 0 {
			o.storeSums(o.out(s, i), 0, sums)
		}
	}
}
