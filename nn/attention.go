package nn

import (
	"cmp"
	"fmt"

	"github.com/shoal-ml/shoal/graph"
)

// Attention is multi-head scaled dot-product attention (Vaswani et al., 2017). It
// takes a sequence as a matrix with a column for each position. Sequences of
// different lengths batch together, so they need no padding.
type Attention struct {
	query, value, out *Linear
	key               *graph.Param // with no rotary positions, a bias would cancel in the softmax
	size, memorySize  int
	settings          graph.Attention
	rotaryBase        float32 // 0 for none
	err               error   // why it has no parameters
}

// NewAttention returns attention for vectors of a size, which the heads divide among
// them. It has a [Linear] under each of "query", "value" and "out", and a matrix
// "key/w". Each head has its own block of d = size/heads rows of Q, K and V:
//
//	Q, K, V = query(x), key·memory, value(memory)
//	head = V·softmax(Kᵀ·Q / √d)
//	y = out(all heads, stacked)
//
// It takes [Causal], [Window], [KeyHeads], [Rotary], [AttentionDropout], [MemorySize] and [NoBias].
func NewAttention(params *graph.Params, size, heads int, options ...Option) *Attention {
	c := newConfig(options, "Causal", "Window", "KeyHeads", "Rotary", "AttentionDropout", "MemorySize", "NoBias")
	c.within("the size", size, 1, maxHidden)
	c.size("the number of heads", heads)
	keyHeads, d := max(cmp.Or(c.keyHeads, heads), 1), size/max(heads, 1)
	c.Require(d*heads == size, "%d heads cannot share a size of %d equally", heads, size)
	c.Require(heads%keyHeads == 0, "%d heads cannot share %d key heads equally", heads, keyHeads)
	c.Require(c.rotaryBase == 0 || d%2 == 0, "Rotary needs heads of an even size, and not %d", d)
	if err := c.check(params); err != nil {
		return &Attention{err: err}
	}
	memorySize := cmp.Or(c.memorySize, size)
	return &Attention{
		query: c.newLinear(params.Sub("query"), size, size),
		key:   addMatrix(params.Sub("key"), "w", d*keyHeads, memorySize),
		value: c.newLinear(params.Sub("value"), memorySize, d*keyHeads),
		out:   c.newLinear(params.Sub("out"), size, size),
		size:  size, memorySize: memorySize, rotaryBase: c.rotaryBase,
		settings: graph.Attention{Heads: heads, KeyHeads: keyHeads, Causal: c.causal, Window: c.window, Dropout: c.attentionDropout},
	}
}

// Apply lets each column of x attend to the columns of memory, and returns a matrix
// of x's shape. For self-attention, pass x twice. A vector is a sequence of one
// position. If either has a minibatch, both must have the same.
func (a *Attention) Apply(x, memory graph.Expr) graph.Expr {
	return a.ApplyBiased(x, memory, graph.Expr{})
}

// ApplyBiased is Apply with a bias for the scores, which is broadcast to the memory's positions
// by those of x by the heads. −∞ hides a position.
func (a *Attention) ApplyBiased(x, memory, bias graph.Expr) graph.Expr {
	g, settings := x.Graph(), a.settings
	rows, length := matrixExtents(x)
	memoryRows, memoryLength := matrixExtents(memory)
	if rows == 0 || rows != a.size || memoryRows != a.memorySize || length > memoryLength {
		own, seen := x.Shape(), memory.Shape()
		if own.Rank() == 0 || seen.Rank() == 0 {
			return x.Add(memory) // any operation reports an invalid operand
		}
		if err := a.check(own, seen); err != nil {
			return g.Fail(err)
		}
		length, memoryLength = own.Dim(1), seen.Dim(1)
	}
	queries, keys := a.query.Apply(x), g.Param(a.key).MatMul(memory)
	if a.rotaryBase != 0 {
		queries = queries.Rotary(settings.Heads, memoryLength-length, a.rotaryBase)
		keys = keys.Rotary(settings.KeyHeads, 0, a.rotaryBase)
	}
	settings.Bias = bias
	return a.out.Apply(graph.Attend(queries, keys, a.value.Apply(memory), settings))
}

func (a *Attention) check(x, memory graph.Shape) error {
	switch {
	case a.size == 0:
		return cmp.Or(a.err, errUnmade)
	case x.Rank() > 2 || x.Dim(0) != a.size:
		return fmt.Errorf("%w: the input has shape %v, and must be a matrix of %d rows", graph.ErrShape, x, a.size)
	case memory.Rank() > 2 || memory.Dim(0) != a.memorySize:
		return fmt.Errorf("%w: the memory has shape %v, and must be a matrix of %d rows", graph.ErrShape, memory, a.memorySize)
	case x.Batch() != memory.Batch():
		return fmt.Errorf("%w: the minibatches of the input %v and the memory %v differ", graph.ErrShape, x, memory)
	case (a.settings.Causal || a.settings.Window > 0 || a.rotaryBase != 0) && x.Dim(1) > memory.Dim(1):
		return fmt.Errorf("%w: the input %v is longer than the memory %v, so it has no positions in it", graph.ErrShape, x, memory)
	}
	return nil
}
