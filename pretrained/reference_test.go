package pretrained_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained"
)

var (
	python    = flag.String("python", "", "compare with this Python, which has sentence-transformers")
	published = flag.String("models", "", "with -python, the names of models to fetch, with commas between")
)

const sentence = "Ada Marsh sailed from Oslo to the Faroe Islands for Nordwind."

// expectation is an element of an expected.json, which testdata/reference.py writes.
type expectation struct {
	Text, Second, Prompt                        string
	Words                                       []string
	IDs                                         []int
	Hidden, HiddenWords, Logits, Scores, Vector []float32
	Entities                                    *[]pretrained.Entity
}

func TestTinyModelsAgreeWithPython(t *testing.T) {
	for _, name := range tinyNames() {
		t.Run(name, func(t *testing.T) {
			dev, dir := newDevice(t), filepath.Join(tinyModels, name)
			compare(t, dev, tiny(t, dev, name, pretrained.Truncate()), dir)
		})
	}
}

// Python reads the published models from the cache that Fetch has filled, and the others from what
// Save has written after training.
func TestAgainstLivePython(t *testing.T) {
	if *python == "" {
		t.Skip("it needs -python")
	}
	dev, work := exec.NewCPU(), t.TempDir()
	defer dev.Close()
	var arguments []string
	var tests []func()
	add := func(name, source string, load func() *pretrained.Model) {
		out := filepath.Join(work, "expected", name)
		arguments = append(arguments, source, out)
		tests = append(tests, func() {
			t.Run(name, func(t *testing.T) {
				m := load()
				defer m.Params().Close()
				compare(t, dev, m, out)
			})
		})
	}
	addSaved := func(name string, m *pretrained.Model) {
		dir := filepath.Join(work, name)
		train(t, dev, m)
		check(t, m.Save(dir))
		add(name, dir, func() *pretrained.Model { return m })
	}
	for i, name := range strings.FieldsFunc(*published, func(r rune) bool { return r == ',' }) {
		fetch := func() *pretrained.Model { return must(pretrained.Fetch(t.Context(), dev, name, pretrained.Truncate())) }
		if m := fetch(); i == 0 {
			addSaved("saved", m)
		} else {
			check(t, m.Params().Close())
		}
		add(name, name, fetch)
	}
	withHead := func(name string, head pretrained.Option) *pretrained.Model {
		return tiny(t, dev, name, pretrained.Truncate(), head, pretrained.Under(graph.NewParams(dev, graph.Seed(1)), "model"))
	}
	for _, name := range tinyNames() {
		addSaved(name, tiny(t, dev, name, pretrained.Truncate()))
		if !strings.HasPrefix(name, "qwen3") {
			addSaved(name+"-texts", withHead(name, pretrained.TextLabels("no", "yes")))
			addSaved(name+"-tokens", withHead(name, pretrained.TokenLabels("O", "B-X", "I-X")))
		}
	}

	script := osexec.CommandContext(t.Context(), *python, append([]string{"-B", "testdata/reference.py"}, arguments...)...)
	script.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_PROGRESS_BARS=1")
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, test := range tests {
		test()
	}
}

// compare checks a model against what the reference has written to a folder.
func compare(t *testing.T, dev *exec.Device, m *pretrained.Model, dir string) {
	var cases []expectation
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "expected.json"))), &cases))
	g, worst := graph.New(dev, graph.Inference()), 0.0
	defer g.Close()
	for i, c := range cases {
		g.Reset()
		worst = max(worst, compareCase(t, fmt.Sprint("case ", i), g, m, c))
	}
	t.Logf("outputs are within %.1e", worst)
	if gradients, err := os.ReadFile(filepath.Join(dir, "gradients.safetensors")); !errors.Is(err, fs.ErrNotExist) {
		check(t, err)
		t.Logf("gradients are within %.1e", compareGradients(t, dev, m, gradients))
	}
}

func compareCase(t *testing.T, name string, g *graph.Graph, m *pretrained.Model, c expectation) (worst float64) {
	if c.Prompt != "" {
		m = must(m.WithPrompt(c.Prompt))
	}
	tokens := m.Tokenize(c.Text)
	if c.Second != "" {
		tokens = m.TokenizePair(c.Text, c.Second)
	} else if c.Words != nil {
		tokens = m.TokenizeWords(c.Words)
	}
	if c.IDs != nil && !slices.Equal(tokens.IDs(), c.IDs) {
		t.Errorf("%s: the ids are %v, want %v", name, tokens.IDs(), c.IDs)
		return 0
	}
	for _, output := range []struct {
		name   string
		record func(*graph.Graph, pretrained.Tokens) graph.Expr
		want   []float32
	}{
		{"hidden", m.Hidden, c.Hidden}, {"words", m.HiddenWords, c.HiddenWords},
		{"logits", m.Logits, c.Logits}, {"scores", m.Scores, c.Scores}, {"vector", m.Vector, c.Vector},
	} {
		if output.want != nil {
			got, err := output.record(g, tokens).Values()
			check(t, err)
			worst = max(worst, near(t, name+", "+output.name, got, output.want))
		}
	}
	if c.Entities != nil {
		got := must(m.Entities(g, tokens))
		if !slices.EqualFunc(got, *c.Entities, func(a, b pretrained.Entity) bool {
			return a.Label == b.Label && a.Start == b.Start && a.End == b.End && a.Text == c.Text[b.Start:b.End] && math.Abs(float64(a.Score-b.Score)) < 1e-4
		}) {
			t.Errorf("%s: the entities are %v, want %v", name, got, *c.Entities)
		}
	}
	return worst
}

// loss is that of the reference.
func loss(g *graph.Graph, m *pretrained.Model) graph.Expr {
	record := m.Hidden
	if m.Labels() != nil {
		record = m.Logits
	}
	output := record(g, m.Tokenize(sentence))
	weights := make([]float32, output.Shape().Size())
	for i := range weights {
		weights[i] = float32(math.Cos(float64(i)))
	}
	return output.Dot(g.Input(output.Shape(), weights))
}

// compareGradients loads a twin of the model whose weights are the expected gradients.
func compareGradients(t *testing.T, dev *exec.Device, m *pretrained.Model, gradients []byte) (worst float64) {
	g := graph.New(dev)
	defer g.Close()
	g.SetDropout(false)
	check(t, g.Backward(loss(g, m)))

	dir := t.TempDir()
	check(t, m.Save(dir))
	check(t, os.WriteFile(filepath.Join(dir, "model.safetensors"), gradients, 0o600))
	twin := must(pretrained.Load(dev, dir)).Params()
	defer twin.Close()
	for i, want := range twin.All() {
		if p := m.Params().All()[i]; !strings.Contains(p.Name(), "_Dense/") {
			worst = max(worst, near(t, "the gradient of "+p.Name(), must(p.Gradient()), must(want.Values())))
		}
	}
	return worst
}
