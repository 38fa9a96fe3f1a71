package main

import (
	"testing"

	"github.com/shoal-ml/shoal/examples/internal/clitest"
)

func TestLearnsTheGeneratedTask(t *testing.T) {
	clitest.Learns(t, run, "-epochs 2", "dev_accuracy")
}

// Commit 1e4fe66 saved the model, with -hidden 8 -epochs 2 -rate 0.003, and labelled the trees,
// which are random words of the generated task. The last few are so close to a tie that
// another epsilon in the norms changes their labels.
func TestAModelOfTheReleasePredictsTheSameLabels(t *testing.T) {
	last := clitest.LastLine(t, run, "-load", "testdata/release.safetensors", "-dev", "testdata/release-labels.txt")
	if last["dev_accuracy"] != 1 {
		t.Errorf("a share of %g of the labels is the same", last["dev_accuracy"])
	}
}

func TestBadCommandLines(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{
		"-train missing.txt": "missing.txt: no such file",
		"-train main.go":     "main.go:1: ",
		"-hidden 10":         "must be a multiple of the 4 heads",
	})
}
