package train

import (
	"math/rand/v2"
	"slices"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/treebank"
)

// unknownWord is in no vocabulary, since no file has an empty word.
const unknownWord = ""

// HideSingletons returns a Task.Perturb that replaces a word that was seen once by
// an unknown one half of the time. Otherwise the embedding of unknown words would
// never be trained.
func HideSingletons(l *corpus.Lexicon) func(treebank.Sentence, *rand.Rand) treebank.Sentence {
	return func(s treebank.Sentence, random *rand.Rand) treebank.Sentence {
		s.Words = slices.Clone(s.Words)
		for i, word := range s.Words {
			if hides(l, l.Words.ID(word.Form), random) {
				s.Words[i].Form = unknownWord
			}
		}
		return s
	}
}

// HideSingletonLeaves is HideSingletons for trees.
func HideSingletonLeaves(l *corpus.Lexicon) func(treebank.Tree, *rand.Rand) treebank.Tree {
	return func(t treebank.Tree, random *rand.Rand) treebank.Tree { return hideLeaves(l, t, random) }
}

func hideLeaves(l *corpus.Lexicon, t treebank.Tree, random *rand.Rand) treebank.Tree {
	id := 0 // an inner node draws as the first word does: the losses of a saved run depend on it
	if len(t.Children) == 0 {
		id = l.Words.ID(t.Word)
	}
	if hides(l, id, random) {
		t.Word = unknownWord
	}
	t.Children = slices.Clone(t.Children)
	for i, child := range t.Children {
		t.Children[i] = hideLeaves(l, child, random)
	}
	return t
}

func hides(l *corpus.Lexicon, word int, random *rand.Rand) bool {
	return l.Words.Count(word) == 1 && random.IntN(2) == 0
}
