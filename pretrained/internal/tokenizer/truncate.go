package tokenizer

import "unicode/utf8"

const (
	// maxText is the most bytes that are read of a text, so that a span fits in 32 bits.
	maxText = 1 << 30
	// bytesPerToken is a generous guess at how much text a token takes.
	bytesPerToken = 8
	// No more is read for n tokens than spareBytes + n·maxBytesPerToken. Spaces, control characters
	// or one endless word would otherwise take time and memory without bound, and give no tokens.
	spareBytes       = 256 << 10
	maxBytesPerToken = 32
	// reach is how many tokens back the end of a word is taken to affect it. Only a
	// word with more tokens than this is ever split without having been read to its end.
	reach = 1 << 14
	// maxCompared is the number of tokens beyond which two texts are compared by their bytes.
	maxCompared = 1 << 14
)

// encodeAtLeast appends the tokens of the input: all, or at least the first n, after
// which some may be wrong, or those of as many bytes as n allows. It reports whether it
// left any of the input unread.
//
// It encodes ever longer beginnings of the input. They grow by a factor, so the time
// stays linear.
func (e *encoder) encodeAtLeast(input string, n int) (cut bool) {
	first, most := len(e.tokens), min(spareBytes+int64(n)*maxBytesPerToken, maxText)
	for size := min(int64(n)*bytesPerToken+int64(2*e.added.margin()), most); ; size = min(4*size, most) {
		if int64(len(input)) <= min(4*size, most) {
			e.encode(input)
			return false
		}
		end := int(size)
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(input[end]); back++ {
			end--
		}
		e.encode(input[:end])
		if size == most || e.settled(first+n-1) {
			return true
		}
		e.tokens = e.tokens[:first]
	}
}

// settled reports whether token i would be the same if the input went on. More text
// can change the last word, the split before it, and an added token that was cut in two.
func (e *encoder) settled(i int) bool {
	if i+reach < len(e.tokens) {
		return true
	}
	for j := i; j < len(e.tokens) && int(e.tokens[j].end) < len(e.input)-e.added.margin(); j++ {
		if e.tokens[j].word > e.tokens[i].word+2 {
			return true
		}
	}
	return false
}

// measurePair encodes two texts as far as longestFirst needs, and returns lengths that
// lead it to the same result as the true ones: it may have to know which is the longer.
func measurePair(a, b *encoder, first, second string, room int) (m, n int) {
	length := func(e *encoder, input string, enough int) int {
		e.tokens = e.tokens[:0]
		e.encodeAtLeast(input, enough)
		return min(len(e.tokens), enough)
	}
	for enough := room + 1; ; enough *= 4 {
		m, n = length(a, first, enough), length(b, second, enough)
		switch {
		case room%2 == 0 || min(m, n) < enough:
			return m, n
		case enough > maxCompared && len(first) > len(second):
			return m + 1, n
		case enough > maxCompared:
			return m, n
		}
	}
}

// longestFirst returns how many to keep of m and n tokens. Where both are cut, an odd
// place goes to the longer, or else to the second.
func longestFirst(m, n, room int) (int, int) {
	if m > n {
		n, m = longestFirst(n, m, room)
		return m, n
	}
	m = min(m, room/2)
	return m, min(n, room-m)
}
