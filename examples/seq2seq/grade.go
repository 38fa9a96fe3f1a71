package main

import (
	"fmt"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/nn"
)

func grade(pairs []corpus.Pair, vocab *nn.Vocab, predicted [][]int) string {
	var exact train.Accuracy
	edits, tokens := 0, 0
	for i, p := range pairs {
		distance := editDistance(output(vocab, predicted[i]), p.Target)
		exact.Add(distance, 0)
		edits, tokens = edits+distance, tokens+len(p.Target)
	}
	return fmt.Sprintf("dev_accuracy=%v dev_edits=%.4f", exact, float64(edits)/float64(tokens))
}

// editDistance counts the insertions, deletions and substitutions from a to b.
func editDistance(a, b []string) int {
	row := make([]int, len(b)+1) // from what has been seen of a, to each prefix of b
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
