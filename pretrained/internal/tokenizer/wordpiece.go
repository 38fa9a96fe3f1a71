package tokenizer

import (
	"fmt"
	"unicode/utf8"
)

// wordPiece takes the longest token that fits, again and again (Wu et al., 2016).
type wordPiece struct {
	vocabulary
	prefix   string // of the tokens that continue a word
	maxChars int    // a longer word is unknown
	unknown  int32
}

func newWordPiece(spec *modelSpec, unknown int32) (model, error) {
	if unknown == none {
		return nil, fmt.Errorf("the vocabulary lacks the unknown token %q", or(spec.UnkToken, ""))
	}
	return &wordPiece{spec.Vocab, or(spec.Prefix, "##"), or(spec.MaxChars, 100), unknown}, nil
}

func (m *wordPiece) tokenize(e *encoder, word text) {
	first := len(e.tokens)
	if word.len() > m.maxChars && utf8.RuneCount(word.bytes) > m.maxChars || !m.split(e, word) {
		e.tokens = e.tokens[:first]
		e.emit(m.unknown, word, 0, word.len())
	}
}

// split reports whether the whole word is made of tokens.
func (m *wordPiece) split(e *encoder, word text) bool {
	for start, prefix := 0, ""; start < word.len(); prefix = m.prefix {
		end := min(word.len(), start+m.longest)
		e.key = append(append(e.key[:0], prefix...), word.bytes[start:end]...)
		for ; end > start; end-- {
			if end < word.len() && !utf8.RuneStart(word.bytes[end]) {
				continue
			}
			if id, ok := m.ids[string(e.key[:len(prefix)+end-start])]; ok {
				e.emit(id, word, start, end)
				break
			}
		}
		if end == start {
			return false
		}
		start = end
	}
	return true
}
