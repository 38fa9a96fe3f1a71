package saved

import (
	"github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// TaggerProgram is the name under which examples/tagger saves its model.
const TaggerProgram = "tagger"

// Tagger builds the tagger that the file holds. Its weights last until the device closes.
func (m *Model) Tagger(dev *exec.Device) (*model.Tagger, error) {
	var config model.Config
	if err := m.Flags(&config); err != nil {
		return nil, err
	}
	params := graph.NewParams(dev)
	tagger := model.New(params, &m.Lexicon.Words, &m.Lexicon.Labels, config)
	if err := m.Load(params); err != nil {
		params.Close()
		return nil, err
	}
	return tagger, nil
}
