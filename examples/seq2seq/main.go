// Seq2seq trains an encoder and a decoder with attention. Greedy and beam decoding are
// plain loops over one sequence, which batch because they run inside graph.Each. They
// are in model/model.go, with the model.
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
	"strings"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/examples/seq2seq/model"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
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
	config := model.Config{Hidden: o.Hidden, Beam: *beam, MaxLength: *length}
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
		Grade:    func(predicted [][]int) string { return grade(data.Dev, &data.Lexicon.Labels, predicted) },
	}, stdout, stderr)
}

// pairModel lets the training loop call a model with pairs.
type pairModel struct{ *model.Seq2Seq }

func (m pairModel) Loss(g *graph.Graph, p corpus.Pair) graph.Expr {
	return m.Seq2Seq.Loss(g, p.Source, p.Target)
}

func (m pairModel) Predict(g *graph.Graph, p corpus.Pair) ([]int, error) {
	return m.Decode(g, p.Source)
}

func constructor(config model.Config) train.Constructor[corpus.Pair] {
	return func(params *graph.Params, from, to *nn.Vocab) train.Model[corpus.Pair] {
		return pairModel{model.New(params, from, to, config)}
	}
}

// fitted leaves room for the outputs of some pairs, unless -length has set a limit.
func fitted(config model.Config, pairs []corpus.Pair) model.Config {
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
func predict(o *train.Options, path string, asked model.Config, stdout io.Writer) error {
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
	out, cut := bufio.NewWriter(stdout), 0
	for i, p := range pairs {
		tokens := output(&o.Saved.Lexicon.Labels, predicted[i])
		if len(tokens) == config.MaxLength {
			cut++
		}
		fmt.Fprintf(out, "%s\t%s\n", strings.Join(p.Source, " "), strings.Join(tokens, " "))
	}
	if err := out.Flush(); err != nil || cut == 0 || asked.MaxLength > 0 {
		return err
	}
	return fmt.Errorf("%d output(s) were cut at %d tokens: give -length to allow more, or to accept that", cut, config.MaxLength)
}

// output returns the tokens with some numbers.
func output(vocab *nn.Vocab, ids []int) []string {
	tokens := make([]string, len(ids))
	for i, id := range ids {
		tokens[i] = vocab.Word(id)
	}
	return tokens
}
