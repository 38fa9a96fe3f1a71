package saved

import (
	"github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/graph"
)

// TaggerProgram is the name under which examples/tagger saves its model.
const TaggerProgram = "tagger"

// Tagger builds the tagger that the file holds, in an empty collection.
func (m *Model) Tagger(params *graph.Params) (*model.Tagger, error) {
	var config model.Config
	if err := m.Flags(&config); err != nil {
		return nil, err
	}
	tagger := model.New(params, &m.Lexicon.Words, &m.Lexicon.Labels, config)
	return tagger, m.Load(params)
}
