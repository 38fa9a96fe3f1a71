package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
)

// bertSpec returns the tokenizer that transformers builds around a bare vocab.txt, but
// for its post-processor. It gives c the special tokens that are left to their defaults.
func bertSpec(fsys fs.FS, c *config) (*spec, error) {
	f, err := fsys.Open(vocabFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder has neither %s nor %s; transformers' save_pretrained writes the first from other formats: %w",
			specFile, vocabFile, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	defaults := []string{"[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"}
	switch c.Class {
	case "", "BertTokenizer", "DistilBertTokenizer", "ElectraTokenizer":
	case "MPNetTokenizer":
		defaults = []string{"[UNK]", "</s>", "<pad>", "<s>", "<mask>"}
		c.Mask.LStrip = true
	default:
		return nil, fmt.Errorf("without %s, %w", specFile,
			unsupported("tokenizer_class", c.Class, "BertTokenizer, DistilBertTokenizer, ElectraTokenizer and MPNetTokenizer"))
	}
	for i, tok := range []*addedToken{&c.Unk, &c.Sep, &c.Pad, &c.Cls, &c.Mask} {
		tok.Content = cmp.Or(tok.Content, defaults[i])
	}
	vocab, err := readVocabulary(vocabFile, f)
	return &spec{
		Normalizer:   &normalizerSpec{Type: "BertNormalizer"},
		PreTokenizer: &preTokenizerSpec{Type: "BertPreTokenizer"},
		Model:        modelSpec{Type: "WordPiece", Vocab: vocab, UnkToken: &c.Unk.Content},
	}, ofContent(err)
}

// finishBERT adds the post-processor, now that the special tokens have ids. It checks
// those that the configuration states, since a stray line in vocab.txt shifts them all.
func (t *Tokenizer) finishBERT(c *config) (err error) {
	for stated, tok := range c.Added {
		if id, ok := t.id(tok.Content); ok && id != stated {
			return fmt.Errorf("the token %q has id %d, but tokenizer_config.json says %d", tok.Content, id, stated)
		}
	}
	cls, _ := t.id(c.Cls.Content)
	sep, _ := t.id(c.Sep.Content)
	spec := postProcessorSpec{Type: "BertProcessing", Cls: tokenAndID(cls), Sep: tokenAndID(sep), AddPrefixSpace: new(false)}
	if c.Class == "MPNetTokenizer" {
		spec.Type = "RobertaProcessing"
	}
	t.post, err = newPostProcessor(&spec, t.Len())
	return err
}
