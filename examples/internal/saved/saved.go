// Package saved is what the example programs put in a checkpoint besides the weights,
// so that the file alone is enough to build the model again.
package saved

import (
	"fmt"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
)

// The keys of the metadata.
const (
	programKey = "program"
	flagsKey   = "flags"
	lexiconKey = "lexicon"
)

// Describe returns the options that record which program trained a model, with
// which values of its flags, and on which words and labels.
func Describe(program string, flags map[string]any, lexicon *corpus.Lexicon) []checkpoint.Option {
	return []checkpoint.Option{
		checkpoint.Metadata(programKey, program), checkpoint.Metadata(flagsKey, flags), checkpoint.Metadata(lexiconKey, lexicon),
	}
}

// Model is a checkpoint that was saved with Describe.
type Model struct {
	*checkpoint.File
	Path    string
	Lexicon *corpus.Lexicon // frozen
}

// Open reads a checkpoint, which the named program must have saved.
func Open(path, program string) (*Model, error) {
	f, err := checkpoint.Open(path)
	if err != nil {
		return nil, err
	}
	var author string
	switch {
	case f.Metadata(programKey, &author) != nil:
		return nil, fmt.Errorf("%s was not saved by the %s example, and so has no vocabulary", path, program)
	case author != program:
		return nil, fmt.Errorf("%s was saved by the %.40s example, and not by %s", path, author, program)
	}
	m := &Model{File: f, Path: path, Lexicon: new(corpus.Lexicon)}
	if err := f.Metadata(lexiconKey, m.Lexicon); err != nil {
		return nil, err
	}
	return m, nil
}

// Flags decodes the values of the flags into a map, or into a struct whose fields have their names.
func (m *Model) Flags(pointer any) error { return m.Metadata(flagsKey, pointer) }
