package synthetic

import (
	"math/rand/v2"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/treebank"
)

// Reviews returns n flat trees such as (very warm but not really good), with a
// sentiment at the root. The clause after "but" counts, so the order of the words
// matters. Unlike those of Trees, they can be understood without their brackets.
func Reviews(lexicon *corpus.Lexicon, n int, seed uint64) []treebank.Tree {
	g := generator{lexicon, rand.New(rand.NewPCG(seed, 0))}
	reviews := make([]treebank.Tree, n)
	for i := range reviews {
		s := sentiment(2*g.IntN(2) - 1)
		var words []treebank.Tree
		if g.IntN(4) > 0 {
			words = append(g.clause(nil, -s), g.leaf(neutral, "but"))
		}
		reviews[i] = branch(g.label(s), g.clause(words, s)...)
	}
	return reviews
}

// clause appends the words of an opinion that has a sentiment, or denies its opposite.
func (g generator) clause(words []treebank.Tree, s sentiment) []treebank.Tree {
	if g.IntN(3) == 0 {
		words, s = append(words, g.leaf(neutral, g.oneOf(negators))), -s
	}
	for range g.IntN(3) {
		words = append(words, g.leaf(neutral, g.oneOf(fillers)))
	}
	return append(words, g.leaf(s, g.oneOf(opinions[s])))
}
