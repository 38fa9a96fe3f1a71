package train

import (
	"fmt"

	"github.com/shoal-ml/shoal/treebank"
)

// Accuracy counts right answers.
type Accuracy struct{ right, all int }

// Add counts one answer.
func (a *Accuracy) Add(predicted, gold int) {
	a.all++
	if predicted == gold {
		a.right++
	}
}

func (a Accuracy) String() string { return fmt.Sprintf("%.4f", float64(a.right)/float64(a.all)) }

// GradeTags is a Task.Grade for the tags of Dev.
func GradeTags(data Data[treebank.Sentence], predicted [][]int) string {
	var words Accuracy
	for i, s := range data.Dev {
		for j, word := range s.Words {
			words.Add(predicted[i][j], data.Lexicon.Labels.ID(word.UPOS))
		}
	}
	return "dev_accuracy=" + words.String()
}
