package suite

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/conformance/reference"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

const replayTolerance = 1e-4

// modelFile is an element of contents.json.
type modelFile struct {
	File, Key string
	Records   []modelRecord
}

type modelRecord struct {
	Kind, Name string
	reference.Tensor
}

func referenceModels(t *testing.T, open Opener) {
	s := setting{dev: open(t), strategy: batcher.Auto}
	var files []modelFile
	must(t, json.Unmarshal(reference.Read(t, "models/contents.json"), &files))
	if len(files) == 0 {
		t.Fatal("contents.json lists no file")
	}
	for _, c := range files {
		t.Run(c.File, func(t *testing.T) { c.check(t, s) })
	}
}

// build adds a parameter of zeros for each record.
func (c modelFile) build(s setting, name func(i int) string) *graph.Params {
	params := s.params()
	for i, r := range c.Records {
		if last := len(r.Dims) - 1; r.Kind == "dense" {
			params.Add(name(i), r.Shape(), graph.Init{})
		} else {
			params.AddTable(name(i), r.Dims[last], graph.Dims(r.Dims[:last]...), graph.Init{})
		}
	}
	return params
}

func (c modelFile) check(t *testing.T, s setting) {
	text, prefix := reference.Read(t, "models/"+c.File), checkpoint.Prefix(c.Key)
	underKey := func(i int) string { return strings.TrimPrefix(strings.TrimPrefix(c.Records[i].Name, c.Key), "/") }
	byName, inOrder, copied := c.build(s, underKey), c.build(s, func(i int) string { return fmt.Sprint("p", i) }), c.build(s, underKey)
	must(t, load(t, text, byName, prefix))
	must(t, load(t, text, inOrder, prefix, checkpoint.DyNet()))
	ours := written(t, byName, prefix, checkpoint.DyNet())
	must(t, load(t, ours, copied, prefix))
	for i, r := range c.Records {
		want := []float32(r.Values)
		if want == nil { // the tagger's are judged by what they compute
			want = values(t, byName.All()[i])
		}
		for way, params := range map[string]*graph.Params{"by name": byName, "in order": inOrder, "written again": copied} {
			exactly(t, r.Name+" "+way, values(t, params.All()[i]), want...)
		}
	}

	// We write no gradients, and only names from the root, so some files cannot come out the same.
	denseFirst := slices.IsSortedFunc(c.Records, func(a, b modelRecord) int { return strings.Compare(a.Kind, b.Kind) })
	rooted := !slices.ContainsFunc(c.Records, func(r modelRecord) bool { return !strings.HasPrefix(r.Name, "/") })
	if denseFirst && rooted && !bytes.Contains(text, []byte("FULL_GRAD")) {
		sameBytes(t, "ours against DyNet's", ours, text)
	}
}

// taggerCase is tagger.json.
type taggerCase struct {
	Vocabulary, Layers int
	Embedding          int `json:"embedding_dim"`
	Hidden             int `json:"hidden_dim"`
	Tags               int `json:"num_tags"`
	Model              string
	Sentences          []taggedSentence
	Training           struct {
		StartModel    string  `json:"start_model"`
		LearningRate  float32 `json:"learning_rate"`
		ClipThreshold float32 `json:"clip_threshold"`
		Steps         []taggedSentence
	}
}

type taggedSentence struct {
	IDs, Tags []int
	Scores    []reference.Floats
	Loss      float32
}

type dyNetTagger struct {
	params *graph.Params
	words  *graph.Param
	lstm   *nn.Bidirectional
	out    *nn.Linear
}

func (c *taggerCase) load(t *testing.T, s setting, file string) dyNetTagger {
	params := s.params()
	lstm := func(name string) *nn.RNN {
		return nn.NewLSTM(params.Sub(name), c.Embedding, c.Hidden, nn.Layers(c.Layers), nn.ForgetBias(1))
	}
	m := dyNetTagger{
		params, params.AddTable("words", c.Vocabulary, graph.Dims(c.Embedding), graph.Glorot()),
		nn.NewBidirectional(lstm("forward"), lstm("backward")), nn.NewLinear(params, 2*c.Hidden, c.Tags),
	}
	must(t, load(t, reference.Read(t, "models/"+file), params, checkpoint.DyNet()))
	return m
}

func (m dyNetTagger) run(g *graph.Graph, s taggedSentence) (scores []graph.Expr, loss graph.Expr) {
	var xs, losses []graph.Expr
	for _, id := range s.IDs {
		xs = append(xs, g.Lookup(m.words, id))
	}
	for i, h := range m.lstm.Append(nil, xs) {
		scores = append(scores, m.out.Apply(h))
		losses = append(losses, scores[i].NegLogSoftmax(s.Tags[i]))
	}
	return scores, graph.Sum(losses...)
}

func referenceTagger(t *testing.T, open Opener) {
	var c taggerCase
	must(t, json.Unmarshal(reference.Read(t, "models/tagger.json"), &c))
	if len(c.Sentences) == 0 || len(c.Training.Steps) == 0 {
		t.Fatal("tagger.json lacks sentences or steps")
	}
	runScenarios(t, open(t), []scenario{{"scores", c.scores}, {"training", c.training}})
}

func (c *taggerCase) scores(t *testing.T, s setting) {
	m, g := c.load(t, s, c.Model), s.graph()
	scores, losses := make([][]graph.Expr, len(c.Sentences)), make([]graph.Expr, len(c.Sentences))
	for i, sentence := range c.Sentences {
		scores[i], losses[i] = m.run(g, sentence)
	}
	for i, sentence := range c.Sentences {
		t.Run(fmt.Sprint("sentence ", i), func(t *testing.T) {
			for word, got := range scores[i] {
				near(t, fmt.Sprint("scores of word ", word), values(t, got), sentence.Scores[word]...)
			}
			near(t, "loss", values(t, losses[i]), sentence.Loss)
		})
	}
}

func (c *taggerCase) training(t *testing.T, s setting) {
	m, g := c.load(t, s, c.Training.StartModel), s.graph()
	opt := optim.NewSGD(m.params, c.Training.LearningRate, optim.Clip(c.Training.ClipThreshold))
	for i, sentence := range c.Training.Steps {
		g.Reset()
		_, loss := m.run(g, sentence)
		within(t, fmt.Sprint("loss of step ", i+1), replayTolerance, values(t, loss), []float32{sentence.Loss})
		must(t, g.Backward(loss))
		must(t, opt.Step())
	}
	for i, want := range c.load(t, s, c.Model).params.All() {
		within(t, want.Name(), replayTolerance, values(t, m.params.All()[i]), values(t, want))
	}
}
