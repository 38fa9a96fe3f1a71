package work

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

type (
	expr = graph.Expr
	// minibatch records a loss, on data that it draws.
	minibatch func(*graph.Graph, *rand.Rand) expr
)

// idiom is a model in the form that comes to mind first, or else in a form with the same loss
// that takes care to be cheap: its twin.
type idiom struct {
	name  string
	build func(p *graph.Params, ordinary bool) minibatch
}

const size, sentences, vocabulary = 128, 32, 5000

var idioms = []idiom{
	{"SampledSoftmax", sampledSoftmax},
	{"RowsOfAComputedMatrix", rowsOfAComputedMatrix},
	{"WeightNormInEachSentence", derivedWeight(1, false, func(w expr) expr { return w.WeightNorm(w.Graph().Constant(graph.Dims(1), 8)) })},
	{"ScaledWeightInTheCell", derivedWeight(1, true, func(w expr) expr { return w.Scale(0.5) })},
	{"SlicedWeightInTheCell", derivedWeight(2, true, func(w expr) expr { return w.Slice(0, size, 2*size) })},
	{"MatrixFromATable", matrixFromATable},
	{"AdvantageByScale", reinforce(func(x expr, k float32) expr { return x.Scale(k) })},
	{"AdvantageByConstant", reinforce(func(x expr, k float32) expr { return x.Mul(x.Graph().Constant(graph.Dims(1), k)) })},
	{"MeanOfChildren", meanOfChildren},

	{"TransposedWeightInTheCell", derivedWeight(1, true, func(w expr) expr { return w.Transpose() })},
	{"SymmetricWeightInTheCell", derivedWeight(1, true, func(w expr) expr { return w.Add(w.Transpose()).Scale(0.5) })},
	{"LowRankWeightInTheCell", derivedWeight(1, true, func(w expr) expr { return w.Add(w.Slice(1, 0, 8).MatMul(w.Slice(0, 0, 8))) })},
	{"SoftmaxOfAWeightInTheCell", derivedWeight(1, true, func(w expr) expr { return w.Softmax(0) })},
	{"JoinedWeightsInTheCell", derivedWeight(2, true, func(w expr) expr {
		return graph.Concat(1, w.Slice(0, 0, size).Slice(1, 0, size/2), w.Slice(0, size, 2*size).Slice(1, size/2, size))
	})},
	{"RowVectors", rowVectors},
	{"TiedOutputLayer", tiedOutputLayer},
	{"EmbeddingsFromAMatrix", embeddingsFromAMatrix},
	{"PositionsFromAMatrix", positionsFromAMatrix},
	{"MemoryJoinedAtEachStep", attending(func(states []expr, _ expr) (memory, keys expr) {
		return graph.Concat(1, states...), graph.Concat(1, states...).Transpose()
	})},
	{"MemoryTransposedAtEachStep", attending(func(_ []expr, memory expr) (_, keys expr) { return memory, memory.Transpose() })},
	{"KeysProjectedAtEachStep", keysProjectedAtEachStep},
	{"ElementsOfAScoreMatrix", elementsOfAScoreMatrix},
	{"GatherFromASharedMatrix", gatherFromASharedMatrix},
	{"LossAddedUpInALoop", lossAddedUpInALoop},
	{"HeadsByTranspose", headsByTranspose},
	{"PrefixesOfAMemory", partsOfAMemory(func(int) int { return 0 })},
	{"WindowsOfAMemory", partsOfAMemory(func(i int) int { return max(i-31, 0) })},
	{"AttendForEachQuery", attendForEachQuery},
	{"TriangleOfAMatrix", triangleOfAMatrix},
	{"PenaltyInEachSentence", penaltyInEachSentence},
}

// weight adds a parameter whose values depend only on its shape and its place.
func weight(p *graph.Params, dims ...int) *graph.Param {
	s := graph.Dims(dims...)
	return p.Add(fmt.Sprint("w", len(p.All())), s, graph.FromValues(values(len(p.All()), s.Size())))
}

func values(seed, n int) []float32 {
	data, r := make([]float32, n), rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range data {
		data[i] = (r.Float32() - 0.5) / 4
	}
	return data
}

func table(p *graph.Params, rows int, dims ...int) *graph.Param {
	s := graph.Dims(dims...)
	return p.AddTable(fmt.Sprint("t", len(p.All())), rows, s, graph.FromValues(values(len(p.All()), rows*s.Size())))
}

func draw(r *rand.Rand, count, below int) []int {
	ids := make([]int, count)
	for i := range ids {
		ids[i] = r.IntN(below)
	}
	return ids
}

// eachSentence sums a loss over a minibatch of sentences of 5 to 29 words.
func eachSentence(r *rand.Rand, loss func(words []int) expr) expr {
	losses := make([]expr, sentences)
	for i := range losses {
		losses[i] = loss(draw(r, 5+r.IntN(25), vocabulary))
	}
	return graph.Sum(losses...)
}

// encoder is the recurrent layer on which most of the idioms stand.
type encoder struct{ words, wx, wh *graph.Param }

func newEncoder(p *graph.Params) encoder {
	return encoder{table(p, vocabulary, size), weight(p, size, size), weight(p, size, size)}
}

func (e encoder) states(g *graph.Graph, words []int) []expr {
	return e.statesBy(g, words, func(h expr) expr { return g.Param(e.wh).MatMul(h) })
}

func (e encoder) statesBy(g *graph.Graph, words []int, recur func(h expr) expr) []expr {
	states, h := make([]expr, len(words)), g.Constant(graph.Dims(size), 0)
	for i, word := range words {
		h = g.Param(e.wx).MatMul(g.Lookup(e.words, word)).Add(recur(h)).Tanh()
		states[i] = h
	}
	return states
}

// eachState sums a loss over all words.
func (e encoder) eachState(g *graph.Graph, r *rand.Rand, loss func(h expr) expr) expr {
	return eachSentence(r, func(words []int) expr { return sumOver(e.states(g, words), loss) })
}

func sumOver(xs []expr, loss func(expr) expr) expr {
	losses := make([]expr, len(xs))
	for i, x := range xs {
		losses[i] = loss(x)
	}
	return graph.Sum(losses...)
}

func sampledSoftmax(p *graph.Params, ordinary bool) minibatch {
	const classes, samples = 50_000, 20
	e, byClass := newEncoder(p), values(9, classes*size)
	if !ordinary {
		w := p.AddTable("out", classes, graph.Dims(size), graph.FromValues(byClass))
		return func(g *graph.Graph, r *rand.Rand) expr {
			return e.eachState(g, r, func(h expr) expr {
				return g.LookupColumns(w, draw(r, samples, classes)...).Transpose().MatMul(h).NegLogSoftmax(0)
			})
		}
	}
	byColumn, _ := graph.FromRowMajor(graph.Dims(classes, size), byClass)
	w := p.Add("out", graph.Dims(classes, size), graph.FromValues(byColumn))
	return func(g *graph.Graph, r *rand.Rand) expr {
		return e.eachState(g, r, func(h expr) expr {
			return g.Param(w).Select(0, draw(r, samples, classes)...).MatMul(h).NegLogSoftmax(0)
		})
	}
}

func rowsOfAComputedMatrix(p *graph.Params, ordinary bool) minibatch {
	const rows = 512
	x, w, out := values(7, rows*size), weight(p, size, size), weight(p, 5, size)
	turned, _ := graph.ToRowMajor[float32](graph.Dims(rows, size), x)
	return func(g *graph.Graph, _ *rand.Rand) expr {
		var losses []expr
		for range 4 {
			var h expr
			axis := 0
			if ordinary {
				h = g.Input(graph.Dims(rows, size), x).MatMul(g.Param(w).Transpose()).Tanh()
			} else {
				h, axis = g.Param(w).MatMul(g.Input(graph.Dims(size, rows), turned)).Tanh(), 1
			}
			for i := range rows {
				losses = append(losses, g.Param(out).MatMul(h.Pick(axis, i)).NegLogSoftmax(i%5))
			}
		}
		return graph.Sum(losses...)
	}
}

// derivedWeight has a recurrent weight that is made from a parameter of some times its height:
// at each step or in each sentence, or else once.
func derivedWeight(height int, atEachStep bool, derive func(w expr) expr) func(*graph.Params, bool) minibatch {
	return func(p *graph.Params, ordinary bool) minibatch {
		e, w := newEncoder(p), weight(p, height*size, size)
		return func(g *graph.Graph, r *rand.Rand) expr {
			derived := derive(g.Param(w))
			return eachSentence(r, func(words []int) expr {
				if ordinary {
					derived = derive(g.Param(w))
				}
				return sumOver(e.statesBy(g, words, func(h expr) expr {
					if ordinary && atEachStep {
						derived = derive(g.Param(w))
					}
					return derived.MatMul(h)
				}), expr.SquaredNorm)
			})
		}
	}
}

func matrixFromATable(p *graph.Params, ordinary bool) minibatch {
	const labels = 40
	e, all := newEncoder(p), values(9, labels*size*size)
	var matrix func(g *graph.Graph, label int) expr
	if ordinary {
		t := p.AddTable("labels", labels, graph.Dims(size, size), graph.FromValues(all))
		matrix = func(g *graph.Graph, label int) expr { return g.Lookup(t, label) }
	} else {
		var ws []*graph.Param
		for label := range labels {
			ws = append(ws, p.Add(fmt.Sprint(label), graph.Dims(size, size), graph.FromValues(all[label*size*size:][:size*size])))
		}
		matrix = func(g *graph.Graph, label int) expr { return g.Param(ws[label]) }
	}
	return func(g *graph.Graph, r *rand.Rand) expr {
		return e.eachState(g, r, func(h expr) expr { return matrix(g, r.IntN(labels)).MatMul(h).SquaredNorm() })
	}
}

func reinforce(times func(x expr, k float32) expr) func(*graph.Params, bool) minibatch {
	return func(p *graph.Params, ordinary bool) minibatch {
		e, policy := newEncoder(p), weight(p, 8, size)
		return func(g *graph.Graph, r *rand.Rand) expr {
			return e.eachState(g, r, func(h expr) expr {
				surprise, advantage := g.Param(policy).MatMul(h).NegLogSoftmax(r.IntN(8)), r.Float32()
				if ordinary {
					return times(surprise, advantage)
				}
				return surprise.Mul(g.Input(graph.Dims(1), []float32{advantage}))
			})
		}
	}
}

func meanOfChildren(p *graph.Params, ordinary bool) minibatch {
	return treesOfManyKinds(p, func(w expr, children []expr) expr {
		if ordinary {
			return w.MatMul(graph.Mean(children...))
		}
		return w.MatMul(graph.Sum(children...)).Mul(w.Graph().Input(graph.Dims(1), []float32{1 / float32(len(children))}))
	})
}

// treesOfManyKinds has a matrix for each kind of node, which has one to four children.
func treesOfManyKinds(p *graph.Params, combine func(w expr, children []expr) expr) minibatch {
	words, kinds := table(p, vocabulary, size), make([]*graph.Param, 49)
	for i := range kinds {
		kinds[i] = weight(p, size, size)
	}
	var node func(g *graph.Graph, r *rand.Rand, depth int) expr
	node = func(g *graph.Graph, r *rand.Rand, depth int) expr {
		if r.IntN(depth+1) == 0 {
			return g.Lookup(words, r.IntN(vocabulary))
		}
		children := make([]expr, 1+r.IntN(4))
		for i := range children {
			children[i] = node(g, r, depth-1)
		}
		return combine(g.Param(kinds[r.IntN(len(kinds))]), children).Tanh()
	}
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func([]int) expr { return node(g, r, 5).SquaredNorm() })
	}
}

// rowVectors multiplies from the right, as PyTorch's users do.
func rowVectors(p *graph.Params, ordinary bool) minibatch {
	e := newEncoder(p)
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func(words []int) expr {
			if !ordinary {
				return sumOver(e.states(g, words), expr.SquaredNorm)
			}
			return sumOver(e.statesBy(g, words, func(h expr) expr {
				return h.Transpose().MatMul(g.Param(e.wh).Transpose()).Transpose()
			}), expr.SquaredNorm)
		})
	}
}

func tiedOutputLayer(p *graph.Params, ordinary bool) minibatch {
	e := newEncoder(p)
	byRow, _ := graph.FromRowMajor(graph.Dims(vocabulary, size), values(0, vocabulary*size))
	out := p.Add("out", graph.Dims(vocabulary, size), graph.FromValues(byRow))
	return func(g *graph.Graph, r *rand.Rand) expr {
		return e.eachState(g, r, func(h expr) expr {
			if ordinary {
				return g.Param(e.words).Transpose().MatMul(h).NegLogSoftmax(r.IntN(vocabulary))
			}
			return g.Param(out).MatMul(h).NegLogSoftmax(r.IntN(vocabulary))
		})
	}
}

// tagging returns the loss of some layers over the columns of a matrix.
func tagging(p *graph.Params) func(x expr) expr {
	w, out := weight(p, 4*size, size), weight(p, 5, 4*size)
	return func(x expr) expr {
		g := x.Graph()
		return g.Param(out).MatMul(g.Param(w).MatMul(x).Tanh()).SquaredNorm()
	}
}

func embeddingsFromAMatrix(p *graph.Params, ordinary bool) minibatch {
	loss := tagging(p)
	if ordinary {
		w := weight(p, size, vocabulary)
		return func(g *graph.Graph, r *rand.Rand) expr {
			return eachSentence(r, func(words []int) expr {
				xs := make([]expr, len(words))
				for i, word := range words {
					xs[i] = g.Param(w).Pick(1, word)
				}
				return loss(graph.Concat(1, xs...))
			})
		}
	}
	t := table(p, vocabulary, size)
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func(words []int) expr { return loss(g.LookupColumns(t, words...)) })
	}
}

func positionsFromAMatrix(p *graph.Params, ordinary bool) minibatch {
	const longest = 512
	loss, t := tagging(p), table(p, vocabulary, size)
	places := make([]int, longest)
	for i := range places {
		places[i] = i
	}
	positions := table(p, longest, size)
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func(words []int) expr {
			if ordinary {
				return loss(g.LookupColumns(t, words...).Add(g.Param(positions).Slice(1, 0, len(words))))
			}
			return loss(g.LookupColumns(t, words...).Add(g.LookupColumns(positions, places[:len(words)]...)))
		})
	}
}

// attend takes as many steps as there are states. Each attends to them.
func attend(states []expr, operands func() (memory, keys expr)) expr {
	h := states[len(states)-1]
	for range states {
		memory, keys := operands()
		h = memory.MatMul(keys.MatMul(h).Softmax(0))
	}
	return h.SquaredNorm()
}

func attending(again func(states []expr, memory expr) (_, keys expr)) func(*graph.Params, bool) minibatch {
	return func(p *graph.Params, ordinary bool) minibatch {
		e := newEncoder(p)
		return func(g *graph.Graph, r *rand.Rand) expr {
			return eachSentence(r, func(words []int) expr {
				states := e.states(g, words)
				memory := graph.Concat(1, states...)
				keys := memory.Transpose()
				return attend(states, func() (_, _ expr) {
					if ordinary {
						return again(states, memory)
					}
					return memory, keys
				})
			})
		}
	}
}

func keysProjectedAtEachStep(p *graph.Params, ordinary bool) minibatch {
	e, w := newEncoder(p), weight(p, size, size)
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func(words []int) expr {
			states := e.states(g, words)
			memory := graph.Concat(1, states...)
			keys := g.Param(w).MatMul(memory).Transpose()
			return attend(states, func() (_, _ expr) {
				if ordinary {
					return memory, g.Param(w).MatMul(memory).Transpose()
				}
				return memory, keys
			})
		})
	}
}

// elementsOfAScoreMatrix reads the score of each word's head, by its row and then its column.
func elementsOfAScoreMatrix(p *graph.Params, ordinary bool) minibatch {
	e := newEncoder(p)
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func(words []int) expr {
			h := graph.Concat(1, e.states(g, words)...)
			scores, heads := h.Transpose().MatMul(h), draw(r, len(words), len(words))
			if !ordinary {
				return scores.PickEach(0, heads...).Sum()
			}
			terms := make([]expr, len(words))
			for word, head := range heads {
				terms[word] = scores.Pick(0, head).Pick(0, word)
			}
			return graph.Sum(terms...)
		})
	}
}

// gatherFromASharedMatrix has indices that lie on the device.
func gatherFromASharedMatrix(p *graph.Params, ordinary bool) minibatch {
	const classes = 2000
	e, w := newEncoder(p), weight(p, size, classes)
	return func(g *graph.Graph, r *rand.Rand) expr {
		m := g.Param(w).Tanh()
		return e.eachState(g, r, func(h expr) expr {
			if ordinary {
				return m.Gather(1, g.Constant(graph.Dims(size), float32(r.IntN(classes)))).Dot(h)
			}
			return m.Pick(1, r.IntN(classes)).Dot(h)
		})
	}
}

func lossAddedUpInALoop(p *graph.Params, ordinary bool) minibatch {
	e := newEncoder(p)
	return func(g *graph.Graph, r *rand.Rand) expr {
		if !ordinary {
			return e.eachState(g, r, expr.SquaredNorm)
		}
		total := g.Constant(graph.Dims(1), 0)
		for range sentences {
			for _, h := range e.states(g, draw(r, 5+r.IntN(25), vocabulary)) {
				total = total.Add(h.SquaredNorm())
			}
		}
		return total
	}
}

// headsByTranspose writes attention out, as PyTorch's users do, where the twin slices each head.
func headsByTranspose(p *graph.Params, ordinary bool) minibatch {
	const heads, each = 4, size / 4
	loss, t, w := tagging(p), table(p, vocabulary, size), weight(p, 3*size, size)
	scale := float32(1 / math.Sqrt(each))
	return func(g *graph.Graph, r *rand.Rand) expr {
		return eachSentence(r, func(words []int) expr {
			n, all := len(words), g.Param(w).MatMul(g.LookupColumns(t, words...))
			part := func(i int) expr { return all.Slice(0, i*size, (i+1)*size) }
			if !ordinary {
				var results []expr
				for h := range heads {
					head := func(i int) expr { return part(i).Slice(0, h*each, (h+1)*each) }
					results = append(results, head(2).MatMul(head(1).Transpose().MatMul(head(0)).Scale(scale).Softmax(0)))
				}
				return loss(graph.Concat(0, results...))
			}
			split := func(i int) expr { return part(i).Reshape(graph.Dims(each, heads, n)).Transpose(0, 2, 1) }
			weights := split(1).Transpose(1, 0, 2).MatMul(split(0)).Scale(scale).Softmax(0)
			return loss(split(2).MatMul(weights).Transpose(0, 2, 1).Reshape(graph.Dims(size, n)))
		})
	}
}

func penaltyInEachSentence(p *graph.Params, ordinary bool) minibatch {
	e := newEncoder(p)
	return func(g *graph.Graph, r *rand.Rand) expr {
		penalty := func() expr { return g.Param(e.words).SquaredNorm().Add(g.Param(e.wh).SquaredNorm()).Scale(1e-3) }
		once := penalty()
		return eachSentence(r, func(words []int) expr {
			if ordinary {
				once = penalty()
			}
			return sumOver(e.states(g, words), expr.SquaredNorm).Add(once)
		})
	}
}

// partsOfAMemory attends, at each step, to the columns from some one up to its own. The twin masks the others.
func partsOfAMemory(first func(step int) int) func(*graph.Params, bool) minibatch {
	const n = 256
	return func(p *graph.Params, ordinary bool) minibatch {
		w := weight(p, size, n)
		return func(g *graph.Graph, _ *rand.Rand) expr {
			m := g.Param(w).Tanh()
			h := m.Pick(1, 0)
			for i := range n {
				if ordinary {
					seen := m.Slice(1, first(i), i+1)
					h = h.Add(seen.MatMul(seen.Transpose().MatMul(h).Softmax(0))).Tanh()
					continue
				}
				mask := slices.Repeat([]float32{float32(math.Inf(-1))}, n)
				clear(mask[first(i) : i+1])
				h = h.Add(m.MatMul(m.Transpose().MatMul(h).Add(g.Input(graph.Dims(n), mask)).Softmax(0))).Tanh()
			}
			return h.SquaredNorm()
		}
	}
}

// attendForEachQuery has independent queries, one or two at a time, whose twin is written out.
func attendForEachQuery(p *graph.Params, ordinary bool) minibatch {
	const n = 128
	w := weight(p, 3*size, n)
	return func(g *graph.Graph, _ *rand.Rand) expr {
		all, results := g.Param(w).Scale(8), make([]expr, n-1)
		keys, values := all.Slice(0, 0, size), all.Slice(0, size, 2*size)
		for i := range results {
			if query := all.Slice(0, 2*size, 3*size).Slice(1, i, i+1+i%2); ordinary {
				results[i] = graph.Attend(query, keys, values, graph.Attention{Scale: 1})
			} else {
				results[i] = values.MatMul(keys.Transpose().MatMul(query).Softmax(0))
			}
		}
		return sumOver(results, expr.SquaredNorm)
	}
}

func triangleOfAMatrix(p *graph.Params, ordinary bool) minibatch {
	const n = 256
	w := weight(p, n, n)
	return func(g *graph.Graph, _ *rand.Rand) expr {
		m, rows := g.Param(w).Tanh(), make([]expr, n)
		for i := range rows {
			if ordinary {
				rows[i] = m.Pick(0, i).Slice(0, i, n)
			} else {
				rows[i] = m.Select(0, i).Slice(1, i, n)
			}
		}
		return sumOver(rows, expr.SquaredNorm)
	}
}
