// Package treebanktest makes random sentences and trees, for tests that run whole
// models. They have the shapes of real ones, but nothing to learn.
package treebanktest

import (
	"math/rand/v2"
	"strings"

	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// Corpus is some examples, and their frozen vocabularies.
type Corpus[E any] struct {
	Examples      []E
	Words, Labels *nn.Vocab
}

// Sentences returns n tagged and parsed sentences of 5 to 14 words, the same each time.
func Sentences(n int) Corpus[treebank.Sentence] { return generate(n, generator.sentence) }

// Trees returns n binary trees of 3 to 12 words, the same each time.
func Trees(n int) Corpus[treebank.Tree] {
	return generate(n, func(g generator) treebank.Tree { return g.tree(3 + g.IntN(10)) })
}

type generator struct {
	*rand.Rand
	words, labels *nn.Vocab
}

func generate[E any](n int, example func(generator) E) Corpus[E] {
	c := Corpus[E]{Words: new(nn.Vocab), Labels: new(nn.Vocab)}
	g := generator{rand.New(rand.NewPCG(1, 0)), c.Words, c.Labels}
	for range n {
		c.Examples = append(c.Examples, example(g))
	}
	c.Words.Freeze()
	c.Labels.Freeze()
	return c
}

var frequentWords = strings.Fields("the a on light calm round")

// word returns a frequent word, or else a rare one of 1 to 7 letters.
func (g generator) word() (word string) {
	if g.IntN(3) > 0 {
		word = frequentWords[g.IntN(len(frequentWords))]
	} else {
		for range 1 + g.IntN(7) {
			word += string(rune('a' + g.IntN(26)))
		}
	}
	g.words.Add(word)
	return word
}

func (g generator) label() string {
	label := string(rune('A' + g.IntN(5)))
	g.labels.Add(label)
	return label
}

func (g generator) sentence() treebank.Sentence {
	s := treebank.NewSentence(make([]string, 5+g.IntN(10))...)
	for i := range s.Words {
		s.Words[i].Form, s.Words[i].UPOS = g.word(), g.label()
	}
	g.attach(s.Words, 0, 0)
	return s
}

// attach makes some words, which follow a number of others, a subtree of a head.
func (g generator) attach(words []treebank.Token, before, head int) {
	if len(words) == 0 {
		return
	}
	top := g.IntN(len(words))
	words[top].Head = head
	id := before + top + 1
	g.attach(words[:top], before, id)
	g.attach(words[top+1:], id, id)
}

func (g generator) tree(words int) treebank.Tree {
	if words == 1 {
		return treebank.Tree{Label: g.label(), Word: g.word()}
	}
	left := 1 + g.IntN(words-1)
	return treebank.Tree{Label: g.label(), Children: []treebank.Tree{g.tree(left), g.tree(words - left)}}
}
