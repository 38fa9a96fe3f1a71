// Parser trains a greedy arc-hybrid dependency parser with a dynamic oracle, so it
// reads its scores at every transition, in training too. The model, written for one
// sentence, is in model/model.go.
//
//	go run ./examples/parser
//	go run ./examples/parser -train train.conllu -dev dev.conllu -save parser.safetensors
//	go run ./examples/parser -load parser.safetensors -predict text.txt
package main

import (
	"flag"
	"fmt"
	"io"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/examples/parser/model"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

const usage = `Usage: parser [-train FILE [-dev FILE]] [flags]
       parser -load FILE -predict FILE

Learns the heads of a CoNLL-U treebank from its words alone, and reports the share
of all words, punctuation too, that get the right one. With no files it learns a
generated language. Each direction of the BiLSTM has half of -hidden.

With -predict it parses CoNLL-U, or plain text that has a sentence on each line and
blanks between its words and punctuation. It prints CoNLL-U, in which only the
column of heads is its own.`

func main() { cli.Main("parser", run) }

func run(args []string, stdout, stderr io.Writer) error {
	var flags flag.FlagSet
	dropout := flags.Float64("dropout", 0.2, "`probability` of dropout in and after the BiLSTM")
	text := flags.String("predict", "", "`file` to parse with the model of -load; - for standard input")
	o := &train.Options{Program: "parser", ModelFlags: []string{"dropout"}, Epochs: 6, Rate: 0.002}
	if err := o.Parse(&flags, args, usage, stdout); err != nil {
		return err
	}
	if !(*dropout >= 0 && *dropout <= 0.9) {
		return fmt.Errorf("-dropout is %g, but must be from 0 to 0.9", *dropout)
	}
	newModel := func(params *graph.Params, words, _ *nn.Vocab) train.Model[treebank.Sentence] {
		return model.New(params, words, model.Config{Hidden: o.Hidden / 2, Layers: 2, Dropout: float32(*dropout)})
	}
	if o.Given("predict") {
		return train.Annotate(o, *text, newModel, func(w *treebank.Token, head int) { w.Head = head }, stdout)
	}
	data, err := train.Load(o, (*corpus.Lexicon).ReadHeads, synthetic.Sentences)
	if err != nil {
		return err
	}
	return train.Run(o, train.Task[treebank.Sentence]{
		Data:     data,
		NewModel: newModel,
		Perturb:  train.HideSingletons(data.Lexicon),
		Grade:    func(heads [][]int) string { return gradeHeads(data.Dev, heads) },
	}, stdout, stderr)
}

func gradeHeads(sentences []treebank.Sentence, heads [][]int) string {
	var attached train.Accuracy
	for i, s := range sentences {
		for j, word := range s.Words {
			attached.Add(heads[i][j], word.Head)
		}
	}
	return "dev_uas=" + attached.String()
}
