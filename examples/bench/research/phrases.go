package research

import (
	"cmp"
	"slices"

	"github.com/shoal-ml/shoal/treebank"
)

const (
	maxPhraseWords = 4
	maxPhrases     = 20_000
)

// phrase is the forms of some consecutive words, padded with empty strings.
type phrase [maxPhraseWords]string

func phraseOf(words []treebank.Token) (p phrase) {
	for i, word := range words {
		p[i] = word.Form
	}
	return p
}

// commonPhrases numbers the most frequent phrases of two words or more. On a tie, the
// first to appear wins.
func commonPhrases(sentences []treebank.Sentence) map[phrase]int {
	var seen []phrase
	counts := map[phrase]int{}
	for _, s := range sentences {
		for e := range s.Words {
			for b := max(0, e+1-maxPhraseWords); b < e; b++ {
				p := phraseOf(s.Words[b : e+1])
				if counts[p]++; counts[p] == 1 {
					seen = append(seen, p)
				}
			}
		}
	}
	if len(seen) > maxPhrases {
		slices.SortStableFunc(seen, func(a, b phrase) int { return cmp.Compare(counts[b], counts[a]) })
		seen = seen[:maxPhrases]
	}
	ids := make(map[phrase]int, len(seen))
	for id, p := range seen {
		ids[p] = id
	}
	return ids
}
