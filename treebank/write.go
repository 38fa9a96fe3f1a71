package treebank

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// WriteTo writes the sentence in CoNLL-U, and then a blank line. The sentences of a
// well-formed file give that file again, byte for byte, but for blanks at the ends of
// lines. An empty field is written as "_".
//
// It writes nothing of a sentence that [ReadCoNLLU] would refuse, such as one with a tab
// in a field or a head beyond its words. The error counts the sentence's own lines.
func (s Sentence) WriteTo(w io.Writer) (int64, error) {
	const name = "the sentence to write"
	if err := s.checkFields(); err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	var text strings.Builder
	for i, line := range s.lines() {
		if strings.ContainsAny(line, "\r\n") {
			return 0, fmt.Errorf("%s:%d: %.40q is not one line of text", name, i+1, line)
		}
		text.WriteString(line + "\n")
	}
	text.WriteByte('\n')
	if _, err := ReadCoNLLU(name, strings.NewReader(text.String())); err != nil {
		return 0, err
	}
	n, err := io.WriteString(w, text.String())
	return int64(n), err
}

// checkFields refuses what would be read back without an error, but as something else.
func (s Sentence) checkFields() error {
	for _, comment := range s.Comments {
		if !strings.HasPrefix(comment, "#") {
			return fmt.Errorf("the comment %.40q does not start with #", comment)
		}
	}
	for _, t := range s.tokens() {
		if strings.HasPrefix(t.ID, "#") {
			return fmt.Errorf("the ID %.20q starts as a comment does", t.ID)
		}
		if strings.Contains(t.Misc, "\t") {
			return fmt.Errorf("column 10 of token %.20s has a tab in it", t.ID)
		}
	}
	return nil
}

// lines returns the comments and the tokens, in order.
func (s Sentence) lines() (all []string) {
	comments := 0
	for i, t := range s.tokens() {
		for ; comments < len(s.Comments) && s.tokensAbove[comments] <= i; comments++ {
			all = append(all, s.Comments[comments])
		}
		all = append(all, t.text())
	}
	return append(all, s.Comments[comments:]...)
}

// tokens merges the words and the extra tokens.
func (s Sentence) tokens() (all []Token) {
	extra := s.Extra
	for i, word := range s.Words {
		for ; len(extra) > 0 && wordsAbove(extra[0].ID) <= i; extra = extra[1:] {
			all = append(all, extra[0])
		}
		all = append(all, word)
	}
	return append(all, extra...)
}

// wordsAbove returns how many words come before a multiword token or an empty node.
func wordsAbove(id string) int {
	if first, _, isRange := strings.Cut(id, "-"); isRange {
		return number(first) - 1
	}
	word, _, _ := strings.Cut(id, ".")
	return number(word)
}

func (t Token) text() string {
	head := headText(t.Head)
	if t.oddHead != "" && number(t.oddHead) == t.Head {
		head = t.oddHead
	}
	fields := []string{t.ID, t.Form, t.Lemma, t.UPOS, t.XPOS, t.Feats, head, t.Deprel, t.Deps, t.Misc}
	for i, field := range fields {
		fields[i] = cmp.Or(field, "_")
	}
	return strings.Join(fields, "\t")
}

func headText(head int) string {
	if head == NoHead {
		return "_"
	}
	return strconv.Itoa(head)
}
