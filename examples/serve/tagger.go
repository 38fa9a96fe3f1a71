package main

import (
	"flag"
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

// newTagger loads a model, or trains one on the generated task if there is no path.
func newTagger(dev *exec.Device, path string, progress io.Writer) (tagFunc, error) {
	if path == "" {
		return trainTagger(dev, progress)
	}
	file, err := saved.Open(path, saved.TaggerProgram)
	if err != nil {
		return nil, err
	}
	tagger, err := file.Tagger(dev)
	return naming(tagger, file.Lexicon), err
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
