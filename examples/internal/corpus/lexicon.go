package corpus

import "github.com/shoal-ml/shoal/nn"

// Lexicon counts the words and the tags or labels of the files read through it.
type Lexicon struct{ Words, Labels nn.Vocab }

// Freeze ends the training data: what later files add is unknown.
func (l *Lexicon) Freeze() {
	l.Words.Freeze()
	l.Labels.Freeze()
}
