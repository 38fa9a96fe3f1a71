// Seq2seq trains an encoder and a decoder with attention. Greedy and beam decoding are
// plain loops over one sequence, which batch because they run inside graph.Each. They
// are in internal/models/search.go, and the model is in seq2seq.go beside it.
//
//	go run ./examples/seq2seq
//	go run ./examples/seq2seq -train train.tsv -dev dev.tsv -save model.safetensors
//	go run ./examples/seq2seq -load model.safetensors -predict sources.txt -beam 8
package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/corpus"
	"github.com/shoal-ml/shoal/internal/models"
	"github.com/shoal-ml/shoal/internal/synthetic"
)

const usage = `Usage: seq2seq [-train FILE [-dev FILE]] [flags]
       seq2seq -load FILE -predict FILE

Learns to turn one sequence into another. Each line of a file is a source, a tab and
a target, with spaces between their tokens; there is no header and no quoting. With
no files it learns to name digits backwards. It reports the share of outputs that
are exactly right, and the edits that they need for each token of the targets.

With -predict it prints each line's source, a tab and its output.`

const (
	maxBeam     = 64  // keeps a slip of the keyboard from taking all memory
	leastLength = 100 // that an output may have by default
)

func main() { cli.Main("seq2seq", run) }

func run(args []string, stdout, stderr io.Writer) error {
	var flags flag.FlagSet
	beam := flags.Int("beam", 4, "`width` of the search; 1 is greedy")
	length := flags.Int("length", 0, "most `tokens` of an output (default: twice the longest sequence to decode, and at least 100)")
	sources := flags.String("predict", "", "`file` to decode with the model of -load; - for standard input")
	o := &train.Options{Program: "seq2seq", Epochs: 5, Rate: 0.003}
	if err := o.Parse(&flags, args, usage, stdout); err != nil {
		return err
	}
	if err := cmp.Or(cli.InRange("beam", *beam, 1, maxBeam), cli.InRange("length", *length, 0, corpus.MaxTokens)); err != nil {
		return err
	}
	config := models.Seq2SeqConfig{Hidden: o.Hidden, Beam: *beam, MaxLength: *length}
	if o.Given("predict") {
		return predict(o, *sources, config, stdout)
	}
	data, err := train.Load(o, (*corpus.Lexicon).ReadPairs, synthetic.Pairs)
	if err != nil {
		return err
	}
	return train.Run(o, train.Task[corpus.Pair]{
		Data:     data,
		NewModel: constructor(fitted(config, data.Dev)),
		Grade:    func(predicted [][]int) string { return grade(data.Dev, predicted) },
	}, stdout, stderr)
}

func constructor(config models.Seq2SeqConfig) train.Constructor[corpus.Pair] {
	return func(params *graph.Params, lexicon *corpus.Lexicon) train.Model[corpus.Pair] {
		return models.NewSeq2Seq(params, lexicon, config)
	}
}

// fitted leaves room for the outputs of some pairs, unless -length has set a limit.
func fitted(config models.Seq2SeqConfig, pairs []corpus.Pair) models.Seq2SeqConfig {
	if config.MaxLength == 0 {
		length := leastLength
		for _, p := range pairs {
			length = max(length, 2*len(p.Source), 2*len(p.Target))
		}
		config.MaxLength = min(length, corpus.MaxTokens)
	}
	return config
}

// predict prints all outputs, and then fails if one has met a limit that the user did not set.
func predict(o *train.Options, path string, asked models.Seq2SeqConfig, stdout io.Writer) error {
	pairs, err := train.ReadToPredict(o, path, func(name string, r io.Reader) ([]corpus.Pair, error) {
		return o.Saved.Lexicon.ParseSources(name, r)
	})
	if err != nil {
		return err
	}
	config := fitted(asked, pairs)
	predicted, err := train.PredictSaved(o, constructor(config), pairs)
	if err != nil {
		return err
	}
	lexicon, out, cut := o.Saved.Lexicon, bufio.NewWriter(stdout), 0
	for i, p := range pairs {
		tokens := output(predicted[i])
		if len(tokens) == config.MaxLength {
			cut++
		}
		fmt.Fprintf(out, "%s\t%s\n", lexicon.Words.Join(p.Source), lexicon.Labels.Join(tokens))
	}
	if err := out.Flush(); err != nil || cut == 0 || asked.MaxLength > 0 {
		return err
	}
	return fmt.Errorf("%d output(s) were cut at %d tokens: give -length to allow more, or to accept that", cut, config.MaxLength)
}

// output returns the tokens of a prediction, without its end.
func output(predicted []int) []int32 {
	tokens := make([]int32, len(predicted)-1)
	for i := range tokens {
		tokens[i] = int32(predicted[i])
	}
	return tokens
}
