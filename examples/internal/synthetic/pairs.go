package synthetic

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
)

var digitNames = strings.Fields("zero one two three four five six seven eight nine")

// Pairs returns n pairs such as "4 0 7" and "seven zero four": the names of one to
// eight digits, backwards.
func Pairs(lexicon *corpus.Lexicon, n int, seed uint64) []corpus.Pair {
	random, pairs := rand.New(rand.NewPCG(seed, 0)), make([]corpus.Pair, n)
	for i := range pairs {
		p := &pairs[i]
		for range 1 + random.IntN(8) {
			digit := random.IntN(len(digitNames))
			p.Source = append(p.Source, counted(&lexicon.Words, strconv.Itoa(digit)))
			p.Target = append(p.Target, counted(&lexicon.Labels, digitNames[digit]))
		}
		slices.Reverse(p.Target)
	}
	return pairs
}
