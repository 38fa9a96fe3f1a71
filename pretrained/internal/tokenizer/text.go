package tokenizer

import (
	"slices"
	"unicode/utf8"
)

// span is a range of bytes of the input.
type span struct{ start, end int32 }

// text is valid UTF-8 that knows where in the input it came from.
type text struct {
	bytes []byte
	spans []span // for each byte, the whole character that it stems from
}

func (t text) len() int { return len(t.bytes) }

func (t text) slice(i, j int) text { return text{t.bytes[i:j], t.spans[i:j]} }

// span returns the origin of bytes i to j, of which there is at least one.
func (t text) span(i, j int) span { return span{t.spans[i].start, t.spans[j-1].end} }

// reset empties t, with room for n bytes.
func (t *text) reset(n int) {
	t.bytes, t.spans = slices.Grow(t.bytes[:0], n), slices.Grow(t.spans[:0], n)
}

// set makes t a copy of the input.
func (t *text) set(input string) {
	size := 0
	for _, r := range input {
		size += utf8.RuneLen(r) // a stray byte grows to three
	}
	t.reset(size)
	for i := 0; i < len(input); {
		r, n := utf8.DecodeRuneInString(input[i:])
		t.addRune(r, span{int32(i), int32(i + n)})
		i += n
	}
}

func (t *text) add(u text) {
	t.bytes, t.spans = append(t.bytes, u.bytes...), append(t.spans, u.spans...)
}

func (t *text) addRune(r rune, from span) {
	t.bytes = utf8.AppendRune(t.bytes, r)
	for len(t.spans) < len(t.bytes) {
		t.spans = append(t.spans, from)
	}
}

func (t *text) addString(s string, from span) {
	for _, r := range s {
		t.addRune(r, from)
	}
}

// edit is a character of a rewritten text, and how many of the old text it takes the
// place of. It stems from the first of those, or with none from the one before.
type edit struct {
	r        rune
	replaces int32
}

// addEdits adds the rewritten form of old.
func (t *text) addEdits(old text, edits []edit) {
	at := 0
	for _, e := range edits {
		from := at
		if e.replaces == 0 {
			from--
		}
		t.addRune(e.r, old.spans[max(0, min(from, old.len()-1))])
		for range e.replaces {
			_, n := utf8.DecodeRune(old.bytes[at:])
			at += n
		}
	}
}

// run returns the end of the characters from b[i] on that are in a class.
func run(b []byte, i int, class func(rune) bool) int {
	for i < len(b) {
		r, n := utf8.DecodeRune(b[i:])
		if !class(r) {
			break
		}
		i += n
	}
	return i
}
