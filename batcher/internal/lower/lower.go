// Package lower writes the batches of a schedule as the steps of a plan, forward and backward.
//
// The values of an op lie in a column, with a row for each instance, and a batch is a few ranges
// of rows. So an operand from the same cell is a base and a stride, whatever the number of rows,
// and so is its gradient. Only an operand from outside takes a word for each row.
package lower

import (
	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/batcher/internal/gradient"
	"github.com/shoal-ml/shoal/batcher/internal/schedule"
	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

type (
	batch   = schedule.Batch
	segment = schedule.Segment
)

// rule lowers a batch of one op. The backward half gets only the rows that a gradient has
// reached, and gives shares of it to their operands. It is nil if the op has no gradient.
type rule struct{ forward, backward func(*Lowerer, batch) }

var rules = [tape.NumOps]rule{
	tape.Input:         {(*Lowerer).input, nil},
	tape.Param:         {(*Lowerer).param, (*Lowerer).paramGrad},
	tape.Lookup:        {(*Lowerer).lookup, (*Lowerer).lookupGrad},
	tape.Excerpt:       {(*Lowerer).excerpt, (*Lowerer).excerptGrad},
	tape.Extern:        {(*Lowerer).extern, nil},
	tape.Uniform:       {(*Lowerer).uniform, nil},
	tape.Elem:          {(*Lowerer).elementwise, (*Lowerer).elementwiseGrad},
	tape.View:          {(*Lowerer).copyView, (*Lowerer).copyViewGrad},
	tape.Take:          {(*Lowerer).take, (*Lowerer).takeGrad},
	tape.Put:           {(*Lowerer).put, (*Lowerer).putGrad},
	tape.Product:       {(*Lowerer).product, (*Lowerer).productGrad},
	tape.MatMul:        {(*Lowerer).matMul, (*Lowerer).matMulGrad},
	tape.Reduce:        {(*Lowerer).alongOwnAxis, (*Lowerer).reduceGrad},
	tape.Normalize:     {(*Lowerer).alongOwnAxis, (*Lowerer).normalizeGrad},
	tape.NegLogSoftmax: {(*Lowerer).negLogSoftmax, (*Lowerer).negLogSoftmaxGrad},
	tape.Index:         {(*Lowerer).index, (*Lowerer).indexGrad},
	tape.Scatter:       {(*Lowerer).scatter, (*Lowerer).scatterGrad},
	tape.TopK:          {(*Lowerer).topK, nil},
	tape.Invert:        {(*Lowerer).invert, nil},
	tape.Rotate:        {(*Lowerer).rotate, (*Lowerer).rotateGrad},
	tape.Concat:        {(*Lowerer).concat, (*Lowerer).concatGrad},
	tape.Append:        {(*Lowerer).appendInPlace, nil},
	tape.Sum:           {(*Lowerer).sum, (*Lowerer).sumGrad},
	tape.Standardize:   {(*Lowerer).standardize, (*Lowerer).standardizeGrad},
	tape.Attend:        {(*Lowerer).attend, (*Lowerer).attendGrad},
	tape.Custom:        {(*Lowerer).custom, (*Lowerer).customGrad},
}

// Lowerer writes the plans of one graph, and remembers where its values lie.
type Lowerer struct {
	g    *cells.Graph
	rows *schedule.Rows
	cfg  planning.Config
	plan *plan.Plan

	memory
	pass
	sums    gradient.Sums
	weights gradient.Weights

	// Working memory. None of it lasts from one batch to the next.
	scratch
	gather   plan.Gatherer
	table    steps.Table
	matMuls  steps.MatMuls
	overlay  steps.Overlay
	bands    []steps.Band
	products products
	customs  customs
}

// New returns a lowerer.
func New(g *cells.Graph, rows *schedule.Rows, cfg planning.Config) *Lowerer {
	return &Lowerer{g: g, rows: rows, cfg: cfg}
}

// BeginForward starts the plan of a flush, which sends all of its inputs in one copy.
func (l *Lowerer) BeginForward(p *plan.Plan) {
	l.begin(p)
	if data := l.g.Tape.Data[l.uploaded:]; len(data) > 0 {
		to := p.NewBuffer(len(data), !l.cfg.Transient)
		p.Upload(to, data)
		l.inputs, l.uploaded = to.Plus(-l.uploaded), len(l.g.Tape.Data)
	}
}

func (l *Lowerer) begin(p *plan.Plan) { l.plan, p.Serial = p, !l.cfg.Runs(planning.Phases) }

// Forward adds the steps of a batch.
func (l *Lowerer) Forward(b schedule.Batch) { rules[l.opOf(b).Code].forward(l, b) }

// opOf returns the first op of a batch. Its signature is that of all.
func (l *Lowerer) opOf(b batch) *cells.Op { return &l.g.Ops[b[0].Op] }
