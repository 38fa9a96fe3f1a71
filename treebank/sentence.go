package treebank

import "strconv"

// Sentence is one sentence of a CoNLL-U file, with all that it takes to write it back.
type Sentence struct {
	// Comments are whole lines, each with its #.
	Comments []string
	// Words are the lines whose ID is a plain number: Words[i] has the ID i+1.
	Words []Token
	// Extra holds the multiword tokens, with IDs such as 1-2, and the empty nodes, with
	// IDs such as 3.1, in the file's order. Their IDs place them among the words.
	Extra []Token

	tokensAbove map[int]int // by its index, for a comment that was read below some token
}

// Token is a line of ten columns. As in the file, "_" stands for no value.
type Token struct {
	// ID, Form, Lemma, UPOS, XPOS and Feats are the first six columns.
	ID, Form, Lemma, UPOS, XPOS, Feats string
	// Head is the ID of the word that this one depends on, 0 for the root, or [NoHead].
	Head int
	// Deprel, Deps and Misc are the last three columns.
	Deprel, Deps, Misc string
	// Line is the number, from 1, of the line that was read. It is for error messages.
	Line int

	oddHead string // the column, if Head would be written otherwise, as 01 would
}

// NoHead is the Head of a token that is not attached.
const NoHead = -1

// NewSentence returns a sentence of some words, with no annotation.
func NewSentence(forms ...string) Sentence {
	words := make([]Token, len(forms))
	for i, form := range forms {
		words[i] = Token{
			ID: strconv.Itoa(i + 1), Form: form, Lemma: "_", UPOS: "_", XPOS: "_", Feats: "_",
			Head: NoHead, Deprel: "_", Deps: "_", Misc: "_",
		}
	}
	return Sentence{Words: words}
}

// Unrooted returns a word that has no head, or else one whose heads lead back to it. It is nil
// if every word's heads lead to the root.
func (s Sentence) Unrooted() *Token {
	for i, w := range s.Words {
		if w.Head < 0 || w.Head > len(s.Words) {
			return &s.Words[i]
		}
	}
	reachedFrom := make([]int, 1+len(s.Words)) // by ID: the first word whose heads led there
	for start := 1; start <= len(s.Words); start++ {
		id := start
		for ; id != 0 && reachedFrom[id] == 0; id = s.Words[id-1].Head {
			reachedFrom[id] = start
		}
		if reachedFrom[id] == start {
			return &s.Words[id-1]
		}
	}
	return nil
}
