// Package plain is the cell of nn.NewLSTM written out from primitive operations, as a
// user's own cell would be. The workload tagger-plain measures what that costs.
package plain

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/nn"
)

type lstm struct {
	wx, wh, b *graph.Param
	hidden    int
}

// NewLSTM returns a cell with the parameters and the function of nn.NewLSTM.
func NewLSTM(params *graph.Params, in, hidden int) nn.Cell {
	return &lstm{
		wx:     params.Add("wx", graph.Dims(4*hidden, in), graph.Glorot()),
		wh:     params.Add("wh", graph.Dims(4*hidden, hidden), graph.Glorot()),
		b:      params.Add("b", graph.Dims(4*hidden), graph.Constant(0)),
		hidden: hidden,
	}
}

func (l *lstm) Step(prev nn.State, x graph.Expr) nn.State {
	g, n, started := x.Graph(), l.hidden, prev.H != graph.Expr{}
	gates := g.Param(l.b).Add(g.Param(l.wx).MatMul(x))
	if started {
		gates = gates.Add(g.Param(l.wh).MatMul(prev.H))
	}
	i := gates.Slice(0, 0, n).Sigmoid()
	o := gates.Slice(0, 2*n, 3*n).Sigmoid()
	u := gates.Slice(0, 3*n, 4*n).Tanh()
	c := i.Mul(u)
	if started {
		f := gates.Slice(0, n, 2*n).Sigmoid()
		c = c.Add(f.Mul(prev.C))
	}
	return nn.State{H: o.Mul(c.Tanh()), C: c}
}
