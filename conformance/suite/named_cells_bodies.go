package suite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/planning"
)

const cellSize = 4

// cellModel is what the functions under test capture.
type cellModel struct {
	params            *graph.Params
	w, v, b, u, words *graph.Param
	named             bool       // its functions are cells, and not written out
	captured          graph.Expr // a computed vector
}

func newCellModel(s setting, named bool) *cellModel {
	p, square, vec, random := s.params(), graph.Dims(cellSize, cellSize), graph.Dims(cellSize), graph.Uniform(-0.75, 0.75)
	return &cellModel{
		params: p, named: named, words: p.AddTable("words", 8, vec, random),
		w: p.Add("w", square, random), v: p.Add("v", square, random), b: p.Add("b", vec, random), u: p.Add("u", vec, random),
	}
}

func cellIf[In, Out any](named bool, f func(In) Out) func(In) Out {
	if named {
		return graph.Cell(f)
	}
	return f
}

func (m *cellModel) layer(x graph.Expr) graph.Expr {
	return graph.Affine(x.Graph().Param(m.b), x.Graph().Param(m.w), x).Tanh()
}

// negate changes the values of some parameters.
func negate(t *testing.T, params ...*graph.Param) {
	for _, p := range params {
		data := values(t, p)
		for i := range data {
			data[i] = -data[i]
		}
		must(t, p.SetValues(data))
	}
}

// cellOperands has an x and an h of one shape. Its extra is the zero Expr in every other call.
type cellOperands struct{ x, h, extra graph.Expr }

// cellResults begins with the next h.
type cellResults [4]graph.Expr

type cellBody struct {
	name   string
	inFull bool
	record func(m *cellModel, g *graph.Graph, in cellOperands) cellResults
}

var (
	innerCell = graph.Cell(func(in [2]graph.Expr) [2]graph.Expr { return innerFunction(in) })
	innerOp   = graph.NewOp("Sin", func(xs []graph.Expr) graph.Expr { return xs[0].Sin() },
		func(xs []graph.Expr, _, dy graph.Expr) []graph.Expr {
			return []graph.Expr{cosineCell([2]graph.Expr{xs[0], dy})}
		})
	cosineCell = graph.Cell(func(in [2]graph.Expr) graph.Expr { return in[0].Cos().Mul(in[1]) })
)

func innerFunction(in [2]graph.Expr) [2]graph.Expr {
	return [2]graph.Expr{in[0].Mul(in[1]).Dropout(0.25).Tanh(), in[0].Sub(in[1])}
}

var cellBodies = []cellBody{
	{"several results", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		c := m.layer(in.x).Add(g.Param(m.v).MatMul(in.h).Sigmoid())
		return cellResults{c.Tanh(), c, c.SquaredNorm(), c}
	}},
	{"zero Exprs", false, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		if in.extra.Graph() == nil {
			return cellResults{m.layer(in.h), 3: in.x.Sin()}
		}
		return cellResults{m.layer(in.h).Mul(in.extra), 2: in.extra.Neg()}
	}},
	{"results that are operands", false, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		return cellResults{in.x, m.layer(in.h), in.h, in.extra}
	}},
	{"nothing but operands", false, func(_ *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		return cellResults{in.x, in.h}
	}},
	{"results of weights alone", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		return cellResults{m.layer(in.h), g.Param(m.w), g.Param(m.u).Tanh(), g.Constant(graph.Dims(2), 3)}
	}},
	{"results that are views", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		h := m.layer(in.h)
		return cellResults{h, h.Transpose(), g.Param(m.v).Transpose(), in.x.Slice(0, 1, 3)}
	}},
	{"joins and views", false, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		both := graph.Concat(0, in.x, m.layer(in.h)).Sin()
		h := graph.Sum(both.Slice(0, 0, cellSize), both.Slice(0, 1, 1+cellSize), in.h).Tanh()
		return cellResults{h, in.x.Transpose().MatMul(h), graph.Concat(1, h, in.x, h, in.h, in.x).Transpose().Sum(0)}
	}},
	{"LayerNorm", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		return cellResults{m.layer(in.h).Add(in.x).LayerNorm(g.Param(m.u), g.Param(m.b), 0)}
	}},
	{"Attend", false, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		h := graph.Attend(m.layer(in.h), in.x, in.x, graph.Attention{Heads: 2, Dropout: 0.25})
		return cellResults{h.Dropout(0.25), graph.Attend(h, in.h, in.x, graph.Attention{Causal: true, Dropout: 0.5})}
	}},
	{"Attend on weights alone", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		w := g.Param(m.w)
		return cellResults{graph.Attend(w, w, g.Param(m.v), graph.Attention{Dropout: 0.25}).Tanh().MatMul(in.h).Dropout(0.25)}
	}},
	{"random draws", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		in.x.Dropout(0.5) // unused, but it takes a key
		h := g.Param(m.w).Dropout(0.25).MatMul(in.h.Dropout(0.25, 1)).Add(in.x.Noise(0.5)).Tanh()
		return cellResults{h, g.RandomUniform(graph.Dims(3), -1, 1)}
	}},
	{"dropout off for a while", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		defer g.SetDropout(g.Dropout())
		h := in.h.Dropout(0.25)
		g.SetDropout(false)
		return cellResults{m.layer(h).Dropout(0.5)}
	}},
	{"expressions of weights", false, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		w, v := g.Param(m.w), g.Param(m.v)
		h := w.Add(v.Transpose()).Tanh().MatMul(in.h).Add(w.MatMul(g.Param(m.u))).Tanh()
		return cellResults{h, v.Slice(0, 1, 3).MatMul(in.x), v.Transpose().MatMul(h)}
	}},
	{"a long body", false, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		h := m.layer(in.h)
		for range 40 {
			h = h.Scale(0.5).Add(in.x).Sin()
		}
		return cellResults{h}
	}},
	{"a cell in a cell", false, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		inner := innerFunction
		if m.named {
			inner = innerCell
		}
		out := inner(inner([2]graph.Expr{m.layer(in.h), in.x}))
		return cellResults{out[0], out[1]}
	}},
	{"an input", true, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		return cellResults{m.layer(in.h.Dropout(0.25)).Mul(vector(g, 1, -1, 0.5, 0))}
	}},
	{"a lookup", true, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		return cellResults{m.layer(in.h).Mul(g.Lookup(m.words, 3))}
	}},
	{"an Op", true, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		return cellResults{innerOp.Apply(m.layer(in.h))}
	}},
	{"a captured Expr", true, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		return cellResults{m.layer(in.h).Mul(m.captured)}
	}},
	{"a captured result", true, func(m *cellModel, _ *graph.Graph, in cellOperands) cellResults {
		return cellResults{m.layer(in.h), m.captured}
	}},
	{"dropout switched", true, func(m *cellModel, g *graph.Graph, in cellOperands) cellResults {
		g.SetDropout(!g.Dropout())
		return cellResults{m.layer(in.h).Dropout(0.25)}
	}},
}

// cellRun applies one body to sequences.
type cellRun struct {
	*cellModel
	t     *testing.T
	g     *graph.Graph
	step  func(cellOperands) cellResults
	exprs []graph.Expr // all inputs and results
	outcome
}

func (b cellBody) newRun(t *testing.T, s setting, named bool) *cellRun {
	m := newCellModel(s, named)
	return &cellRun{cellModel: m, t: t, step: cellIf(named, func(in cellOperands) cellResults { return b.record(m, in.x.Graph(), in) })}
}

// cellShapes has vectors, matrices of several widths, and a minibatch.
var cellShapes = []graph.Shape{
	graph.Dims(cellSize), graph.Dims(cellSize, 3), graph.Dims(cellSize), graph.Dims(cellSize, 2), graph.Dims(cellSize).Batched(2),
}

func (r *cellRun) input(s graph.Shape) graph.Expr {
	data := make([]float32, s.Size())
	for i := range data {
		data[i] = float32((5*i+3*len(r.exprs))%7-3) / 4
	}
	r.exprs = append(r.exprs, r.g.Input(s, data))
	return r.exprs[len(r.exprs)-1]
}

// advance takes some steps, whose operands are also views and parameters.
func (r *cellRun) advance(h graph.Expr, steps int) graph.Expr {
	for i := range steps {
		in := cellOperands{x: r.input(h.Shape()), h: h}
		if s := h.Shape(); i == 2 && s.Rank() == 2 {
			in.x = r.input(graph.Dims(s.Dim(1), s.Dim(0))).Transpose()
		}
		if i%2 == 1 {
			in.extra = r.g.Param(r.u)
		}
		r.captured = r.input(graph.Dims(cellSize)).Tanh()
		out := r.step(in)
		for _, x := range out {
			if x.Graph() != nil {
				r.exprs = append(r.exprs, x)
			}
		}
		h = out[0]
	}
	return h
}

func (r *cellRun) sequences(steps int) (last []graph.Expr) {
	for _, s := range cellShapes {
		last = append(last, r.advance(r.input(s), steps))
	}
	return last
}

func (r *cellRun) advanceAll(states []graph.Expr) {
	for _, h := range states {
		r.advance(h, 2)
	}
}

func (r *cellRun) read() {
	all, err := graph.Read(r.exprs...)
	must(r.t, err)
	for i, data := range all {
		r.add(fmt.Sprint("expression ", i), data)
	}
}

func (r *cellRun) train() {
	var terms []graph.Expr
	for _, x := range r.exprs {
		terms = append(terms, x.Sin().Mean().Sum(graph.Batch))
	}
	must(r.t, r.g.Backward(graph.Mean(terms...).Scale(8)))
	r.addGradients(r.t, r.params)
	r.read()
}

func trainCells(r *cellRun) {
	r.sequences(3)
	r.train()
}

// flushCells calls definitions of earlier flushes, on results of those.
func flushCells(r *cellRun) {
	last := r.sequences(3)
	r.read()
	r.advanceAll(last)
	r.read()
	r.advanceAll(last)
	r.read()
}

func revertCells(r *cellRun) {
	last := r.sequences(1)
	for range 2 {
		kept := len(r.exprs)
		r.g.Checkpoint()
		r.advanceAll(last)
		r.read()
		r.advanceAll(last)
		must(r.t, r.g.Revert())
		r.exprs = r.exprs[:kept]
	}
	r.advanceAll(last)
	r.read()
}

func changeCells(r *cellRun) {
	last := r.sequences(2)
	r.read()
	for _, p := range []*graph.Param{r.w, r.b, r.v} {
		negate(r.t, p)
		r.exprs = nil
		r.advanceAll(last)
		r.read()
	}
}

func eachCells(r *cellRun) {
	must(r.t, r.g.Each(r.t.Context(), len(cellShapes), func(g *graph.Graph, i int) error {
		g.SetDropout(i != 2)
		h := r.advance(r.input(cellShapes[i]), 2)
		_, err := h.Values()
		r.advance(h, 1+i%2)
		return err
	}))
	r.read()
}

// cellUse is a way to use a cell.
type cellUse struct {
	name     string
	strategy batcher.Strategy
	off      planning.Pass
	options  []graph.Option
	served   bool
	run      func(*cellRun)
}

var cellUses = []cellUse{
	{name: "training", run: func(r *cellRun) {
		trainCells(r)
		for i, x := range r.exprs[:len(r.exprs)/2] {
			r.add(fmt.Sprint("gradient of expression ", i), gradient(r.t, x))
		}
		r.g.Reset()
		r.exprs = nil
		r.w.SetFrozen(true)
		r.u.SetFrozen(true)
		trainCells(r)
	}},
	{name: "depth", strategy: batcher.Depth, run: trainCells},
	{name: "agenda", strategy: batcher.Agenda, run: trainCells},
	{name: "none", strategy: batcher.None, run: trainCells},
	{name: "without views", off: planning.Views, run: trainCells},
	{name: "without fusing and merging", off: planning.Fuse | planning.Merge, run: trainCells},
	{name: "Debug", options: []graph.Option{graph.Debug()}, run: func(r *cellRun) { r.advance(r.input(cellShapes[1]), 3); r.train() }},
	{name: "flushes", run: func(r *cellRun) { flushCells(r); r.train() }},
	{name: "Inference", options: []graph.Option{graph.Inference()}, run: flushCells},
	{name: "Revert", run: func(r *cellRun) { revertCells(r); r.train() }},
	{name: "changed weights", run: changeCells},
	{name: "Each", run: func(r *cellRun) { eachCells(r); r.train() }},
	{name: "served", served: true, run: func(r *cellRun) { r.g.SetDropout(true); flushCells(r) }},
	{name: "served with Revert", served: true, run: revertCells},
	{name: "served with Each", served: true, run: eachCells},
	{name: "served with changed weights", served: true, run: changeCells},
}

func (u cellUse) outcome(t *testing.T, s setting, b cellBody, named bool) outcome {
	r := b.newRun(t, s, named)
	defer r.params.Close()
	run := func(g *graph.Graph) error {
		r.g = g
		u.run(r)
		return g.Err()
	}
	if u.served {
		must(t, newServer(t, s.dev, graph.Seed(0)).Do(t.Context(), run, graph.Stream(0)))
	} else {
		must(t, run(s.graph(u.options...)))
		must(t, r.g.Close())
	}
	return r.outcome
}

// agreesWrittenOut compares a cell with its function, in every use.
func (b cellBody) agreesWrittenOut(t *testing.T, dev *exec.Device, ref setting) {
	for _, u := range cellUses {
		t.Run(u.name, func(t *testing.T) {
			s := setting{dev, u.strategy, u.off}
			u.outcome(t, s, b, true).compare(t, s, Tolerance, u.outcome(t, ref, b, false))
		})
	}
	t.Run("nodes", func(t *testing.T) {
		s := setting{dev: dev, strategy: batcher.Auto}
		got, results := b.nodesOfCalls(t, s, true)
		want := slices.Repeat([]int{results}, len(got))
		if b.inFull {
			want, _ = b.nodesOfCalls(t, s, false)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the calls record %v nodes, want %v", got, want)
		}
	})
}

// nodesOfCalls counts those of each call after the first, and the results of one.
func (b cellBody) nodesOfCalls(t *testing.T, s setting, named bool) (nodes []int, results int) {
	r := b.newRun(t, s, named)
	r.g = s.graph()
	r.captured = r.input(cellShapes[0])
	in := cellOperands{x: r.captured, h: r.input(cellShapes[0])}
	for _, x := range r.step(in) {
		if x.Graph() != nil {
			results++
		}
	}
	for range 4 {
		before := r.g.Stats().Nodes
		r.step(in)
		nodes = append(nodes, r.g.Stats().Nodes-before)
	}
	must(t, r.g.Forward())
	return nodes, results
}
