package work

import (
	"errors"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Work is counted in floats that are read or written. These are the prices of all else, roughly
// as on one core.
const (
	productsPerFloat = 8 // multiply-adds
	floatsPerWord    = 8 // of a table, which the host must make
	floatsPerNode    = 64
	floatsPerStep    = 1024
)

// meter is a backend that has no memory and runs nothing. It counts the work that it is given.
type meter struct {
	end    plan.Addr
	floats int
	packed map[packing]int // bytes
}

// packing is a copy of a weight that the CPU keeps for its products, outside the device's heap.
type packing struct {
	weight     *plan.Weight
	transposed bool
}

func (*meter) Info() device.Info         { return device.Info{Name: "meter"} }
func (*meter) Free(plan.Addr) error      { return nil }
func (*meter) Wait() error               { return nil }
func (*meter) Shrink() error             { return nil }
func (*meter) Counters() device.Counters { return device.Counters{} }
func (*meter) Close() error              { return nil }

func (m *meter) Alloc(bytes int64) (plan.Addr, error) {
	addr := m.end + device.Alignment
	m.end = addr + plan.Addr(bytes/device.Alignment+1)*device.Alignment
	return addr, nil
}

func (m *meter) Run(p *plan.Plan) error {
	m.floats += floatsPerWord*len(p.Words) + floatsPerStep*len(p.Steps)
	for _, upload := range p.Uploads {
		m.floats += len(upload.Host)
	}
	for i := range p.Steps {
		s := &p.Steps[i]
		m.floats += stepWork(p, s)
		if s.Kind == plan.Product {
			m.packed[packing{s.Weight, s.TransA}] = 4 * s.Weight.Rows * s.Weight.Cols
		}
	}
	return nil
}

func productWork(m, n, k int) int { return m*n*k/productsPerFloat + m*k + k*n + m*n }

func stepWork(p *plan.Plan, s *plan.Step) (floats int) {
	switch s.Kind {
	case plan.Product:
		return productWork(s.Weight.Rows, s.Rows, s.Weight.Cols)
	case plan.Outer:
		return productWork(p.Int(p.Dim(s)[0], 0), p.Int(p.Dim(s)[1], 0), s.Rows)
	}
	for row := range s.Rows {
		floats += rowWork(p, s, row)
	}
	return floats
}

func rowWork(p *plan.Plan, s *plan.Step, row int) int {
	d := func(i int) int { return p.Int(p.Dim(s)[i], row) }
	operands := 0
	for _, seqs := range [][]plan.Seq{p.In(s), p.Out(s)} {
		for _, seq := range seqs {
			operands += int(min(seq.Len, 1))
		}
	}
	switch s.Kind {
	case plan.Map, plan.Random:
		return operands * d(0)
	case plan.Gather:
		return d(0) * (1 + p.Int(p.Dim(s)[1], row+1) - d(1))
	case plan.MatMul:
		return productWork(d(0), d(1), d(2))
	case plan.Strided:
		return operands * d(0) * d(1) * d(2) * d(3)
	case plan.Reduce:
		return d(0) * (d(1) + 1) * d(2)
	case plan.Normalize, plan.Rotate:
		return operands * d(0) * d(1) * d(2)
	case plan.Standardize, plan.StandardizeGrad:
		return operands * d(0) * d(1)
	case plan.Index:
		return operands * d(0) * d(2) * d(3)
	case plan.Scatter, plan.TopK:
		return d(0) * (d(1) + 2*d(2)) * d(3)
	case plan.Invert:
		return d(0) * d(0) * d(0)
	case plan.Attend, plan.AttendGrad:
		var words [plan.AttentionDims]uint64
		for i := range words {
			words[i] = uint64(d(i))
		}
		var a plan.Attention
		a.SetWords(words[:])
		return operands / 2 * a.Heads * a.Queries * (a.KeySize + min(a.Keys, a.Before+a.After+1)*a.KeySize/productsPerFloat)
	default:
		panic("no price for " + s.Kind.String())
	}
}

// model adds its parameters, and returns a function that records the loss of a minibatch.
type model func(*graph.Params) func(*graph.Graph) graph.Expr

// cost is that of a step. Its memory leaves out the weights and their gradients.
type cost struct{ work, bytes, forwardBytes, batches, products int }

// count returns the cost of a step of training, other than the first.
func count(t *testing.T, m model) (c cost) {
	t.Helper()
	config, err := device.NewConfig[exec.Option](nil)
	must(t, err)
	backend := &meter{packed: map[packing]int{}}
	dev := door.NewDevice(backend, config).(*exec.Device)
	defer dev.Close()
	params, g := graph.NewParams(dev), graph.New(dev)
	loss := m(params)
	must(t, g.Backward(loss(g)))
	g.Reset()
	params.ZeroGradients()

	weights := dev.Stats().MemoryInUse
	backend.floats = 0
	y := loss(g)
	must(t, g.Forward())
	c.forwardBytes = int(dev.Stats().MemoryInUse - weights)
	must(t, g.Backward(y))
	c.work, c.bytes, c.batches = backend.floats+floatsPerNode*g.Stats().Nodes, int(dev.Stats().MemoryPeak-weights), g.Stats().Batches
	c.products = g.Stats().ProductBatches
	for _, bytes := range backend.packed {
		c.bytes += bytes
	}
	must(t, errors.Join(g.Close(), params.Close()))
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
