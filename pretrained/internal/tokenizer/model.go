package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
)

// model splits words into tokens.
type model interface {
	// tokenize emits the tokens of a word, which is not empty.
	tokenize(e *encoder, word text)
}

// none stands where there is no id, or no index.
const none = -1

type modelSpec struct {
	Type         string
	Vocab        vocabulary
	Merges       json.RawMessage
	UnkToken     *string `json:"unk_token"`
	UnkID        *int32  `json:"unk_id"`
	Prefix       *string `json:"continuing_subword_prefix"`
	Suffix       string  `json:"end_of_word_suffix"`
	MaxChars     *int    `json:"max_input_chars_per_word"`
	FuseUnk      bool    `json:"fuse_unk"`
	ByteFallback bool    `json:"byte_fallback"`
	IgnoreMerges bool    `json:"ignore_merges"`
}

// newModel also returns the id of the model's unknown token, or none.
func newModel(spec *modelSpec) (m model, unknown int32, err error) {
	if len(spec.Vocab.ids) == 0 {
		return nil, none, errors.New("the vocabulary is missing or empty")
	}
	if unknown = or(spec.UnkID, none); unknown < none || int(unknown) >= len(spec.Vocab.tokens) {
		return nil, none, fmt.Errorf("unk_id is %d, but there are only %d tokens", unknown, len(spec.Vocab.tokens))
	}
	if id, ok := spec.Vocab.ids[or(spec.UnkToken, "")]; ok {
		unknown = id
	}
	switch kind := spec.kind(); kind {
	case "WordPiece":
		m, err = newWordPiece(spec, unknown)
	case "BPE":
		m, err = newBPE(spec, unknown)
	case "Unigram":
		m, err = newUnigram(spec, unknown)
	default:
		err = unsupported("model", kind, "BPE, Unigram and WordPiece")
	}
	return m, unknown, err
}

// kind returns the model's type, which older files leave out.
func (spec *modelSpec) kind() string {
	switch {
	case spec.Type != "":
		return spec.Type
	case spec.Merges != nil:
		return "BPE"
	case spec.Vocab.scores != nil:
		return "Unigram"
	case spec.MaxChars != nil:
		return "WordPiece"
	}
	return "WordLevel"
}

// byteTokens returns the ids of <0x00> to <0xFF>, which spell what the vocabulary
// lacks, or nil if the model does not do so.
func (spec *modelSpec) byteTokens() []int32 {
	if !spec.ByteFallback {
		return nil
	}
	ids := make([]int32, 256)
	for b := range ids {
		ids[b] = none
		if id, ok := spec.Vocab.ids[fmt.Sprintf("<0x%02X>", b)]; ok {
			ids[b] = id
		}
	}
	return ids
}

// canSpell reports whether there is a byte token for each byte of b.
func canSpell(byteTokens []int32, b []byte) bool {
	for _, c := range b {
		if byteTokens == nil || byteTokens[c] == none {
			return false
		}
	}
	return true
}
