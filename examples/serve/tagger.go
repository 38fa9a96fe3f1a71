package main

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/saved"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// tagFunc tags one sentence. It is safe for concurrent use.
type tagFunc func(g *graph.Graph, words []string) ([]string, error)

// version is a model with its weights.
type version struct {
	tag    tagFunc
	params *graph.Params // nil unless it is from a file
}

// newTagger loads a model, or trains one on the generated task if there is no path.
func newTagger(dev *exec.Device, path string, progress io.Writer) (*version, error) {
	if path != "" {
		return loadTagger(dev, path)
	}
	tag, err := trainTagger(dev, progress)
	return &version{tag: tag}, err
}

// loadTagger returns a model that has tagged a word, as a sound file may hold senseless weights.
func loadTagger(dev *exec.Device, path string) (*version, error) {
	file, err := saved.Open(path, saved.TaggerProgram)
	if err != nil {
		return nil, err
	}
	params := graph.NewParams(dev)
	tagger, err := file.Tagger(params)
	if err != nil {
		return nil, errors.Join(err, params.Close())
	}
	tag, g := naming(tagger, file.Lexicon), graph.New(dev, graph.Inference())
	defer g.Close()
	if _, err := tag(g, []string{"a"}); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: the model cannot tag a word: %w", path, err), params.Close())
	}
	return &version{tag, params}, nil
}

func trainTagger(dev *exec.Device, progress io.Writer) (tagFunc, error) {
	o := &train.Options{Program: saved.TaggerProgram, Epochs: 1, Rate: 0.01}
	if err := o.Parse(new(flag.FlagSet), []string{"-hidden", "16"}, "", progress); err != nil {
		return nil, err
	}
	data, err := train.Load(o, (*corpus.Lexicon).ReadSentences, synthetic.Sentences)
	if err != nil {
		return nil, err
	}
	var tagger *model.Tagger
	err = train.RunOn(dev, o, train.Task[treebank.Sentence]{
		Data: data,
		NewModel: func(params *graph.Params, words, tags *nn.Vocab) train.Model[treebank.Sentence] {
			tagger = model.New(params, words, tags, model.Config{Hidden: o.Hidden})
			return tagger
		},
		Perturb: train.HideSingletons(data.Lexicon),
		Grade:   func(predicted [][]int) string { return train.GradeTags(data, predicted) },
	}, progress, progress)
	return naming(tagger, data.Lexicon), err
}

// naming gives a model's tags their names.
func naming(tagger *model.Tagger, lexicon *corpus.Lexicon) tagFunc {
	return func(g *graph.Graph, words []string) ([]string, error) {
		tags, err := tagger.Predict(g, treebank.NewSentence(words...))
		names := make([]string, len(tags))
		for i, tag := range tags {
			names[i] = lexicon.Labels.Word(tag)
		}
		return names, err
	}
}
