package pretrained

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/pretrained/internal/tokenizer"
)

func TestLabelsJoinWords(t *testing.T) {
	for tags, want := range map[string]string{
		"B-X I-X O I-X":   "[X:a b X:d]",
		"B-X B-X I-Y I-Y": "[X:a X:b Y:c d]",
		"B-X E-X I-X S-X": "[X:a b X:c X:d]",
		"U-X I-X L-X I-X": "[X:a X:b c X:d]",
		"X X O B-O-K":     "[X:a b O-K:d]",
		"O O O O":         "[]",
	} {
		// Each token has the blank before it, as those of SentencePiece do.
		tokens := Tokens{text: " a b c d", words: []int{0, 1, 2, 3}}
		labels, scores := strings.Fields(tags), make([]float32, 4*4)
		for i := range labels {
			tokens.spans, scores[4*i+i] = append(tokens.spans, tokenizer.Span{Start: 2 * i, End: 2*i + 2}), 1
		}
		var got []string
		for _, e := range entities(tokens, labels, scores) {
			got = append(got, e.Label+":"+e.Text)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", tags, got, want)
		}
	}
}
