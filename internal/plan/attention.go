package plan

import "math"

// Attention is the extents of a row of Attend or AttendGrad, in the order of Dim.
//
// A column of the queries has Heads blocks of KeySize floats. One of the keys has KeyHeads such
// blocks, and one of the values KeyHeads blocks of ValueSize. Head h uses their block
// h/(Heads/KeyHeads). The result is dense, with a column of Heads blocks of ValueSize for each query.
//
// Query j stands at position p = Keys − Queries + j, and sees key i if p − Before ≤ i ≤ p + After.
// The score of a key that it sees is Scale·(key·query) + bias[i + j·BiasByQuery + h·BiasByHead]. The
// result is the sum of the values, weighted by the softmax of the scores; as there, it is NaN if a
// score is NaN or +Inf, or all are -Inf. Every query sees at least one key. The work is in
// proportion to the pairs that are seen.
//
// For the gradient, Attend leaves the logarithm of each softmax's denominator, as the sum of two
// Queries by Heads matrices: a number near the largest score, and the rest. One float would lose
// that rest beside a bias of −10⁹. How it is split is the device's choice.
//
// The logarithm that goes with a NaN result is unspecified. A number that is not finite may spread
// within its key head to pairs that are not seen, as it would in a product with a weight of 0.
//
// If Dropout is above 0, a weight counts as 0 where rng.Uniform(Key, i + Keys·(j + Queries·h)) is
// below it, and is otherwise divided by 1 − Dropout.
type Attention struct {
	Queries, Keys                    int
	Heads, KeyHeads                  int
	KeySize, ValueSize               int
	QueryPitch, KeyPitch, ValuePitch int     // the floats from one column to the next: at least a column
	Before, After                    int     // from 0 to Queries + Keys
	BiasByQuery, BiasByHead          int     // may be zero
	Scale, Dropout                   float32 // as their bits
	Key                              uint64
}

// The inputs of Attend, and the three more of AttendGrad.
const (
	InQueries = iota
	InKeys
	InValues
	InBias
	InResult
	InLogSums
	InResultGrad
)

// The outputs of Attend.
const (
	OutResult = iota
	OutLogSums
)

// The outputs of AttendGrad.
const (
	OutQueryGrad = iota
	OutKeyGrad
	OutValueGrad
	OutScoreGrad
)

// AttentionDims is the number of fields of an Attention.
const AttentionDims = 16

func (k Kind) attends() bool { return k == Attend || k == AttendGrad }

// AppendWords appends the row's word of each sequence of Dim.
func (a *Attention) AppendWords(words []uint64) []uint64 {
	return append(words,
		uint64(a.Queries), uint64(a.Keys), uint64(a.Heads), uint64(a.KeyHeads), uint64(a.KeySize), uint64(a.ValueSize),
		uint64(a.QueryPitch), uint64(a.KeyPitch), uint64(a.ValuePitch), uint64(a.Before), uint64(a.After),
		uint64(a.BiasByQuery), uint64(a.BiasByHead), uint64(math.Float32bits(a.Scale)), uint64(math.Float32bits(a.Dropout)), a.Key,
	)
}

// The places of some of those words.
const KeysWord, DropoutWord, KeyWord = 1, 14, 15

// SetWords is the inverse of AppendWords. It has no result, since to copy one would take far longer.
func (a *Attention) SetWords(words []uint64) {
	w := (*[AttentionDims]uint64)(words)
	a.Queries, a.Keys, a.Heads, a.KeyHeads, a.KeySize, a.ValueSize = int(w[0]), int(w[1]), int(w[2]), int(w[3]), int(w[4]), int(w[5])
	a.QueryPitch, a.KeyPitch, a.ValuePitch, a.Before, a.After = int(w[6]), int(w[7]), int(w[8]), int(w[9]), int(w[10])
	a.BiasByQuery, a.BiasByHead, a.Key = int(w[11]), int(w[12]), w[15]
	a.Scale, a.Dropout = math.Float32frombits(uint32(w[13])), math.Float32frombits(uint32(w[14]))
}

// Attention returns the extents of a row of a step.
func (p *Plan) Attention(s *Step, row int) (a Attention) {
	var words [AttentionDims]uint64
	for i, dim := 0, p.Dim(s); i < len(dim); i++ {
		words[i] = p.Word(dim[i], row)
	}
	a.SetWords(words[:])
	return a
}

// LogSums returns the floats of Attend's second output.
func (a *Attention) LogSums() int { return 2 * a.Queries * a.Heads }

// Floats returns how far each input and each output of a row of the given kind extends.
func (a *Attention) Floats(k Kind) (in, out []int) {
	queryColumn, keyColumn, valueColumn := a.Heads*a.KeySize, a.KeyHeads*a.KeySize, a.KeyHeads*a.ValueSize
	result, logSums := a.Heads*a.ValueSize*a.Queries, a.LogSums()
	in = []int{
		InQueries: (a.Queries-1)*a.QueryPitch + queryColumn,
		InKeys:    (a.Keys-1)*a.KeyPitch + keyColumn,
		InValues:  (a.Keys-1)*a.ValuePitch + valueColumn,
		InBias:    a.Keys + (a.Queries-1)*a.BiasByQuery + (a.Heads-1)*a.BiasByHead,
	}
	if k == Attend {
		return in, []int{result, logSums}
	}
	return append(in, result, logSums, result),
		[]int{queryColumn * a.Queries, keyColumn * a.Keys, valueColumn * a.Keys, a.Keys * a.Queries * a.Heads}
}
