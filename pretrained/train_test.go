package pretrained_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/optim"
	"github.com/shoal-ml/shoal/pretrained"
)

// train takes one step.
func train(t *testing.T, dev *exec.Device, m *pretrained.Model) {
	g := graph.New(dev, graph.Seed(1))
	defer g.Close()
	check(t, g.Backward(loss(g, m)))
	check(t, optim.NewAdam(m.Params(), 1e-4).Step())
}

func weightsOf(params *graph.Params) (all []float32) {
	for _, p := range params.All() {
		all = append(all, must(p.Values())...)
	}
	return all
}

func TestASavedModelLoadsAsItWas(t *testing.T) {
	dev := newDevice(t)
	for _, name := range tinyNames() {
		heads := [][]pretrained.Option{nil, {pretrained.TextLabels("a", "b")}, {pretrained.TokenLabels("a", "b", "c", "d", "e")}}
		if strings.HasPrefix(name, "qwen3") {
			heads = heads[:1]
		}
		for _, head := range heads {
			m, dir := tiny(t, dev, name, append(head, pretrained.Truncate())...), filepath.Join(t.TempDir(), "new", "folder")
			check(t, m.Save(dir))
			train(t, dev, m)
			check(t, m.Save(dir))
			loaded := must(pretrained.Load(dev, dir, pretrained.Truncate()))
			if !slices.Equal(weightsOf(loaded.Params()), weightsOf(m.Params())) || !slices.Equal(loaded.Labels(), m.Labels()) {
				t.Errorf("%s with the labels %q has changed", name, m.Labels())
			}
			near(t, name, must(loaded.Embed(t.Context(), sentence))[0].Vector, must(m.Embed(t.Context(), sentence))[0].Vector)
			check(t, loaded.Save(dir))
		}
	}
}

func TestSaveLeavesOtherFoldersAlone(t *testing.T) {
	dev, dir := newDevice(t), t.TempDir()
	check(t, tiny(t, dev, "bert-ranker").Save(dir))
	weights := filepath.Join(dir, "model.safetensors")
	before := must(os.ReadFile(weights))
	if err := tiny(t, dev, "bert-ranker", pretrained.TextLabels("other")).Save(dir); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	if !slices.Equal(must(os.ReadFile(weights)), before) {
		t.Error("the weights were replaced")
	}

	closed, parent := tiny(t, dev, "bert-ranker"), t.TempDir()
	check(t, closed.Params().Close())
	if err := closed.Save(filepath.Join(parent, "model")); err == nil || len(must(os.ReadDir(parent))) > 0 {
		t.Errorf("a save that must fail gave %v, and left %v", err, must(os.ReadDir(parent)))
	}
}

func TestSaveKeepsAnEmptyFolderItself(t *testing.T) {
	dev, dir := newDevice(t), t.TempDir()
	m := tiny(t, dev, "bert-old")
	check(t, os.Chmod(dir, 0o700))
	before := must(os.Stat(dir))
	t.Chdir(dir)
	check(t, m.Save("."))
	if after := must(os.Stat(dir)); !os.SameFile(before, after) || after.Mode() != before.Mode() {
		t.Errorf("the folder was replaced, by one with the mode %v", after.Mode())
	}
	near(t, "the vector", must(must(pretrained.Load(dev, ".")).Embed(t.Context(), "a"))[0].Vector, must(m.Embed(t.Context(), "a"))[0].Vector)
	if drafts := must(filepath.Glob(".draft*")); drafts != nil {
		t.Errorf("%v is left", drafts)
	}
}

func TestFreezeStopsTheLowerLayers(t *testing.T) {
	dev := newDevice(t)
	for _, name := range tinyNames() {
		m := tiny(t, dev, name, pretrained.Truncate())
		m.Freeze(len(m.Layers()))
		for _, p := range m.Params().All() {
			isHead := slices.ContainsFunc([]string{"classifier", "head", "pooler", "Dense"}, func(s string) bool { return strings.Contains(p.Name(), s) })
			if !isHead && !p.Frozen() {
				t.Errorf("%s: %s is not frozen with the encoder", name, p.Name())
			}
		}
		m.Freeze(2)
		var before [][]float32
		for _, layer := range m.Layers() {
			before = append(before, weightsOf(layer))
		}
		train(t, dev, m)
		for i, layer := range m.Layers() {
			if same := slices.Equal(weightsOf(layer), before[i]); same != (i < 2) {
				t.Errorf("%s: layer %d is unchanged: %v", name, i, same)
			}
		}
	}
}

func TestEachDropoutOfTheConfigApplies(t *testing.T) {
	dev := newDevice(t)
	for name, keys := range map[string][]string{
		"bert-ranker":           {"hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"},
		"roberta-classifier":    {"hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout"},
		"distilbert-classifier": {"dropout", "attention_dropout", "seq_classif_dropout"},
		"modernbert-tagger":     {"embedding_dropout", "attention_dropout", "mlp_dropout", "classifier_dropout"},
		"qwen3-old":             {"attention_dropout"},
	} {
		for _, on := range append(keys, "none") {
			folder := files(name)
			for _, key := range keys {
				set(folder, "config.json", key, "0")
			}
			set(folder, "config.json", on, "0.5")
			m, g := must(pretrained.LoadFS(dev, folder, pretrained.Truncate())), graph.New(dev, graph.Seed(1))
			with := loss(g, m)
			g.SetDropout(false)
			if d := must(with.Sub(loss(g, m)).Abs().Scalar()); (d > 1e-4) != (on != "none") {
				t.Errorf("%s: dropout by %s moves the loss by %v", name, on, d)
			}
		}
	}
}

func TestLabelsKeepTheFoldersHeadOnlyIfTheyAreItsOwn(t *testing.T) {
	dev := newDevice(t)
	own := weightsOf(tiny(t, dev, "distilbert-classifier").Params())
	if !slices.Equal(weightsOf(tiny(t, dev, "distilbert-classifier", pretrained.TextLabels("sad", "calm", "glad")).Params()), own) {
		t.Error("the trained head is lost")
	}
	const last = 3*8 + 3
	other, rest := weightsOf(tiny(t, dev, "distilbert-classifier", pretrained.TextLabels("a", "b", "c")).Params()), len(own)-last
	if !slices.Equal(other[:rest], own[:rest]) || slices.Equal(other[rest:], own[rest:]) {
		t.Error("just the last layer should be new")
	}
}

func TestModelsShareACollection(t *testing.T) {
	dev := newDevice(t)
	params, alone := graph.NewParams(dev), tiny(t, dev, "bert-old")
	for range 2 {
		m := tiny(t, dev, "bert-old", pretrained.Under(params, "encoder"))
		near(t, "the vector", must(m.Embed(t.Context(), "a b"))[0].Vector, must(alone.Embed(t.Context(), "a b"))[0].Vector)
	}
	if got, want := len(params.All()), 2*len(alone.Params().All()); got != want {
		t.Errorf("there are %d parameters, want %d", got, want)
	}
}

func TestAnEncoderInASubfolderIsSaved(t *testing.T) {
	dev, folder := newDevice(t), files("mpnet-embedder")
	for _, name := range []string{"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"} {
		folder["0_Transformer/"+name] = folder[name]
		delete(folder, name)
	}
	folder["modules.json"].Data = bytes.Replace(folder["modules.json"].Data, []byte(`"path": ""`), []byte(`"path": "0_Transformer"`), 1)
	for _, options := range [][]pretrained.Option{nil, {pretrained.TextLabels("a", "b")}} {
		m, dir := must(pretrained.LoadFS(dev, folder, options...)), t.TempDir()
		check(t, m.Save(dir))
		near(t, "the vector", must(must(pretrained.Load(dev, dir)).Embed(t.Context(), "a"))[0].Vector, must(m.Embed(t.Context(), "a"))[0].Vector)
	}
}
