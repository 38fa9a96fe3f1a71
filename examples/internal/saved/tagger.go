package saved

import (
	"fmt"

	"github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/graph"
)

// TaggerProgram is the name under which examples/tagger saves its model.
const TaggerProgram = "tagger"

// Tagger builds the tagger that the file holds, in an empty collection.
func (m *Model) Tagger(params *graph.Params) (*model.Tagger, error) {
	var config struct {
		model.Config
		Encoder string
	}
	if err := m.Flags(&config); err != nil {
		return nil, err
	}
	if config.Encoder != "" {
		return nil, fmt.Errorf("%s was trained with -encoder, and this program takes only the BiLSTM", m.Path)
	}
	tagger := model.New(params, &m.Lexicon.Words, &m.Lexicon.Labels, config.Config)
	return tagger, m.Load(params)
}
