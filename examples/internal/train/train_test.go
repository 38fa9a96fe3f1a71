package train_test

import (
	"bytes"
	"flag"
	"io"
	"maps"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shoal-ml/shoal/examples/internal/clitest"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/synthetic"
	"github.com/shoal-ml/shoal/examples/internal/train"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

// unigram tags each word by itself, with dropout.
type unigram struct {
	words, tags *nn.Vocab
	scores      *graph.Param
	onLoss      func()
}

func (m unigram) each(g *graph.Graph, s treebank.Sentence, f func(graph.Expr, int) graph.Expr) (xs []graph.Expr) {
	for _, word := range s.Words {
		xs = append(xs, f(g.Lookup(m.scores, m.words.ID(word.Form)).Dropout(0.2), m.tags.ID(word.UPOS)))
	}
	return xs
}

func (m unigram) Loss(g *graph.Graph, s treebank.Sentence) graph.Expr {
	m.onLoss()
	return graph.Sum(m.each(g, s, func(x graph.Expr, tag int) graph.Expr { return x.NegLogSoftmax(tag) })...)
}

func (m unigram) Predict(g *graph.Graph, s treebank.Sentence) ([]int, error) {
	return graph.Concat(1, m.each(g, s, func(x graph.Expr, _ int) graph.Expr { return x })...).Argmax(0).Ints()
}

func program(name string, onLoss func()) clitest.Program {
	return func(args []string, stdout, stderr io.Writer) error {
		var flags flag.FlagSet
		table := flags.String("table", "scores", "")
		o := &train.Options{Program: name, ModelFlags: []string{"table"}, Epochs: 1, Rate: 0.1}
		if err := o.Parse(&flags, args, "", stdout); err != nil {
			return err
		}
		data, err := train.Load(o, (*corpus.Lexicon).ReadSentences, func(l *corpus.Lexicon, _ int, seed uint64) []treebank.Sentence {
			return synthetic.Sentences(l, 100, seed)
		})
		if err != nil {
			return err
		}
		return train.Run(o, train.Task[treebank.Sentence]{
			Data: data,
			NewModel: func(p *graph.Params, words, tags *nn.Vocab) train.Model[treebank.Sentence] {
				return unigram{words, tags, p.AddTable(*table, words.Len()+1, graph.Dims(tags.Len()), graph.Glorot()), onLoss}
			},
			Perturb: train.HideSingletons(data.Lexicon),
			Grade:   func(predicted [][]int) string { return train.GradeTags(data, predicted) },
		}, stdout, stderr)
	}
}

var run = program("unigram", func() {})

// result returns the last line of a run, without its speed.
func result(t *testing.T, commandLine string) map[string]float64 {
	t.Helper()
	last := clitest.LastLine(t, run, strings.Fields(commandLine)...)
	delete(last, "examples_per_s")
	return last
}

const settings = "-batch 8 -rate 0.05 -seed 18446744073709551615 -table other "

// endsAsStraight checks that a command line ends in the file and the figures of 3 straight epochs.
func endsAsStraight(t *testing.T, commandLine string) {
	t.Helper()
	if got, want := result(t, commandLine+" -overwrite -save resumed"), result(t, settings+"-epochs 3 -overwrite -save straight"); !maps.Equal(got, want) {
		t.Errorf("it ends with %v, want %v", got, want)
	}
	resumed, _ := os.ReadFile("resumed")
	if straight, err := os.ReadFile("straight"); err != nil || !bytes.Equal(resumed, straight) {
		t.Errorf("the files differ (%v)", err)
	}
}

func TestResumeAfterAnEpoch(t *testing.T) {
	t.Chdir(t.TempDir())
	first := result(t, settings+"-save half")
	endsAsStraight(t, "-resume half -epochs 3")
	endsAsStraight(t, settings+"-resume half -epochs 3")
	if done := result(t, "-resume half"); done["epoch"] != 1 || done["dev_accuracy"] != first["dev_accuracy"] {
		t.Errorf("with nothing left to do it prints %v, after %v", done, first)
	}
	if fast := result(t, "-resume half -epochs 2 -rate 0.5"); maps.Equal(fast, result(t, "-resume half -epochs 2")) {
		t.Error("a new -rate makes no difference")
	}
}

func TestResumeAfterASignal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot signal itself")
	}
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Chdir(t.TempDir())
		examples := 0
		clitest.Refuses(t, program("unigram", func() {
			if examples++; examples == 110 {
				_ = self.Signal(signal) // or the run is not interrupted
			} else if examples > 110 {
				time.Sleep(20 * time.Millisecond) // while the signal arrives
			}
		}), map[string]string{settings + "-epochs 3 -save half": "examples of epoch 2; go on with -resume half -save half"})
		endsAsStraight(t, "-resume half")
	}
}

func writeWords(t *testing.T, path string, wordsAndTags ...string) {
	t.Helper()
	var text string
	for _, pair := range wordsAndTags {
		text += "1\t" + strings.Replace(pair, "/", "\t_\t", 1) + "\t_\t_\t0\t_\t_\t_\n\n"
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	writeWords(t, "first", "a/X", "a/X", "b/Y", "b/Y")
	writeWords(t, "second", "b/X", "a/X")
	result(t, "-train first -epochs 40 -table other -save model")
	for commandLine, want := range map[string]float64{
		"-load model -dev first":                           1,
		"-load model -dev second":                          0.5,
		"-load model -train second -dev second -epochs 0":  0.5,
		"-load model -train second -dev second -epochs 80": 1,
	} {
		if got := result(t, commandLine); got["dev_accuracy"] != want {
			t.Errorf("%s: got %v, want an accuracy of %g", commandLine, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	writeWords(t, "first", "a/X", "b/Y")
	writeWords(t, "second", "a/Y", "b/X")
	writeWords(t, "third", "a/Z")
	result(t, "-train first -epochs 2 -save model")
	clitest.Refuses(t, run, map[string]string{
		"-save nowhere/model":                     "-save nowhere/model: ",
		"-save .":                                 "not a regular file",
		"-save=":                                  "-save needs the name of a file",
		"-train first -save ./first":              "would replace the file of -train",
		"-train first -explain ./first":           "would replace the file of -train",
		"-load model -train first -explain model": "would replace the file of -load",
		"-explain nowhere/page":                   "-explain nowhere/page: ",
		"-load model -dev first -save other":      "-save needs something to train",
		"-resume model -train first -seed 2":      "-seed is 2, but the model in model has 1",
		"-epochs 0":                               "-epochs is 0",
		"-load model -resume model":               "not both",
		"-load missing":                           "open missing: ",
		"-load first":                             "first:1: the file is neither",
		"-load model":                             "give -dev to measure it",
		"-load model -dev first -epochs 1":        "-dev needs -train",
		"-load model -dev first -table other":     "-table is other, but the model in model has scores",
		"-load model -dev first -hidden 3":        "-hidden is 3, but the model in model has 256",
		"-load model -train third":                `the label "Z"`,
		"-resume model":                           "give it again with -train",
		"-resume model -train second":             "had other training data",
		"-resume model -train first -epochs 1":    "has gone further",
	})
	clitest.Refuses(t, program("bigram", nil), map[string]string{"-load model": "saved by the unigram example, and not by bigram"})
}
