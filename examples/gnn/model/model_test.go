package model

import (
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/treebank"
)

func TestASentenceWithNoHeadsIsRefused(t *testing.T) {
	dev := exec.NewCPU()
	defer dev.Close()
	var words, tags nn.Vocab
	tags.Add("X")
	_, err := New(graph.NewParams(dev), &words, &tags, 4).Predict(graph.New(dev), treebank.NewSentence("a", "b"))
	if err == nil || !strings.Contains(err.Error(), `the word "a" has no head`) {
		t.Errorf("got %v", err)
	}
}
