// Package model is the greedy dependency parser on BiLSTM features of Kiperwasser and
// Goldberg (2016), written for one sentence. Its transitions and their oracle come last.
package model

import (
	"fmt"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// Parser reads its scores at every transition, so it batches only inside Graph.Each.
// It is safe for concurrent use.
type Parser struct {
	words           *nn.Vocab
	embeddings, pad *graph.Param
	lstm            *nn.Bidirectional
	hidden, out     *nn.Linear
	dropout         float32
}

// Config sizes a parser.
type Config struct {
	Hidden  int     // the size of embeddings and of each LSTM's state
	Layers  int     // of BiLSTMs
	Dropout float32 // on the LSTMs' inputs, states and outputs
}

// New adds a parser for some frozen words.
func New(params *graph.Params, words *nn.Vocab, c Config) *Parser {
	n := c.Hidden
	return &Parser{
		words:      words,
		embeddings: params.AddTable("words", words.Len()+1, graph.Dims(n), graph.Uniform(-0.1, 0.1)),
		pad:        params.Add("pad", graph.Dims(2*n), graph.Uniform(-0.1, 0.1)),
		lstm:       nn.NewBiLSTM(params.Sub("lstm"), n, n, nn.Layers(c.Layers), nn.Dropout(c.Dropout, c.Dropout)),
		hidden:     nn.NewLinear(params.Sub("hidden"), 4*2*n, 2*n),
		out:        nn.NewLinear(params.Sub("out"), 2*n, transitions),
		dropout:    c.Dropout,
	}
}

// Derivation is how a sentence was parsed.
type Derivation struct {
	Transitions []Transition // two for each word
	Score       float32      // the sum of theirs
	Heads       []int        // of each word: its place from 1, or 0 for the root
}

// Parse takes the best legal transition until the sentence is a tree.
func (m *Parser) Parse(g *graph.Graph, s treebank.Sentence) (Derivation, error) {
	return m.parse(g, s, func(*configuration, graph.Expr) {})
}

// Predict returns the heads that Parse finds.
func (m *Parser) Predict(g *graph.Graph, s treebank.Sentence) ([]int, error) {
	d, err := m.Parse(g, s)
	return d.Heads, err
}

// Loss follows the parser's own choices, wrong ones too. It sums the negative
// log-probability, at each, of the transitions that the oracle finds best from there.
func (m *Parser) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	if w := s.Unrooted(); w != nil {
		return g.Fail(fmt.Errorf("the heads of the word %q do not lead to the root", w.Form))
	}
	var losses []graph.Expr
	_, err := m.parse(g, s, func(c *configuration, scores graph.Expr) {
		legal, cheapest := c.cheapest(s)
		losses = append(losses, scores.Select(0, legal...).LogSumExp().Sub(scores.Select(0, cheapest...).LogSumExp()))
	})
	if err != nil {
		return g.Fail(err)
	}
	return graph.Sum(losses...)
}

// parse shows each configuration, with its scores, to a function.
func (m *Parser) parse(g *graph.Graph, s treebank.Sentence, observe func(*configuration, graph.Expr)) (Derivation, error) {
	v, c := m.encode(g, s), newConfiguration(len(s.Words))
	d := Derivation{Transitions: make([]Transition, 0, 2*len(s.Words)), Heads: c.heads}
	for !c.done() {
		features := graph.Concat(0, v[c.below(2)], v[c.below(1)], v[c.below(0)], v[c.front])
		scores := m.out.Apply(m.hidden.Apply(features).Tanh())
		values, err := scores.Values() // inside Each, the other sentences catch up here
		if err != nil {
			return Derivation{}, err
		}
		observe(c, scores)
		best := c.best(values)
		c.apply(best)
		d.Transitions, d.Score = append(d.Transitions, best), d.Score+values[best]
	}
	return d, nil
}

// encode returns a vector for each word, and one more for the root and for no word.
func (m *Parser) encode(g *graph.Graph, s treebank.Sentence) []graph.Expr {
	xs := make([]graph.Expr, len(s.Words))
	for i, word := range s.Words {
		xs[i] = g.Lookup(m.embeddings, m.words.ID(word.Form))
	}
	vectors := m.lstm.Append(make([]graph.Expr, 0, len(s.Words)+1), xs)
	for i, v := range vectors {
		vectors[i] = v.Dropout(m.dropout)
	}
	return append(vectors, g.Param(m.pad))
}

// Transition is a move of the arc-hybrid system (Kuhlmann et al., 2011).
type Transition int

// The transitions, in the order of their scores.
const (
	Shift    Transition = iota // push the front of the buffer
	LeftArc                    // pop a word, whose head is the front of the buffer
	RightArc                   // pop a word, whose head is the one below it

	transitions = 3
)

// configuration is the state of a parse. Words are numbered from 0, and the root
// stands after the last, at the end of the buffer.
type configuration struct {
	stack []int
	front int   // of the buffer
	heads []int // of the popped words, as in CoNLL-U: from 1, and 0 for the root
}

func newConfiguration(words int) *configuration {
	return &configuration{stack: make([]int, 0, words), heads: make([]int, words)}
}

func (c *configuration) root() int { return len(c.heads) }

func (c *configuration) done() bool { return c.front == c.root() && len(c.stack) == 0 }

// below returns the word at a depth of the stack, or the root if there is none.
func (c *configuration) below(depth int) int {
	if depth >= len(c.stack) {
		return c.root()
	}
	return c.stack[len(c.stack)-1-depth]
}

// allows reports whether a transition is legal. The root gets only the last word left.
func (c *configuration) allows(t Transition) bool {
	switch t {
	case Shift:
		return c.front < c.root()
	case LeftArc:
		return len(c.stack) == 1 || len(c.stack) > 1 && c.front < c.root()
	default:
		return len(c.stack) > 1
	}
}

// best returns the legal transition with the highest score, and the first of a tie.
func (c *configuration) best(scores []float32) Transition {
	best := Transition(-1)
	for t := range Transition(transitions) {
		if c.allows(t) && (best < 0 || scores[t] > scores[best]) {
			best = t
		}
	}
	return best
}

func (c *configuration) apply(t Transition) {
	if t == Shift {
		c.stack, c.front = append(c.stack, c.front), c.front+1
		return
	}
	if head := c.headBy(t); head != c.root() {
		c.heads[c.below(0)] = head + 1
	}
	c.stack = c.stack[:len(c.stack)-1]
}

// headBy returns the head that an arc gives to the top of the stack.
func (c *configuration) headBy(arc Transition) int {
	if arc == LeftArc {
		return c.front
	}
	return c.below(1)
}

// cost is the dynamic oracle of Goldberg and Nivre (2013): the number of a sentence's
// own arcs that a legal transition puts out of reach.
func (c *configuration) cost(t Transition, s treebank.Sentence) (lost int) {
	gold := func(word int) int {
		if s.Words[word].Head == 0 {
			return c.root()
		}
		return s.Words[word].Head - 1
	}
	top := c.below(0)
	if t == Shift {
		for _, word := range c.stack {
			if gold(word) == c.front || gold(c.front) == word && word != top {
				lost++
			}
		}
		if gold(c.front) == c.root() && len(c.stack) > 0 {
			lost++ // only the bottom of the stack can get the root
		}
		return lost
	}
	for word := c.front; word < c.root(); word++ {
		if gold(word) == top {
			lost++
		}
	}
	head := gold(top)
	inReach := head == c.below(1) || head >= c.front && head != c.root()
	if inReach && head != c.headBy(t) {
		lost++
	}
	return lost
}

// cheapest returns the legal transitions, and those of them that cost the least. If
// arcs cross, that may be more than nothing.
func (c *configuration) cheapest(s treebank.Sentence) (legal, cheapest []int) {
	least := 0
	for t := range Transition(transitions) {
		if !c.allows(t) {
			continue
		}
		legal = append(legal, int(t))
		switch cost := c.cost(t, s); {
		case len(cheapest) == 0 || cost < least:
			least, cheapest = cost, append(cheapest[:0], int(t))
		case cost == least:
			cheapest = append(cheapest, int(t))
		}
	}
	return legal, cheapest
}
