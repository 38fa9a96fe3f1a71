package synthetic

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
)

// tally counts the labels seen with each feature.
type tally map[any]map[string]int

func (t tally) add(feature any, label string) {
	if t[feature] == nil {
		t[feature] = map[string]int{}
	}
	t[feature][label]++
}

// ceiling is the accuracy that no classifier of the feature alone can beat, even
// one fitted to the very data that it is tested on.
func (t tally) ceiling() float64 {
	right, all := 0, 0
	for _, counts := range t {
		right += slices.Max(slices.Collect(maps.Values(counts)))
		for _, n := range counts {
			all += n
		}
	}
	return float64(right) / float64(all)
}

func TestTagsNeedContext(t *testing.T) {
	byWord := tally{}
	for _, s := range Sentences(new(corpus.Lexicon), 2000, 1) {
		for _, token := range s.Words {
			byWord.add(token.Form, token.UPOS)
		}
	}
	if best := byWord.ceiling(); best > 0.7 {
		t.Errorf("the word alone gives %.3f of the tags", best)
	}
}

func TestSentimentsNeedContext(t *testing.T) {
	byWord := tally{}
	for _, tree := range Trees(new(corpus.Lexicon), 2000, 1) {
		for node := range tree.Nodes() {
			// For an inner node, this is its last word: the one opinion that counts.
			nodes := slices.Collect(node.Nodes())
			byWord.add([2]any{len(nodes) == 1, nodes[len(nodes)-1].Word}, node.Label)
		}
	}
	if best := byWord.ceiling(); best > 0.85 {
		t.Errorf("one word gives %.3f of the labels", best)
	}
}

func TestSeeds(t *testing.T) {
	generate := func(seed uint64) []any {
		return []any{Sentences(new(corpus.Lexicon), 20, seed), Trees(new(corpus.Lexicon), 20, seed)}
	}
	first, again, other := generate(1), generate(1), generate(2)
	for i := range first {
		if !reflect.DeepEqual(first[i], again[i]) || reflect.DeepEqual(first[i], other[i]) {
			t.Errorf("task %d does not follow its seed", i)
		}
	}
}
