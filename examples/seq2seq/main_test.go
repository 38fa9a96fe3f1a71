package main

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/examples/internal/clitest"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/nn"
)

func TestLearnsTheGeneratedTask(t *testing.T) {
	clitest.Learns(t, run, "-epochs 2 -batch 16 -hidden 24 -rate 0.005", "dev_accuracy")
}

func TestTrainsOnAFileAndDecodes(t *testing.T) {
	t.Chdir(t.TempDir())
	const pairs = "good day\tbonjour\nthanks\tmerci à vous\n"
	for path, text := range map[string]string{
		"train": strings.Repeat(pairs, 40), "dev": pairs + "thanks\tmerci beaucoup\n", "sources": "good  day\n\nthanks\tignored\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	last := clitest.LastLine(t, run, strings.Fields("-train train -dev dev -hidden 16 -batch 2 -epochs 2 -rate 0.02 -save model")...)
	if last["dev_accuracy"] != 0.6667 || last["dev_edits"] != 0.3333 {
		t.Errorf("the last line is %v", last)
	}
	cut := strings.Replace(pairs, " vous", "", 1)
	for flags, want := range map[string]string{"-beam 1": pairs, "-beam 64": pairs, "-beam 1 -length 2": cut, "-length 2": cut} {
		var out strings.Builder
		if err := run(strings.Fields("-load model -predict sources "+flags), &out, io.Discard); err != nil || out.String() != want {
			t.Errorf("%s: got %q, %v", flags, out.String(), err)
		}
	}
	clitest.Refuses(t, run, map[string]string{
		"-train sources":   "sources:1: want a source, a tab and a target",
		"-predict sources": "-predict needs -load",
		"-beam 0":          "-beam is 0",
		"-length 1001":     "-length is 1001",
	})
}

func TestGrade(t *testing.T) {
	var vocab nn.Vocab
	for _, digit := range "01234567" {
		vocab.Add(string(digit))
	}
	var pairs []corpus.Pair
	for _, target := range []string{"1 2 3 4", "1 2", "5", "unknown"} {
		pairs = append(pairs, corpus.Pair{Target: strings.Fields(target)})
	}
	got := grade(pairs, &vocab, [][]int{{2, 3, 7, 5}, {1, 2}, {}, {}})
	if want := "dev_accuracy=0.2500 dev_edits=0.6250"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The model has learnt that "a" is followed by "a" far more often than by the end.
func TestNoOutputIsCutInSilence(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("a ", 150)
	for path, text := range map[string]string{"train": "x\t" + long + "\n", "short": "x\n", "long": long + "\n"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	last := clitest.LastLine(t, run, strings.Fields("-train train -dev train -hidden 2 -epochs 3 -rate 0.1 -beam 1 -save model")...)
	if last["dev_edits"] != 1 {
		t.Errorf("the output did not run to twice the target's length: %v", last)
	}
	clitest.Refuses(t, run, map[string]string{
		"-load model -beam 1 -predict short": "1 output(s) were cut at 100 tokens",
		"-load model -beam 1 -predict long":  "1 output(s) were cut at 300 tokens",
	})
}
