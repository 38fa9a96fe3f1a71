// Treelstm trains a Tree-LSTM to label every node of a tree. The model, written
// for one tree, is in model/model.go.
//
//	go run ./examples/treelstm
//	go run ./examples/treelstm -train train.txt -dev dev.txt
//
// Built with -tags mpi, it trains in several processes: mpirun -n 2 ./treelstm.
package main

import (
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/examples/treelstm/model"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

const usage = `Usage: treelstm [-train FILE [-dev FILE]] [flags]

Trains a Tree-LSTM on bracketed trees such as (3 (2 a) (4 gem)). With no files it
learns the sentiment of generated phrases with "not" and "but".`

func main() { cli.Main("treelstm", run) }

func run(args []string, stdout, stderr io.Writer) error {
	o := &train.Options{Program: "treelstm", Epochs: 4, Rate: 0.003}
	if err := o.Parse(new(flag.FlagSet), args, usage, stdout); err != nil {
		return err
	}
	data, err := train.Load(o, (*corpus.Lexicon).ReadTrees, synthetic.Trees)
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
	var nodes, roots train.Accuracy
	for i, t := range trees {
		roots.Add(predicted[i][0], labels.ID(t.Label))
		for j, node := range slices.Collect(t.Nodes()) {
			nodes.Add(predicted[i][j], labels.ID(node.Label))
		}
	}
	return fmt.Sprintf("dev_accuracy=%v root_accuracy=%v", nodes, roots)
}
