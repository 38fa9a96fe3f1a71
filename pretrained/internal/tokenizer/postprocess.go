package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// postProcessor is what happens to tokens after the model.
type postProcessor struct {
	single, pair template
	trimSpaces   bool // a token's span leaves out its spaces
	keepPrefix   bool // but not the one that the pre-tokenizer put first
}

// template lays out the special tokens and the texts.
type template []slot

type slot struct {
	id      int // of a special token, or firstText or secondText
	segment int
}

const (
	firstText  = -1
	secondText = -2
)

type postProcessorSpec struct {
	Type           string
	Processors     []postProcessorSpec
	Single, Pair   []slotSpec
	SpecialTokens  map[string]struct{ IDs []uint32 } `json:"special_tokens"`
	Cls, Sep       tokenAndID
	TrimOffsets    *bool `json:"trim_offsets"`
	AddPrefixSpace *bool `json:"add_prefix_space"`
}

type slotSpec struct {
	SpecialToken, Sequence *struct {
		ID     string
		TypeID uint16 `json:"type_id"`
	}
}

// tokenAndID is the id in a pair such as ["[CLS]", 101].
type tokenAndID uint32

func (t *tokenAndID) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{new(string), (*uint32)(t)})
}

func newPostProcessor(spec *postProcessorSpec, ids int) (postProcessor, error) {
	p := postProcessor{single: template{{firstText, 0}}, pair: template{{firstText, 0}, {secondText, 1}}}
	if spec == nil {
		return p, nil
	}
	if err := p.add(spec); err != nil {
		return p, err
	}
	for _, t := range []template{p.single, p.pair} {
		for _, s := range t {
			if s.id >= ids {
				return p, fmt.Errorf("the post-processor adds id %d, but there are only %d tokens", s.id, ids)
			}
		}
	}
	return p, nil
}

func (p *postProcessor) add(spec *postProcessorSpec) (err error) {
	cls, sep := int(spec.Cls), int(spec.Sep)
	switch spec.Type {
	case "Sequence":
		for i := 0; i < len(spec.Processors) && err == nil; i++ {
			err = p.add(&spec.Processors[i])
		}
	case "TemplateProcessing":
		if p.single, err = spec.template(spec.Single); err == nil {
			p.pair, err = spec.template(spec.Pair)
		}
	case "BertProcessing":
		p.single = template{{cls, 0}, {firstText, 0}, {sep, 0}}
		p.pair = template{{cls, 0}, {firstText, 0}, {sep, 0}, {secondText, 1}, {sep, 1}}
	case "RobertaProcessing":
		p.single = template{{cls, 0}, {firstText, 0}, {sep, 0}}
		p.pair = template{{cls, 0}, {firstText, 0}, {sep, 0}, {sep, 0}, {secondText, 0}, {sep, 0}}
		fallthrough
	case "ByteLevel":
		if or(spec.TrimOffsets, true) {
			p.trimSpaces, p.keepPrefix = true, or(spec.AddPrefixSpace, true)
		}
	default:
		err = unsupported("post-processor", spec.Type, "BertProcessing, ByteLevel, RobertaProcessing, Sequence and TemplateProcessing")
	}
	return err
}

func (spec *postProcessorSpec) template(slots []slotSpec) (template, error) {
	var t template
	for _, s := range slots {
		switch {
		case s.Sequence != nil && s.Sequence.ID == "A":
			t = append(t, slot{firstText, int(s.Sequence.TypeID)})
		case s.Sequence != nil && s.Sequence.ID == "B":
			t = append(t, slot{secondText, int(s.Sequence.TypeID)})
		case s.SpecialToken != nil:
			special, ok := spec.SpecialTokens[s.SpecialToken.ID]
			if !ok {
				return nil, fmt.Errorf("the post-processor's special_tokens lack %q", s.SpecialToken.ID)
			}
			for _, id := range special.IDs {
				t = append(t, slot{int(id), int(s.SpecialToken.TypeID)})
			}
		default:
			return nil, errors.New("a piece of the post-processor's template is neither a SpecialToken nor Sequence A or B")
		}
	}
	return t, nil
}

// room returns how many tokens of text fit beside the special ones.
func (t template) room(limit int) int {
	if limit <= 0 || limit > maxText {
		return maxText
	}
	for _, s := range t {
		if s.id >= 0 {
			limit--
		}
	}
	return max(limit, 0)
}

// apply fills the template. It keeps to a limit that is too small even for the special tokens.
func (t template) apply(limit int, truncated bool, first, second []token) Encoding {
	n := len(t) + len(first) + len(second)
	out := Encoding{make([]int, 0, n), make([]int, 0, n), make([]Span, 0, n), make([]int, 0, n), truncated, Span{}}
	for _, s := range t {
		tokens := []token{{id: int32(s.id), word: -1}}
		switch s.id {
		case firstText:
			tokens = first
		case secondText:
			tokens, out.Second = second, Span{len(out.IDs), len(out.IDs) + len(second)}
		}
		for _, tok := range tokens {
			if limit > 0 && len(out.IDs) == limit {
				out.Truncated = true
				return out
			}
			out.IDs = append(out.IDs, int(tok.id))
			out.Types = append(out.Types, s.segment)
			out.Spans = append(out.Spans, Span{int(tok.start), int(max(tok.start, tok.end))})
			out.Words = append(out.Words, int(tok.word))
		}
	}
	return out
}

// trim takes a character off a span for each space at either end of its token.
func (e *encoder) trim(s span, token []byte) span {
	isSpace := func(r rune) bool { return r == byteLevelSpace || unicode.IsSpace(r) }
	leading := utf8.RuneCount(token[:run(token, 0, isSpace)])
	trailing := utf8.RuneCount(token[len(bytes.TrimRightFunc(token, isSpace)):])
	if leading == 1 && (e.post.keepPrefix || e.prefixSpace) && (s.start == 0 || len(e.tokens) == e.first) {
		leading = 0
	}
	for ; leading > 0 && s.start < s.end; leading-- {
		_, n := utf8.DecodeRuneInString(e.input[s.start:s.end])
		s.start += int32(n)
	}
	for ; trailing > 0 && s.start < s.end; trailing-- {
		_, n := utf8.DecodeLastRuneInString(e.input[s.start:s.end])
		s.end -= int32(n)
	}
	return s
}
