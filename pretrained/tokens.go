package pretrained

import (
	"maps"
	"slices"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/pretrained/internal/tokenizer"
)

// Usage tells how much of an input a model has read.
type Usage struct {
	Tokens    int  // special ones and a prompt's included
	Truncated bool // the input had more, which were cut off
}

// Tokens is one input of a model: a text, a pair or a list of words. It never changes, so a
// training set can be tokenized once.
type Tokens struct {
	tokenizer         *tokenizer.Tokenizer
	ids, types, words []int
	spans             []tokenizer.Span
	second            tokenizer.Span // the tokens of a pair's second text
	text              string         // if it is one text
	isText            bool
	prompt            int // the tokens before the text's own, if there is a prompt
	usage             Usage
}

// Usage returns the number of tokens, and whether the input had more.
func (t Tokens) Usage() Usage { return t.usage }

// IDs returns each token's number in the vocabulary.
func (t Tokens) IDs() []int { return slices.Clone(t.ids) }

// Span returns the bytes that token i comes from, within its own text or word. There are none for
// the special tokens around the input, nor for a prompt's.
func (t Tokens) Span(i int) (start, end int) { return t.spans[i].Start, t.spans[i].End }

// WordStarts returns the index of each word's first token.
func (t Tokens) WordStarts() (starts []int) {
	for i, word := range t.words {
		if word >= 0 && (i == 0 || i == t.second.Start || word != t.words[i-1]) {
			starts = append(starts, i)
		}
	}
	return starts
}

// Tokenize prepares a text. It reads no more than fits the model. Bytes that are not UTF-8 count
// as U+FFFD.
func (m *Model) Tokenize(text string) Tokens {
	if m.tokenizer == nil {
		return Tokens{}
	}
	t := m.tokens(m.tokenizer.Encode(m.prompt+text, m.maxTokens))
	t.text, t.isText = text, true
	return m.withoutPrompt(t)
}

// TokenizePair prepares two texts as one input, such as a query and a document. If they do not
// fit, the longer is cut first.
func (m *Model) TokenizePair(first, second string) Tokens {
	if m.tokenizer == nil {
		return Tokens{}
	}
	return m.withoutPrompt(m.tokens(m.tokenizer.EncodePair(m.prompt+first, second, m.maxTokens)))
}

// TokenizeWords prepares a text that is split into words already. Each is read as if a space came
// before it. There is no prompt.
func (m *Model) TokenizeWords(words []string) Tokens {
	if m.tokenizer == nil {
		return Tokens{}
	}
	return m.tokens(m.tokenizer.EncodeWords(words, m.maxTokens))
}

func (m *Model) tokens(e tokenizer.Encoding) Tokens {
	return Tokens{
		tokenizer: m.tokenizer, ids: e.IDs, types: e.Types, words: e.Words, spans: e.Spans, second: e.Second,
		usage: Usage{len(e.IDs), e.Truncated},
	}
}

// withoutPrompt counts the prompt's tokens, and takes it out of the spans and the words.
func (m *Model) withoutPrompt(t Tokens) Tokens {
	if m.prompt == "" {
		return t
	}
	// sentence-transformers counts those of the prompt alone, less a special one at its end.
	alone := m.tokenizer.Encode(m.prompt, m.maxTokens)
	if t.prompt = len(alone.IDs); t.prompt > 0 && alone.Words[t.prompt-1] < 0 {
		t.prompt--
	}
	for i, s := range t.spans {
		if t.second.Start <= i && i < t.second.End {
			continue
		}
		if s.End <= len(m.prompt) {
			t.words[i] = -1
		}
		t.spans[i] = tokenizer.Span{Start: max(s.Start-len(m.prompt), 0), End: max(s.End-len(m.prompt), 0)}
	}
	return t
}

// WithPrompt returns a model with the same weights that puts one of the folder's prompts, such as
// "query", before each text. A model that is loaded has the folder's default one, if any.
func (m *Model) WithPrompt(name string) (*Model, error) {
	prompt, ok := m.prompts[name]
	if !ok {
		return nil, args.Errorf("the model has no prompt %q; it has %q", name, slices.Sorted(maps.Keys(m.prompts)))
	}
	prompted := *m
	prompted.prompt = prompt
	return &prompted, nil
}
