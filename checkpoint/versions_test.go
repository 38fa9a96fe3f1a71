package checkpoint_test

import (
	"bytes"
	"embed"
	"math"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/nn"
	"github.com/shoal-ml/shoal/optim"
)

//go:embed testdata/*.safetensors
var testdata embed.FS

// version1 was written by the first release, and is never to be written again.
const version1 = "testdata/version1.safetensors"

func version1Bytes(t testing.TB) []byte {
	file, err := testdata.ReadFile(version1)
	must(t, err)
	return file
}

// run has the model and all the state of version1.
type run struct {
	params *graph.Params
	adam   *optim.Optimizer
	g      *graph.Graph
	note   string
	tags   []string
}

func newRun(t testing.TB) *run {
	dev := newDevice(t)
	params := graph.NewParams(dev)
	nn.NewLinear(params.Sub("out"), 3, 2)
	params.Add("cube", graph.Dims(2, 3, 4), graph.Uniform(0, 1))
	params.AddTable("wörter", 5, graph.Dims(3), graph.Glorot())
	params.AddTable("matrices", 4, graph.Dims(2, 3), graph.Glorot())
	adam := optim.NewAdam(params, 1, optim.Betas(0.5, 0.75), optim.CumulativeAverage(), optim.Cyclical(0.125, 0.375, 2, 1))
	return &run{params: params, adam: adam, g: graph.New(dev)}
}

func (r *run) state() []checkpoint.Option {
	return []checkpoint.Option{
		checkpoint.Optimizer(r.adam), checkpoint.Generator(r.g),
		checkpoint.Metadata("note", &r.note), checkpoint.Metadata("tags", &r.tags),
	}
}

// step gives every weight the same gradient.
func (r *run) step(t testing.TB, gradient float32) {
	r.g.Reset()
	var sums []graph.Expr
	for _, p := range r.params.All() {
		sums = append(sums, r.g.Param(p).Sum())
	}
	must(t, r.g.Backward(graph.Sum(sums...).Scale(gradient)))
	must(t, r.adam.Step())
}

// digits returns the values of a parameter of version1. As NumPy sees it, the digits
// of an element are its indices.
func digits(p *graph.Param) []float32 {
	s, table := p.Shape(), p.Name() == "wörter" || p.Name() == "matrices"
	all := make([]float32, s.Size())
	for i := range all {
		var indices []int
		for axis, rest := 0, i; axis < s.Rank(); axis++ {
			indices, rest = append(indices, rest%s.Dim(axis)), rest/s.Dim(axis)
		}
		if last := len(indices) - 1; table {
			indices = slices.Concat(indices[last:], indices[:last])
		}
		for _, index := range indices {
			all[i] = 10*all[i] + float32(index)
		}
	}
	return all
}

func TestVersion1Loads(t *testing.T) {
	f, err := checkpoint.OpenFS(testdata, version1)
	must(t, err)
	r := newRun(t)
	must(t, f.Load(r.params, r.state()...))
	for _, p := range r.params.All() {
		equal(t, p.Name(), values(t, p), digits(p)...)
	}
	g, _, err := door.Generator(r.g)
	must(t, err)
	if r.note != "a \"quoted\" <魚>\n" || !slices.Equal(r.tags, []string{"NOUN", "VERB"}) ||
		g.Seed != math.MaxUint64 || g.Stream != 7 || g.Resets != 2 {
		t.Errorf("got %q, %q and %+v", r.note, r.tags, g)
	}

	// The file has seen two gradients of 1, so m is 3/4 and v is 7/16.
	r.step(t, 3)
	m, v := 0.75*0.5+3*0.5, 0.4375*0.75+9*0.25
	change := float32(0.25 * math.Sqrt(1-0.75*0.75*0.75) / (1 - 0.5*0.5*0.5) * m / math.Sqrt(v))
	near(t, "the bias after one more step", values(t, r.params.All()[1]), 0-change, 1-change)
	equal(t, "the next rate", []float32{r.adam.Rate()}, 0.375)
}

// Python's view of the committed files, in testdata/test_files.py, is thus its view of ours.
func TestVersion2IsWhatIsWritten(t *testing.T) {
	version2, err := testdata.ReadFile("testdata/version2.safetensors")
	must(t, err)
	for _, file := range [][]byte{version1Bytes(t), version2} {
		r := newRun(t)
		must(t, load(file, r.params, r.state()...))
		must(t, load(file, r.params, append(r.state(), checkpoint.IgnoreSettings())...)) // no setting differs
		if !bytes.Equal(written(t, r.params, r.state()...), version2) {
			t.Error("the file comes out differently")
		}
	}
}
