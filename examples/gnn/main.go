// Gnn trains a graph neural network to tag words by passing messages over their
// dependency tree. The model, written for one graph, is in model/model.go.
//
//	go run ./examples/gnn
//	go run ./examples/gnn -train train.conllu -dev dev.conllu
package main

import (
	"flag"
	"io"

	"github.com/shoal-ml/shoal/examples/gnn/model"
	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

const usage = `Usage: gnn [-train FILE [-dev FILE]] [flags]

Trains a graph network to tell the universal tags of a CoNLL-U treebank from its
words and its dependency trees. With no files it learns a generated language in
which a word's tag depends on its neighbours in the tree.`

func main() { cli.Main("gnn", run) }

func run(args []string, stdout, stderr io.Writer) error {
	o := &train.Options{Program: "gnn", Epochs: 3, Rate: 0.003}
	if err := o.Parse(new(flag.FlagSet), args, usage, stdout); err != nil {
		return err
	}
	data, err := train.Load(o, (*corpus.Lexicon).ReadParses, synthetic.Sentences)
	if err != nil {
		return err
	}
	return train.Run(o, train.Task[treebank.Sentence]{
		Data: data,
		NewModel: func(params *graph.Params, words, tags *nn.Vocab) train.Model[treebank.Sentence] {
			return model.New(params, words, tags, o.Hidden)
		},
		Perturb: train.HideSingletons(data.Lexicon),
		Grade:   func(predicted [][]int) string { return train.GradeTags(data, predicted) },
	}, stdout, stderr)
}
