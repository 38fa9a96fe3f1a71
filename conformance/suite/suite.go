// Package suite is the test suite that every device runs through the public API.
// Its reference is strategy none on the plain Go kernels, which in turn is checked
// against worked examples and finite differences.
package suite

import (
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/conformance/cells"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/planning"
)

// Opener opens a device of the kind under test.
type Opener func(t testing.TB, options ...exec.Option) *exec.Device

// Run runs all tests that look at what a device computes.
func Run(t *testing.T, open Opener) {
	runParts(t, open, []part{
		{"WorkedExamples", workedExamples},
		{"FiniteDifferences", finiteDifferences},
		{"PyTorch", agreesWithPyTorch},
		{"Masks", masksAndExtremes},
		{"ExtremeValues", extremeValues},
		{"AttributesStayApart", attributesStayApart},
		{"DebugAcceptsGoodOps", debugAcceptsGoodOps},
		{"RandomGraphs", randomGraphs},
		{"Cells", func(t *testing.T, open Opener) { cells.Run(t, open(t), Tolerance) }},
		{"ChangingWeights", changingWeights},
		{"NewVersions", newVersions},
		{"FirstValues", firstValues},
		{"Collections", collections},
		{"Models", wholeModels},
		{"Distributions", distributions},
		{"Batching", batchingPitfalls},
		{"Each", eachBatches},
		{"Server", serverBatches},
		{"Waves", waves},
		{"Lifetime", lifetimePitfalls},
		{"Training", trainingPitfalls},
		{"Optimizers", optimizers},
		{"RecurrentLayers", recurrentLayers},
		{"NamedCells", namedCells},
		{"Explain", explains},
		{"Checkpoints", checkpoints},
		{"Attention", attentionLayer},
		{"CRF", crfLayer},
		{"DependencyCRF", dependencyCRF},
		{"HierarchicalSoftmax", hierarchicalSoftmax},
	})
}

// Recording runs the tests that count batches and provoke errors. They look at no value,
// so one instruction set serves for all.
func Recording(t *testing.T, open Opener) {
	runParts(t, open, []part{{"EveryOpBatches", everyOpBatches}, {"BadOperands", badOperands}})
}

// CollectRarely is for TestMain. The suite makes many graphs and keeps few, so that by
// default the garbage collector would run every few milliseconds.
func CollectRarely() { ballast = make([]byte, 128<<20) }

// ballast adds a fixed amount to the heap's growth between collections, and is never touched.
// A higher GOGC would also multiply the largest tests' heaps, and their page faults.
var ballast []byte //nolint:unused // the collector counts it

// part is a group of tests. The devices that it opens are closed for it.
type part struct {
	name string
	run  func(*testing.T, Opener)
}

func runParts(t *testing.T, open Opener, parts []part) {
	for _, part := range parts {
		t.Run(part.name, func(t *testing.T) {
			t.Parallel()
			part.run(t, func(t testing.TB, options ...exec.Option) *exec.Device {
				dev := open(t, options...)
				t.Cleanup(func() { must(t, dev.Close()) })
				return dev
			})
		})
	}
}

// Tolerance is how far batching may move a value: by Tolerance·(1 + |reference|).
const Tolerance = 5e-5

var strategies = []batcher.Strategy{batcher.None, batcher.Depth, batcher.Agenda, batcher.Auto}

// setting is one way to run a graph.
type setting struct {
	dev      *exec.Device
	strategy batcher.Strategy
	off      planning.Pass
}

// unbatched is the setting that the others are compared with.
func unbatched(t testing.TB) setting {
	dev := exec.NewCPU(exec.Instructions("generic"), exec.Threads(1))
	t.Cleanup(func() { must(t, dev.Close()) })
	return setting{dev: dev, strategy: batcher.None}
}

func (s setting) String() string { return s.strategy.String() + " without [" + s.off.String() + "]" }

// stride has even small graphs matched while they are recorded, on any device.
const stride = 24

// graph returns a graph that draws as every other does, unless the options have a seed.
func (s setting) graph(options ...graph.Option) *graph.Graph {
	return graph.New(s.dev, append([]graph.Option{
		graph.Seed(0), graph.Autobatch(s.strategy), door.Planning(planning.Config{Off: s.off, Verify: true, Stride: stride}).(graph.Option),
	}, options...)...)
}

func (s setting) params() *graph.Params { return graph.NewParams(s.dev, graph.Seed(1)) }

// scenario is a test that every strategy must pass.
type scenario struct {
	name string
	run  func(t *testing.T, s setting)
}

func runScenarios(t *testing.T, dev *exec.Device, scenarios []scenario) {
	for _, c := range scenarios {
		for _, strategy := range strategies {
			t.Run(c.name+"/"+strategy.String(), func(t *testing.T) { c.run(t, setting{dev: dev, strategy: strategy}) })
		}
	}
}
