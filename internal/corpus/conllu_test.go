package corpus

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/conformance/linestest"
)

// row returns a line of CoNLL-U.
func row(id, form, tag, head string) string {
	return strings.Join([]string{id, form, "_", tag, "_", "_", head, "_", "_", "_"}, "\t") + "\n"
}

var sampleCoNLLU = "# text = Zoë's #1 in New York\n" +
	row("1-2", "Zoë's", "_", "_") + row("1", "Zoë", "PROPN", "3") + row("2", "'s", "AUX", "3") +
	row("3", "#", "SYM", "0") + row("3.1", "ranked", "VERB", "_") + row("4", "New York", "PROPN", "3") +
	"\n" + row("1", "魚🐟", "NOUN", "_") + row("2", "_", "SYM", "_") + "\n"

func rewrite(text string, edit func(*Block)) (string, error) {
	var out strings.Builder
	err := ScanCoNLLU("f", strings.NewReader(text), func(b *Block) error {
		edit(b)
		_, err := b.WriteTo(&out)
		return err
	})
	return out.String(), err
}

func unchanged(*Block) {}

func TestSentences(t *testing.T) {
	for name, text := range linestest.Savings(sampleCoNLLU) {
		var l Lexicon
		sentences, err := l.sentenceParser(annotation{tags: true})("f", strings.NewReader(text))
		var got string
		for _, s := range sentences {
			for _, token := range s {
				got += l.Words.Text(token.Word) + "/" + l.Labels.Text(token.Tag) + fmt.Sprint("/", token.Head, ",")
			}
			got += ";"
		}
		if want := "Zoë/PROPN/3,'s/AUX/3,#/SYM/0,New York/PROPN/3,;魚🐟/NOUN/-1,_/SYM/-1,;"; err != nil || got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if got, err := rewrite(text, unchanged); err != nil || got != sampleCoNLLU {
			t.Errorf("%s: written back as %q, %v", name, got, err)
		}
	}
}

func TestRetagging(t *testing.T) {
	got, err := rewrite(sampleCoNLLU, func(b *Block) { b.Words[len(b.Words)-1].Tag = "X" })
	want := strings.NewReplacer("York\t_\tPROPN", "York\t_\tX", "_\t_\tSYM", "_\t_\tX").Replace(sampleCoNLLU)
	if err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReattaching(t *testing.T) {
	text := "# two\n" + row("1-2", "ab", "_", "_") + row("1", "a", "X", "_") + row("2", "b", "Y", "1") + row("3", "c", "Z", "01")
	got, err := rewrite(text, func(b *Block) { b.Words[0].Head, b.Words[1].Head = 2, NoHead })
	want := "# two\n" + row("1-2", "ab", "_", "_") + row("1", "a", "X", "2") + row("2", "b", "Y", "_") + row("3", "c", "Z", "01") + "\n"
	if err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLoneCommentsJoinTheNextSentence(t *testing.T) {
	if got, err := rewrite("# title\n\n"+sampleCoNLLU, unchanged); err != nil || got != "# title\n"+sampleCoNLLU {
		t.Errorf("got %q, %v", got, err)
	}
}

var (
	firstWord = row("1", "a", "X", "0")
	badCoNLLU = [][2]string{
		{"", "f:1: the file has no sentences"},
		{"# nothing\n\n", "f:2: the file has no sentences"},
		{firstWord + "\n# more\n", "f:3: the file ends with comments"},
		{strings.ReplaceAll(firstWord, "\t", " "), "f:1: want 10 columns separated by tabs, found 1"},
		{row("1", "a\tb", "X", "0"), "f:1: want 10 columns separated by tabs, found 11"},
		{row("1", "", "X", "0"), "f:1: column 2 is empty"},
		{firstWord + firstWord, "f:2: a new sentence starts without a blank line"},
		{firstWord + row("3", "b", "X", "1"), `f:2: the ID is "3", want 2`},
		{row("+1", "a", "X", "0"), `f:1: the ID is "+1"`},
		{row("2-3", "a", "_", "_"), "f:1: the range"},
		{row("1-1", "a", "_", "_"), "f:1: the range"},
		{row("1-2", "a", "_", "_") + firstWord, "f:1: the line needs a word 2"},
		{firstWord + row("2.1", "a", "_", "_"), "f:2: the empty node"},
		{row("0.1", "a", "_", "_") + "\n" + firstWord, "f:1: the line needs a word 1"},
		{firstWord + row("2", "b", "X", "3") + "\n", "f:2: the line needs a word 3"},
		{row("1", "a", "X", "root"), "f:1: the head is"},
		{row("1", "a", "X ", "0"), "f:1: the tag"},
		{firstWord + row("2", "b", "_", "1"), `f:2: the word "b" has no tag`},
		{firstWord + "\xff\n", "f:2: invalid UTF-8"},
	}
)

func TestBadSentences(t *testing.T) {
	for _, c := range badCoNLLU {
		_, err := new(Lexicon).sentenceParser(annotation{tags: true})("f", strings.NewReader(c[0]))
		linestest.WantError(t, err, c[1])
	}
}

func TestHeadsMustReachTheRoot(t *testing.T) {
	parse := func(heads string) error {
		var text string
		for i, head := range strings.Fields(heads) {
			text += row(strconv.Itoa(i+1), "a", "_", head)
		}
		_, err := new(Lexicon).sentenceParser(annotation{heads: true})("f", strings.NewReader(text))
		return err
	}
	for _, heads := range []string{"0", "2 3 0", "0 1 1 3", "3 4 4 0", "0 0"} {
		if err := parse(heads); err != nil {
			t.Errorf("%s: %v", heads, err)
		}
	}
	linestest.WantError(t, parse("0 _"), `f:2: the word "a" has no head`)
	linestest.WantError(t, parse("0 2"), `f:2: the word "a" depends on itself`)
	linestest.WantError(t, parse("3 0 4 5 3"), `f:3: the word "a" depends on itself`)
}

// What is accepted must read back the same once written.
func FuzzCoNLLU(f *testing.F) {
	for _, text := range linestest.Savings(sampleCoNLLU) {
		f.Add(text)
	}
	for _, c := range badCoNLLU {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := rewrite(text, unchanged)
		if err != nil {
			linestest.WantLocated(t, err)
		} else if twice, err := rewrite(once, unchanged); err != nil || twice != once {
			t.Errorf("%q reads back as %q, %v", once, twice, err)
		}
	})
}
