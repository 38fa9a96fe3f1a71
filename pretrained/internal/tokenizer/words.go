package tokenizer

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// The expressions by which byte-level BPE finds words. They look ahead, which Go's
// regexp cannot, so each has a function that returns the length of its first match.
const (
	gpt2Regex = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`
	qwenRegex = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

func gpt2Word(b []byte) int {
	if n := contraction(b, bytes.Equal); n > 0 {
		return n
	}
	start := afterSpace(b)
	for _, class := range []func(rune) bool{isLetter, isNumber, isSymbol} {
		if end := run(b, start, class); end > start {
			return end
		}
	}
	return spaces(b, run(b, 0, unicode.IsSpace))
}

func qwenWord(b []byte, maxDigits int) int {
	if n := contraction(b, bytes.EqualFold); n > 0 {
		return n
	}
	r, n := utf8.DecodeRune(b)
	if isNumber(r) {
		return run(b, 0, func(r rune) bool { maxDigits--; return maxDigits >= 0 && isNumber(r) })
	}
	if !isNewline(r) {
		if end := run(b, n, isLetter); end > n || isLetter(r) {
			return end
		}
	}
	start := afterSpace(b)
	if end := run(b, start, isSymbol); end > start {
		return run(b, end, isNewline)
	}
	end := run(b, 0, unicode.IsSpace)
	if last := bytes.LastIndexAny(b[:end], "\r\n"); last >= 0 {
		return last + 1
	}
	return spaces(b, end)
}

// contraction returns the length of the 's or the like that b begins with, or 0.
func contraction(b []byte, equal func(a, b []byte) bool) int {
	if b[0] != '\'' {
		return 0
	}
	for n := 2; n <= min(3, len(b)); n++ {
		for _, ending := range contractions {
			if equal(b[1:n], ending) {
				return n
			}
		}
	}
	return 0
}

var contractions = bytes.Fields([]byte("s t re ve m ll d"))

func afterSpace(b []byte) int {
	if b[0] == ' ' {
		return 1
	}
	return 0
}

// spaces matches \s+(?!\S)|\s+ where the spaces end at end: the last goes to the next word.
func spaces(b []byte, end int) int {
	if _, n := utf8.DecodeLastRune(b[:end]); end < len(b) && n < end {
		return end - n
	}
	return end
}

func isSymbol(r rune) bool  { return !isLetter(r) && !isNumber(r) && !unicode.IsSpace(r) }
func isNewline(r rune) bool { return r == '\r' || r == '\n' }
