package checkpoint_test

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

// layers returns a collection with a linear layer of 3 inputs under each name.
func layers(t *testing.T, seed uint64, outputs int, names ...string) *graph.Params {
	params := newParams(t, seed)
	for _, name := range names {
		nn.NewLinear(params.Sub(name), 3, outputs)
	}
	return params
}

func TestParts(t *testing.T) {
	whole := layers(t, 1, 2, "enc", "encore")
	file, enc, encore := written(t, whole), values(t, whole.All()[0]), values(t, whole.All()[2])

	part := newParams(t, 2).Sub("mine")
	nn.NewLinear(part, 3, 2)
	must(t, load(file, part, checkpoint.Prefix("enc")))
	equal(t, "under a prefix", values(t, part.All()[0]), enc...)

	other := layers(t, 3, 2, "old", "new")
	fresh := values(t, other.All()[2])
	must(t, load(file, other, checkpoint.IgnoreExtra(), checkpoint.Rename(func(name string) string {
		if rest, ok := strings.CutPrefix(name, "old/"); ok {
			return "encore/" + rest
		}
		return ""
	})))
	equal(t, "renamed", values(t, other.All()[0]), encore...)
	equal(t, "left out", values(t, other.All()[2]), fresh...)

	moved := layers(t, 4, 2, "a/b")
	must(t, load(written(t, part, checkpoint.Prefix("a/b/")), moved))
	equal(t, "saved under a prefix", values(t, moved.All()[0]), enc...)
}

func TestAMismatchListsAll(t *testing.T) {
	params := layers(t, 2, 2, "fits", "new")
	nn.NewLinear(params.Sub("out"), 3, 5)
	before := written(t, params)
	fails(t, load(written(t, layers(t, 1, 2, "fits", "old", "out")), params), checkpoint.ErrMismatch,
		`the model's "new/w" [2 3] is not in the file`, `the file's "old/b" [2] is not in the model`,
		`"out/w" is [2 3] in the file and [5 3] in the model`, `"out/b" is [2] in the file and [5] in the model`)
	if !bytes.Equal(written(t, params), before) {
		t.Error("the model has changed")
	}

	one := newParams(t, 1)
	one.Add("x", graph.Dims(1), graph.Init{})
	fails(t, load(safetensors(`{"x":`+tensorJSON("I32", "1", "0,4")+`}`, "1234"), one), checkpoint.ErrMismatch, "the type I32")
}

func TestStateThatDoesNotFitChangesNothing(t *testing.T) {
	r, file := newRun(t), version1Bytes(t)
	before := written(t, r.params, r.state()...)
	for words, option := range map[string]checkpoint.Option{
		`the optimizer is "adam" in the file and "sgd"`: checkpoint.Optimizer(optim.NewSGD(r.params, 1)),
		`no use for the file's "shoal.optimizer.0.`:     checkpoint.Optimizer(optim.NewAdam(r.params, 1)),
		"1 generator(s), and the options name 2":        checkpoint.Generator(graph.New(newDevice(t))),
		`no metadata "absent"`:                          checkpoint.Metadata("absent", new(int)),
		`the metadata "tags": json`:                     checkpoint.Metadata("tags", new(int)),
	} {
		fails(t, load(file, r.params, checkpoint.Generator(r.g), checkpoint.Metadata("note", &r.note), option), checkpoint.ErrMismatch, words)
	}
	fails(t, load(written(t, r.params), r.params, checkpoint.Optimizer(r.adam)), checkpoint.ErrMismatch, "0 optimizer(s)")
	if !bytes.Equal(written(t, r.params, r.state()...), before) {
		t.Error("the run has changed")
	}
}

func TestLoadingDropsGradients(t *testing.T) {
	r := newRun(t)
	bias := r.params.All()[1]
	must(t, r.g.Backward(r.g.Param(bias).Sum()))
	must(t, load(version1Bytes(t), r.params))
	gradient, err := bias.Gradient()
	must(t, err)
	equal(t, "the gradient", gradient, 0, 0)
}

func TestBadArguments(t *testing.T) {
	r, out := newRun(t), new(bytes.Buffer)
	rename := func(name string) checkpoint.Option { return checkpoint.Rename(func(string) string { return name }) }
	for words, options := range map[string][]checkpoint.Option{
		"an option is nil":         {nil},
		"the optimizer is nil":     {checkpoint.Optimizer(nil)},
		"not made by New":          {checkpoint.Generator(nil)},
		"given twice":              {checkpoint.Optimizer(r.adam), checkpoint.Optimizer(r.adam)},
		"another collection":       {checkpoint.Optimizer(newRun(t).adam)},
		"not among the parameters": {checkpoint.Optimizer(r.adam), rename("")},
		"both renamed":             {rename("x")},
		`"shoal.x" is reserved`:    {checkpoint.Metadata("shoal.x", 1)},
		"store it as a []byte":     {checkpoint.Metadata("words", []string{"caf\xe9"})},
		"PyTorch does not apply":   {checkpoint.PyTorch()},
		"combined with DyNet":      {checkpoint.DyNet(), checkpoint.Optimizer(r.adam)},
	} {
		fails(t, checkpoint.Write(out, r.params, options...), graph.ErrArgument, words)
	}
	fails(t, checkpoint.Write(out, nil), graph.ErrArgument, "the collection is nil")
	fails(t, load(version1Bytes(t), r.params, checkpoint.Metadata("note", "")), graph.ErrArgument, "needs a pointer")
	must(t, r.g.Each(t.Context(), 1, func(g *graph.Graph, _ int) error {
		fails(t, load(version1Bytes(t), r.params, checkpoint.Generator(g)), graph.ErrArgument, "inside Each")
		return nil
	}))
	r.params.Close()
	fails(t, checkpoint.Write(out, r.params), exec.ErrClosed)
	fails(t, load(version1Bytes(t), r.params), exec.ErrClosed)
	if out.Len() > 0 {
		t.Error("something was written")
	}
}

func TestReadersSeeOneFileOrTheOther(t *testing.T) {
	dev := newDevice(t)
	params := graph.NewParams(dev)
	a, b := params.Add("a", graph.Dims(8), graph.Init{}), params.Add("b", graph.Dims(8), graph.Init{})
	other := newParams(t, 1)
	other.Add("a", graph.Dims(8), graph.Constant(1))
	other.Add("b", graph.Dims(8), graph.Constant(1))
	files := [][]byte{written(t, params), written(t, other)}

	var loading sync.WaitGroup
	defer loading.Wait()
	loading.Go(func() {
		for i := range 300 {
			if err := load(files[i%2], params); err != nil {
				t.Error(err)
			}
		}
	})
	g, server := graph.New(dev, graph.Inference()), graph.NewServer(dev)
	defer server.Close()
	compare := func(g *graph.Graph) error {
		difference, err := g.Param(a).Sub(g.Param(b)).Abs().Sum().Scalar()
		if err == nil && difference != 0 {
			t.Error("a graph has caught half of a load")
		}
		return err
	}
	for range 300 {
		g.Reset()
		if err := compare(g); !errors.Is(err, graph.ErrWeightsChanged) {
			must(t, err)
		}
		must(t, server.Do(t.Context(), compare))
		if file := written(t, params); !bytes.Equal(file, files[0]) && !bytes.Equal(file, files[1]) {
			t.Fatal("a save has caught half of a load")
		}
	}
}
