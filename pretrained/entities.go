package pretrained

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
)

// Entity is a run of words that has a label.
type Entity struct {
	Label      string  // such as "PER", with no "B-" or "I-"
	Text       string  // text[Start:End]
	Start, End int     // in bytes
	Score      float32 // the mean of its words'
}

// Entities finds the entities of a text from [Model.Tokenize], with a model that classifies tokens.
// Each word takes the best label of its first token, and words are joined as the labels' prefixes
// say: B- and I-, and also E- and S-, or L- and U-. The label O marks no entity.
//
// It reads values, so call it within Each or a Server for texts to batch.
func (m *Model) Entities(g *graph.Graph, t Tokens) ([]Entity, error) {
	if err := m.need(classifyTokens); err != nil {
		return nil, err
	}
	if !t.isText {
		return nil, args.Errorf("entities need the tokens of one text, from Tokenize")
	}
	scores, err := m.Scores(g, t).Values()
	if err = cmp.Or(err, checkNumbers(scores)); err != nil {
		return nil, err
	}
	return entities(t, m.head.labels, scores), nil
}

// entities takes a column of scores for each token.
func entities(t Tokens, labels []string, scores []float32) (found []Entity) {
	words := 0 // of the last entity, or 0 if that has ended
	for _, first := range t.WordStarts() {
		column := scores[first*len(labels):][:len(labels)]
		best := argmax(column)
		place, label := splitLabel(labels[best])
		start, end := t.wordSpan(first)
		switch {
		case start == end:
			continue
		case label == "O":
			words = 0
			continue
		case words == 0 || strings.ContainsRune("BSU", place) || label != found[len(found)-1].Label:
			found, words = append(found, Entity{Label: label, Start: start}), 0
		}
		e := &found[len(found)-1]
		words++
		e.End, e.Text, e.Score = end, t.text[e.Start:end], e.Score+(column[best]-e.Score)/float32(words)
		if strings.ContainsRune("ELSU", place) {
			words = 0
		}
	}
	return found
}

// splitLabel takes a label with no prefix for one inside an entity.
func splitLabel(label string) (place rune, name string) {
	if len(label) > 2 && label[1] == '-' && strings.ContainsRune("BIELSU", rune(label[0])) {
		return rune(label[0]), label[2:]
	}
	return 'I', label
}

// wordSpan returns the bytes of the word that begins at a token, without blanks around it.
func (t Tokens) wordSpan(first int) (start, end int) {
	start, end = t.Span(first)
	for i := first; i < len(t.words) && t.words[i] == t.words[first]; i++ {
		end = max(end, t.spans[i].End)
	}
	word := strings.TrimLeftFunc(t.text[start:end], unicode.IsSpace)
	start = end - len(word)
	return start, start + len(strings.TrimRightFunc(word, unicode.IsSpace))
}

// argmax returns the first of the highest scores.
func argmax(scores []float32) int { return slices.Index(scores, slices.Max(scores)) }
