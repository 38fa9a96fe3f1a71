package cells

import (
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/planning"
)

// runner runs steps of a script in one graph.
type runner struct {
	t           *testing.T
	dev         *exec.Device
	script      *script
	g           *graph.Graph
	resets      int
	models      models
	collections []*graph.Params
	tested      *outcome       // only for the reference: what it is to be compared with
	reached     map[string]int // if it counts towards the coverage
	named       map[namedKey]*namedCell

	// The rest is about the current step.
	out            *outcome
	round, changes int
	frozen         selection
	carried        [2]state // by model
}

func newRunner(t *testing.T, dev *exec.Device, s *script, strategy batcher.Strategy, w weights) *runner {
	options := []graph.Option{graph.Seed(s.seed), graph.Autobatch(strategy), door.Planning(planning.Config{Stride: 24}).(graph.Option)}
	if s.inference {
		options = append(options, graph.Inference())
	}
	r := &runner{t: t, dev: dev, script: s, g: graph.New(dev, options...), out: new(outcome), named: map[namedKey]*namedCell{}}
	r.newModels(w)
	return r
}

func newReference(t *testing.T, dev *exec.Device, s *script, tested *outcome) *runner {
	r := newRunner(t, dev, s, batcher.None, tested.weights[0])
	r.tested = tested
	return r
}

func (r *runner) isReference() bool { return r.tested != nil }

// close is never deferred: after a panic in a flush, it would wait for the weights' lock for ever.
func (r *runner) close() {
	r.g.Close()
	for _, m := range r.models {
		if m.sgd != nil {
			m.sgd.Close()
		}
	}
	for _, params := range r.collections {
		params.Close()
	}
}

// skipTo resets the graph until it has had some number of resets, which decides its draws.
func (r *runner) skipTo(resets int) {
	for ; r.resets < resets; r.resets++ {
		r.g.Reset()
	}
}

// crowd shows the graph thousands of different small cells.
func (r *runner) crowd() {
	x := r.g.Constant(graph.Dims(r.script.sizes[0]), 1).Softmax(0)
	for i := range 5000 {
		y := x.Scale(float32(i))
		for bits := i; bits > 1; bits /= 4 {
			y = unaryOps[bits%4].apply(nil, y, y)
		}
	}
	must(r.t, r.g.Forward())
	r.skipTo(r.resets + 1)
}

// runOnce runs a step with the draws that follow some resets, and closes the runner.
func (r *runner) runOnce(st *step, resets int) *outcome {
	r.skipTo(resets)
	out := r.run(st)
	r.close()
	return out
}

func (r *runner) run(st *step) *outcome {
	r.out, r.changes, r.carried = &outcome{resets: r.resets}, 0, [2]state{}
	r.noteWeights()
	var unread []result
	for r.round = range st.rounds {
		rd := &st.rounds[r.round]
		if rd.reverted {
			carried := r.carried
			r.detour(func() { r.read("the value of", r.runRound(rd)...) })
			r.carried = carried
		} else {
			unread = append(unread, r.runRound(rd)...)
		}
	}
	r.read("the value of", unread...)
	if st.abandons {
		r.abandon(&st.rounds[0])
	}
	stats := r.g.Stats()
	r.out.schedule = schedule{stats.Batches, stats.Steps}
	r.reachStep(st)
	r.skipTo(r.resets + 1)
	return r.out
}

// detour takes back what a function records. The reference just leaves it unused.
func (r *runner) detour(record func()) {
	if r.isReference() {
		record()
		return
	}
	r.g.Checkpoint()
	record()
	must(r.t, r.g.Revert())
}

func (r *runner) read(what string, results ...result) {
	if len(results) == 0 {
		return
	}
	xs := make([]graph.Expr, len(results))
	for i, x := range results {
		xs[i] = x.Expr
	}
	all, err := graph.Read(xs...)
	must(r.t, err)
	for i, data := range all {
		r.out.add(what, results[i].place, data)
	}
}

func (r *runner) floats(data []float32, err error) []float32 {
	must(r.t, err)
	return data
}
