package synthetic

import (
	"math/rand/v2"
	"strings"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/treebank"
)

type sentiment int

const (
	negative sentiment = iota - 1
	neutral
	positive
)

var (
	sentimentNames = map[sentiment]string{negative: "negative", neutral: "neutral", positive: "positive"}
	opinions       = map[sentiment][]string{
		negative: strings.Fields("bad dull weak slow"),
		positive: strings.Fields("good witty warm fresh"),
	}
	negators = strings.Fields("not never hardly")
	fillers  = strings.Fields("very quite really")
)

// Trees returns n binary trees such as (not (dull (but (very warm)))), with a
// sentiment at every node. A negator flips the sentiment of its phrase, and of
// two phrases joined by "but" the second one counts.
func Trees(lexicon *corpus.Lexicon, n int, seed uint64) []treebank.Tree {
	g := generator{lexicon, rand.New(rand.NewPCG(seed, 0))}
	trees := make([]treebank.Tree, n)
	for i := range trees {
		trees[i] = g.phrase(sentiment(2*g.IntN(2)-1), 2+g.IntN(3))
	}
	return trees
}

// phrase returns a phrase with the given sentiment, made by that many rules in a row.
func (g generator) phrase(s sentiment, rules int) treebank.Tree {
	if rules == 0 {
		return g.leaf(s, g.oneOf(opinions[s]))
	}
	label := g.label(s)
	switch g.IntN(3) {
	case 0:
		return branch(label, g.leaf(neutral, g.oneOf(negators)), g.phrase(-s, rules-1))
	case 1:
		return branch(label, g.leaf(neutral, g.oneOf(fillers)), g.phrase(s, rules-1))
	default:
		first := g.phrase(-s, g.IntN(rules))
		return branch(label, first, branch(label, g.leaf(neutral, "but"), g.phrase(s, rules-1)))
	}
}

func (g generator) leaf(s sentiment, word string) treebank.Tree {
	return treebank.Tree{Label: g.label(s), Word: counted(&g.lexicon.Words, word)}
}

func (g generator) label(s sentiment) string { return counted(&g.lexicon.Labels, sentimentNames[s]) }

func branch(label string, children ...treebank.Tree) treebank.Tree {
	return treebank.Tree{Label: label, Children: children}
}
