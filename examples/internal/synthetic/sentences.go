// Package synthetic generates small tasks that cannot be solved without context,
// so that the examples need no data files. Like the readers of package corpus, each
// generator counts its words and labels in a lexicon.
package synthetic

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

var (
	determiners  = strings.Fields("the a every some")
	prepositions = strings.Fields("in on near with")
	// Each of these serves as adjective, noun and verb alike.
	contentWords = strings.Fields("light calm round square brown cross still fast back well clear level present right")
)

// Sentences returns n tagged sentences such as "the calm light round a square",
// in which only its place, in the sentence or in its dependency tree, tells the tag
// of a content word. One content word in twenty is made up, so that there are rare
// and unknown words.
func Sentences(lexicon *corpus.Lexicon, n int, seed uint64) []treebank.Sentence {
	g := generator{lexicon, rand.New(rand.NewPCG(seed, 0))}
	sentences := make([]treebank.Sentence, n)
	for i := range sentences {
		s := g.nounPhrase(nil, 0)
		verb := len(s) + 1
		s[len(s)-1].Head = verb
		s = g.nounPhrase(append(s, g.token(g.contentWord(), "VERB")), verb)
		for range g.IntN(2) {
			preposition := len(s)
			s = g.nounPhrase(append(s, g.token(g.oneOf(prepositions), "ADP")), verb)
			s[preposition].Head = len(s)
		}
		for j := range s {
			s[j].ID = strconv.Itoa(j + 1)
		}
		sentences[i].Words = s
	}
	return sentences
}

type generator struct {
	lexicon *corpus.Lexicon
	*rand.Rand
}

func (g generator) oneOf(words []string) string { return words[g.IntN(len(words))] }

func counted(vocab *nn.Vocab, s string) string {
	vocab.Add(s)
	return s
}

func (g generator) token(word, tag string) treebank.Token {
	return treebank.Token{Form: counted(&g.lexicon.Words, word), UPOS: counted(&g.lexicon.Labels, tag)}
}

// nounPhrase appends a phrase that ends in its noun, which depends on a head.
func (g generator) nounPhrase(s []treebank.Token, head int) []treebank.Token {
	first := len(s)
	s = append(s, g.token(g.oneOf(determiners), "DET"))
	for range g.IntN(3) {
		s = append(s, g.token(g.contentWord(), "ADJ"))
	}
	s = append(s, g.token(g.contentWord(), "NOUN"))
	for i := first; i < len(s); i++ {
		s[i].Head = len(s)
	}
	s[len(s)-1].Head = head
	return s
}

func (g generator) contentWord() string {
	if g.IntN(20) > 0 {
		return g.oneOf(contentWords)
	}
	letters := make([]byte, 3+g.IntN(5))
	for i := range letters {
		letters[i] = 'a' + byte(g.IntN(26))
	}
	return string(letters)
}
