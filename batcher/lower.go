package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// rule lowers a batch of one op. The backward half gets only the units that a
// gradient has reached, and gives shares of it to their operands.
type rule struct {
	forward, backward func(l *lowerer, batch []int32)
}

var rules = [tape.NumOps]rule{
	tape.Input:       {(*lowerer).input, (*lowerer).nothing},
	tape.Param:       {(*lowerer).param, (*lowerer).paramGrad},
	tape.Lookup:      {(*lowerer).lookup, (*lowerer).lookupGrad},
	tape.Extern:      {(*lowerer).extern, (*lowerer).nothing},
	tape.Uniform:     {(*lowerer).uniform, (*lowerer).nothing},
	tape.Elem:        {(*lowerer).elementwise, (*lowerer).elementwiseGrad},
	tape.Excerpt:     {(*lowerer).excerpt, (*lowerer).excerptGrad},
	tape.View:        {(*lowerer).copyView, (*lowerer).copyViewGrad},
	tape.Take:        {(*lowerer).take, (*lowerer).takeGrad},
	tape.Put:         {(*lowerer).put, (*lowerer).putGrad},
	tape.Concat:      {(*lowerer).concat, (*lowerer).concatGrad},
	tape.Sum:         {(*lowerer).sum, (*lowerer).sumGrad},
	tape.Custom:      {(*lowerer).custom, (*lowerer).customGrad},
	tape.Product:     {(*lowerer).nothing, (*lowerer).productGrad},
	tape.MatMul:      {(*lowerer).matMul, (*lowerer).matMulGrad},
	tape.Reduce:      {(*lowerer).reduce, (*lowerer).reduceGrad},
	tape.Normalize:   {(*lowerer).normalize, (*lowerer).normalizeGrad},
	tape.Index:       {(*lowerer).index, (*lowerer).indexGrad},
	tape.Scatter:     {(*lowerer).scatter, (*lowerer).scatterGrad},
	tape.TopK:        {(*lowerer).topK, (*lowerer).nothing},
	tape.Invert:      {(*lowerer).invert, (*lowerer).nothing},
	tape.Rotate:      {(*lowerer).rotate, (*lowerer).rotateGrad},
	tape.Standardize: {(*lowerer).standardize, (*lowerer).standardizeGrad},
	tape.Attend:      {(*lowerer).attend, (*lowerer).attendGrad},
}

// lowerer writes batches into a plan.
type lowerer struct {
	*dag
	gradients
	weightGradients
	matMuls
	customs
	products

	plan   *plan.Plan
	gather plan.Gatherer
	joint  arena // for attendGradJointly
	rows   table
	err    error // the first failure of a backward pass

	uploaded int       // how much of the tape's data is on the device
	inputs   plan.Addr // where position 0 of that data would lie, for this flush's inputs

	// Working memory for one batch.
	words         []uint64
	in, out, dims []plan.Seq
	key           []uint64
}

func (*lowerer) nothing([]int32) {}

// differentiate lowers the backward pass of a batch.
func (l *lowerer) differentiate(batch []int32) {
	sig := l.signatureOf(batch[0])
	// Nodes recorded after a flush may read the products that a group absorbed.
	if sig.products > 0 && len(l.reached(batch, -sig.products, 0)) > 0 {
		for _, f := range sig.feeds {
			if f.kind == fromProduct {
				l.settleProducts(l.reached(batch, int32(f.value), int32(f.value)+1), f)
			}
		}
	}
	if batch = l.reached(batch, 0, sig.results); len(batch) > 0 && l.err == nil {
		rules[sig.op].backward(l, batch)
	}
}

func (l *lowerer) begin(p *plan.Plan) {
	l.plan, l.err = p, nil
	p.Serial = !l.runs(planning.Phases)
}

// newKept adds a buffer for values, whose size the caller sets.
func (l *lowerer) newKept() plan.Addr { return l.plan.NewBuffer(0, !l.cfg.Transient) }

// column returns memory for one word a unit, which lasts until the next call.
func (l *lowerer) column(batch []int32) []uint64 {
	l.words = flat.Resized(l.words, len(batch))
	return l.words
}

// operandAddrs lists the address of operand k of each unit.
func (l *lowerer) operandAddrs(batch []int32, k int) plan.Seq {
	words, units, operands, values := l.column(batch), l.units, l.operands, l.values
	for i, u := range batch {
		r := &operands[int(units[u].first)+k]
		words[i] = uint64(values[r.value].addr.Plus(int(r.offset)))
	}
	return l.plan.List(words)
}

// placeResults gives result k of each unit its memory, end to end in a new
// buffer. It leaves the addresses in l.words.
func (l *lowerer) placeResults(batch []int32, k int) {
	words, units, values := l.column(batch), l.units, l.values
	addr := l.newKept()
	for i, u := range batch {
		v := &values[int(units[u].result)+k]
		v.addr, words[i], addr = addr, uint64(addr), addr.Plus(int(v.size))
	}
	l.plan.EndBuffer(addr)
}

// resultAddrs lists the address of result k of each unit.
func (l *lowerer) resultAddrs(batch []int32, k int) plan.Seq {
	words, units, values := l.column(batch), l.units, l.values
	for i, u := range batch {
		words[i] = uint64(values[int(units[u].result)+k].addr)
	}
	return l.plan.List(words)
}

// newResults places result k of each unit and lists the addresses.
func (l *lowerer) newResults(batch []int32, k int) plan.Seq {
	l.placeResults(batch, k)
	return l.plan.List(l.words)
}

func (l *lowerer) resultOf(u int32) *value { return &l.values[l.units[u].result] }

// sizes lists the size of each unit's results.
func (l *lowerer) sizes(batch []int32) plan.Seq {
	words := l.column(batch)
	for i, u := range batch {
		words[i] = uint64(l.resultOf(u).size)
	}
	return l.plan.List(words)
}

// attrs lists the product of some of each unit's attributes.
func (l *lowerer) attrs(batch []int32, which ...int) plan.Seq {
	words := l.column(batch)
	for i, u := range batch {
		attrs := l.attrsOf(u)
		words[i] = 1
		for _, k := range which {
			words[i] *= attrs[k]
		}
	}
	return l.plan.List(words)
}

// firstAttrs lists each of the first n attributes of the units. The result lasts
// until the next call.
func (l *lowerer) firstAttrs(batch []int32, n int) []plan.Seq {
	rows := len(batch)
	l.words, l.dims = flat.Resized(l.words, n*rows), l.dims[:0]
	for i, u := range batch {
		for k, attr := range l.attrsOf(u)[:n] {
			l.words[k*rows+i] = attr
		}
	}
	for k := range n {
		l.dims = append(l.dims, l.plan.List(l.words[k*rows:][:rows]))
	}
	return l.dims
}
