package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// pattern returns the first match in b, or two zeros. No match is empty.
type pattern func(b []byte) (start, end int)

// matches steps through the matches of a pattern.
type matches struct {
	pattern    pattern
	text       []byte
	start, end int
}

func (m *matches) next() bool {
	if m.end == len(m.text) {
		return false
	}
	start, end := m.pattern(m.text[m.end:])
	m.start, m.end = m.end+start, m.end+end
	return start < end
}

// characters matches each character of a class.
func characters(class func(rune) bool) pattern {
	return func(b []byte) (int, int) {
		for i := 0; i < len(b); {
			r, n := utf8.DecodeRune(b[i:])
			if class(r) {
				return i, i + n
			}
			i += n
		}
		return 0, 0
	}
}

// words matches all of a text, given the length of its first word.
func words(first func([]byte) int) pattern {
	return func(b []byte) (int, int) { return 0, first(b) }
}

type patternSpec struct{ String, Regex string }

func (spec patternSpec) compile() (pattern, error) {
	switch spec.Regex {
	case "":
		return literal([]byte(spec.String))
	case gpt2Regex:
		return words(gpt2Word), nil
	case qwenRegex:
		return words(func(b []byte) int { return qwenWord(b, 1) }), nil
	case strings.Replace(qwenRegex, `|\p{N}|`, `|\p{N}{1,3}|`, 1): // GPT-4's and Llama 3's
		return words(func(b []byte) int { return qwenWord(b, 3) }), nil
	}
	expr, err := translateRegex(spec.Regex)
	var re *regexp.Regexp
	if err == nil {
		re, err = regexp.Compile(expr)
	}
	if err == nil && re.MatchString("") {
		err = errors.New("it matches the empty text")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", unsupported("pattern", spec.Regex, "those of GPT-2, Qwen and Llama 3, and what Go's regexp can match"), err)
	}
	return func(b []byte) (int, int) {
		if at := re.FindIndex(b); at != nil {
			return at[0], at[1]
		}
		return 0, 0
	}, nil
}

func literal(s []byte) (pattern, error) {
	if len(s) == 0 {
		return nil, errors.New("a pattern has neither a String nor a Regex")
	}
	return func(b []byte) (int, int) {
		if i := bytes.Index(b, s); i >= 0 {
			return i, i + len(s)
		}
		return 0, 0
	}, nil
}

// unicodeClasses spells out the escapes that mean only ASCII to Go.
var unicodeClasses = map[byte]string{'s': `\t-\r\x{85}\p{Z}`, 'd': `\p{Nd}`, 'w': `\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}`}

// translateRegex rewrites a regular expression from Oniguruma's dialect into Go's. It
// refuses what looks at the text before a match, which a pattern is not shown.
func translateRegex(expr string) (string, error) {
	out, inClass := []byte("(?m)"), false
	for i := 0; i < len(expr); i++ {
		c := expr[i]
		if c != '\\' || i+1 == len(expr) {
			if c == '^' && !inClass || c == '[' && inClass {
				return "", errors.New("it has an anchor or a nested class")
			}
			out, inClass = append(out, c), c == '[' || inClass && c != ']'
			continue
		}
		i++
		c = expr[i]
		class, negated := unicodeClasses[c], unicodeClasses[c-'A'+'a']
		switch {
		case c == 'A' || c == 'b' || c == 'B' || negated != "" && inClass:
			return "", fmt.Errorf(`it has \%c`, c)
		case class != "" && inClass:
			out = append(out, class...)
		case class != "":
			out = fmt.Appendf(out, "[%s]", class)
		case negated != "":
			out = fmt.Appendf(out, "[^%s]", negated)
		default:
			out = append(out, '\\', c)
		}
	}
	return string(out), nil
}
