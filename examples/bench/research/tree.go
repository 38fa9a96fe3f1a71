package research

import "github.com/shoal-ml/shoal/treebank"

// tree is a sentence's dependencies, by the index of each word.
type tree struct {
	children [][]int
	bottomUp []int // every word comes after its children
}

func (t *tree) read(s treebank.Sentence) {
	t.children, t.bottomUp = resized(t.children, len(s.Words)), t.bottomUp[:0]
	for j := range t.children {
		t.children[j] = t.children[j][:0]
	}
	for k, word := range s.Words {
		if j := word.Head - 1; j >= 0 {
			t.children[j] = append(t.children[j], k)
		}
	}
	for j, word := range s.Words {
		if word.Head == 0 {
			t.visit(j)
		}
	}
}

func (t *tree) visit(j int) {
	for _, k := range t.children[j] {
		t.visit(k)
	}
	t.bottomUp = append(t.bottomUp, j)
}
