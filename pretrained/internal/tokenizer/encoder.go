package tokenizer

import "unicode/utf8"

// maxPooled is the most bytes of text, or tokens, whose buffers are kept for another call.
const maxPooled = 1 << 16

type token struct {
	id, word int32
	span
}

// encoder holds the state of one call, and buffers that later calls reuse.
type encoder struct {
	*Tokenizer
	tokens      []token
	prefixSpace bool // the text is a word, which is taken to follow a space

	input string
	first int   // index of the input's first token
	word  int32 // index of the current word

	raw        text
	normalized [2]text // normalizers write to each in turn
	spaced     text
	rewritten  []text // one for each pre-tokenizer
	edits      []edit
	key        []byte
	merger     merger
	lattice    []latticeNode
}

func (t *Tokenizer) newEncoder() *encoder {
	if e, ok := t.encoders.Get().(*encoder); ok {
		return e
	}
	return &encoder{Tokenizer: t, rewritten: make([]text, len(t.splitter))}
}

func (e *encoder) release() {
	if cap(e.raw.bytes) <= maxPooled && cap(e.tokens) <= maxPooled {
		e.tokens, e.input, e.prefixSpace = e.tokens[:0], "", false
		e.encoders.Put(e)
	}
}

// encode appends the tokens of the whole input.
func (e *encoder) encode(input string) {
	e.input, e.first, e.word = input, len(e.tokens), 0
	e.raw.set(input)
	e.added.raw.split(e, e.raw, func(t text) {
		e.added.normalized.split(e, e.normalize(t), func(t text) {
			if e.prefixSpace {
				t = prefixed(&e.spaced, t, ' ')
			}
			e.preTokenize(0, t)
		})
	})
}

// normalize returns a text that is good until the next call.
func (e *encoder) normalize(t text) text {
	for i, step := range e.normalizer {
		if t.len() == 0 {
			break
		}
		out := &e.normalized[i%2]
		out.reset(t.len())
		step(e, out, t)
		t = *out
	}
	return t
}

// preTokenize passes t through the pre-tokenizers from the given one on, and then the model.
func (e *encoder) preTokenize(step int, t text) {
	switch {
	case t.len() == 0:
	case step < len(e.splitter):
		e.splitter[step](stage{e, step}, t)
	default:
		e.model.tokenize(e, t)
		e.word++
	}
}

// emit appends a token for bytes i to j of a word.
func (e *encoder) emit(id int32, word text, i, j int) {
	from := word.span(i, j)
	if e.post.trimSpaces {
		from = e.trim(from, word.bytes[i:j])
	}
	e.tokens = append(e.tokens, token{id, e.word, from})
}

// prefixed returns t if it begins with r, and otherwise a copy in buf that does.
func prefixed(buf *text, t text, r rune) text {
	if first, _ := utf8.DecodeRune(t.bytes); first == r {
		return t
	}
	buf.reset(t.len() + utf8.UTFMax)
	buf.addRune(r, t.spans[0])
	buf.add(t)
	return *buf
}
