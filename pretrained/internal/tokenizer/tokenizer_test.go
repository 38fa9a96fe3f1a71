package tokenizer

import (
	"slices"
	"strings"
	"testing"
)

func spelled(tok *Tokenizer, e Encoding) string {
	var tokens []string
	for _, id := range e.IDs {
		tokens = append(tokens, tok.Token(id))
	}
	return strings.Join(tokens, " ")
}

func TestEveryWordGetsAToken(t *testing.T) {
	words := []string{"cat", "", "\x01", "unwashed"}
	for name, want := range map[string]struct {
		tokens string
		words  []int
	}{
		"bert":        {"[CLS] cat [UNK] [UNK] un ##washed [SEP]", []int{-1, 0, 1, 2, 3, 3, -1}},
		"roberta":     {"<s> Ġcat <unk> Ġ ā", []int{-1, 0, 1, 2, 2, 3}},
		"qwen":        {"Ġcat <unk> Ġ ā", []int{0, 1, 2, 2, 3}},
		"xlm_roberta": {"<s> ▁cat <unk> <unk> ▁", []int{-1, 0, 1, 2, 3}},
	} {
		tok := loadTiny(t, name)
		e := tok.EncodeWords(words, 0)
		if got := spelled(tok, e); !strings.HasPrefix(got, want.tokens) || !slices.Equal(e.Words[:len(want.words)], want.words) || e.Truncated {
			t.Errorf("%s: got %s in words %v, want them to begin as %v", name, got, e.Words, want)
		}
	}
}

func TestWordsHaveTheirOwnSpansAndAreCut(t *testing.T) {
	tok := loadTiny(t, "roberta")
	e := tok.EncodeWords([]string{"the", "cat", "sat"}, 4)
	if want := []Span{{}, {0, 3}, {0, 3}, {}}; spelled(tok, e) != "<s> Ġthe Ġcat </s>" || !slices.Equal(e.Spans, want) || !e.Truncated {
		t.Errorf("got %s, %+v", spelled(tok, e), e)
	}
	if tok.EncodeWords([]string{"the", "cat"}, 4).Truncated {
		t.Error("words that just fit are reported as cut")
	}
	if got := spelled(tok, tok.Encode("the", 0)); got != "<s> the </s>" {
		t.Errorf("the prefix space stayed for the next call: %s", got)
	}
}

func TestInvalidUTF8KeepsItsBytes(t *testing.T) {
	tok := loadTiny(t, "bert")
	e := tok.Encode("\xff the\xc3 cat", 0)
	if want := []Span{{}, {2, 5}, {7, 10}, {}}; spelled(tok, e) != "[CLS] the cat [SEP]" || !slices.Equal(e.Spans, want) {
		t.Errorf("got %s at %v", spelled(tok, e), e.Spans)
	}
}

func TestLimitBelowTheSpecialTokens(t *testing.T) {
	tok := loadTiny(t, "bert")
	if e := tok.EncodePair("a", "b", 2); len(e.IDs) != 2 || !e.Truncated {
		t.Errorf("got %+v", e)
	}
}

func TestLimitStopsEarly(t *testing.T) {
	const size = 10 << 20
	for _, unit := range []string{"the cat ", "東", "a", " ", "\xff", "\x00", "\u0301"} {
		input := strings.Repeat(unit, size/len(unit))
		for _, name := range []string{"bert", "roberta", "qwen", "xlm_roberta"} {
			e := loadTiny(t, name).newEncoder()
			if cut := e.encodeAtLeast(input, 512); !cut || len(e.input) > size/20 {
				t.Errorf("%s read %d bytes of %q...", name, len(e.input), unit)
			}
		}
	}
}

func TestLongWordIsMergedAcrossWindows(t *testing.T) {
	tok := loadTiny(t, "roberta")
	const n = mergeWindow // with five letters to the unit, windows end at all places in it
	want := "<s> " + strings.Repeat("x aaaa ", n) + "</s>"
	if spelled(tok, tok.Encode(strings.Repeat("xaaaa", n), 0)) != want {
		t.Error("a token was split at the end of a window")
	}
}

func TestLongRunOfMarksGainsNoJoiner(t *testing.T) {
	e := loadTiny(t, "qwen").newEncoder()
	e.raw.set("e" + strings.Repeat("\u0301", 100))
	if got := string(e.normalize(e.raw).bytes); got != "é"+strings.Repeat("\u0301", 99) {
		t.Errorf("got %+q", got)
	}
}

func FuzzEncode(f *testing.F) {
	var tokenizers []*Tokenizer
	for _, name := range tinyFolders {
		tokenizers = append(tokenizers, loadTiny(f, name))
	}
	f.Add("The cat's  [MASK] <mask>\r\n", "e\u0301\xff東", uint8(9), uint8(0))
	f.Add("\x01½ a Dog <r> 12", "", uint8(6), uint8(200))
	f.Fuzz(func(t *testing.T, first, second string, limit, repeat uint8) {
		first = strings.Repeat(first, 1+4*int(repeat)/(len(first)+1)) // long enough to be read in part
		for _, tok := range tokenizers {
			checkInvariants(t, tok, first, second, int(limit))
			// The texts' tokens under a limit begin as those without one.
			all, some := tok.Encode(first, 0), tok.Encode(first, int(limit))
			if some.Truncated != (limit > 0 && len(all.IDs) > int(limit)) {
				t.Errorf("Truncated is %v for %d tokens", some.Truncated, len(all.IDs))
			}
			for i, word := range some.Words {
				if word >= 0 && (some.IDs[i] != all.IDs[i] || some.Spans[i] != all.Spans[i] || word != all.Words[i]) {
					t.Fatalf("the limit changed token %d:\n%v\n%v", i, some, all)
				}
			}
		}
	})
}

func checkInvariants(t *testing.T, tok *Tokenizer, first, second string, limit int) {
	for _, e := range []Encoding{
		tok.Encode(first, limit), tok.EncodePair(first, second, limit), tok.EncodeWords([]string{second, first}, limit),
	} {
		n := len(e.IDs)
		if limit > 0 && n > limit || len(e.Types) != n || len(e.Spans) != n || len(e.Words) != n {
			t.Fatalf("wrong lengths under limit %d: %+v", limit, e)
		}
		for i, s := range e.Spans {
			if e.IDs[i] < 0 || e.IDs[i] >= tok.Len() || s.Start < 0 || s.Start > s.End || s.End > max(len(first), len(second)) {
				t.Fatalf("token %d is out of range: %+v", i, e)
			}
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	const sentence = "The cats sat on the unwashed mat, and then two of them washed it at the café."
	for _, name := range []string{"bert", "roberta", "qwen", "xlm_roberta"} {
		b.Run(name, func(b *testing.B) {
			tok := loadTiny(b, name)
			b.SetBytes(int64(len(sentence)))
			for b.Loop() {
				tok.Encode(sentence, 0)
			}
		})
	}
}
