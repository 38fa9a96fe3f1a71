package corpus

import (
	"hash/crc32"
	"testing"

	"github.com/shoal-ml/shoal/treebank"
)

func TestChecksumsAreThoseOfSavedRuns(t *testing.T) {
	var l Lexicon
	for _, s := range []string{"the", "The", "the"} {
		l.Words.Add(s)
		l.Labels.Add(s)
	}
	l.Freeze()
	s := treebank.NewSentence("The", "the", "new", "newer", "new")
	s.Words[0].UPOS, s.Words[0].Head = "The", 2
	tree := treebank.Tree{Label: "The", Children: []treebank.Tree{{Label: "the", Word: "The"}, {Label: "The", Word: "new"}}}
	for _, c := range []struct {
		example            any
		text, unknownLabel string
	}{
		{s, "[{1 1 2} {0 0 -1} {2 0 -1} {3 0 -1} {2 0 -1}]", ""},
		{tree, "[{1 0 3} {0 1 1} {1 2 1}]", ""},
		{Pair{[]string{"new", "The"}, []string{"the"}}, "{[2 1] [0]}", ""},
		{Pair{[]string{"the"}, []string{"X", "Y"}}, "{[0] [2 2]}", "X"},
	} {
		if sum, label := Checksum(&l, []any{c.example}); sum != crc32.ChecksumIEEE([]byte(c.text)) || label != c.unknownLabel {
			t.Errorf("%v: want the sum of %s and the label %q; got the label %q", c.example, c.text, c.unknownLabel, label)
		}
	}
	if l.Words.Len() != 2 || l.Words.Count(0) != 2 || l.Words.Count(1) != 1 {
		t.Errorf("the words have changed to %v", l.Words)
	}
}
