// Classifier trains a small transformer to label sentences of different lengths,
// with no padding or masks. The model, written for one sentence, is in model/model.go.
//
//	go run ./examples/classifier
//	go run ./examples/classifier -train train.txt -dev dev.txt
package main

import (
	"flag"
	"fmt"
	"io"

	"github.com/shoal-ml/shoal/examples/classifier/model"
	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

const usage = `Usage: classifier [-train FILE [-dev FILE]] [flags]

Trains a transformer to tell the root's label from the words of a bracketed tree
such as (3 (2 a) (4 gem)). With no files it learns the sentiment of generated
phrases with "not" and "but".`

func main() { cli.Main("classifier", run) }

func run(args []string, stdout, stderr io.Writer) error {
	o := &train.Options{Program: "classifier", Epochs: 4, Rate: 0.001}
	if err := o.Parse(new(flag.FlagSet), args, usage, stdout); err != nil {
		return err
	}
	if o.Hidden%model.Heads != 0 {
		return fmt.Errorf("-hidden is %d, but must be a multiple of the %d heads", o.Hidden, model.Heads)
	}
	data, err := train.Load(o, (*corpus.Lexicon).ReadTrees, synthetic.Reviews)
	if err != nil {
		return err
	}
	return train.Run(o, train.Task[treebank.Tree]{
		Data: data,
		NewModel: func(params *graph.Params, words, labels *nn.Vocab) train.Model[treebank.Tree] {
			return model.New(params, words, labels, o.Hidden)
		},
		Perturb: train.HideSingletonLeaves(data.Lexicon),
		Grade:   func(predicted [][]int) string { return grade(data.Dev, &data.Lexicon.Labels, predicted) },
	}, stdout, stderr)
}

func grade(trees []treebank.Tree, labels *nn.Vocab, predicted [][]int) string {
	var roots train.Accuracy
	for i, t := range trees {
		roots.Add(predicted[i][0], labels.ID(t.Label))
	}
	return "dev_accuracy=" + roots.String()
}
