package plantest

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/rng"
)

// definitions says in the plainest way what each primitive does to one row.
var definitions = [plan.NumKinds]func(*oracle, *plan.Step){
	plan.Map:       (*oracle).mapRow,
	plan.Gather:    (*oracle).gather,
	plan.Product:   (*oracle).product,
	plan.Outer:     (*oracle).outer,
	plan.MatMul:    (*oracle).matMul,
	plan.Strided:   (*oracle).strided,
	plan.Reduce:    (*oracle).reduce,
	plan.Normalize: (*oracle).normalize,
	plan.Random:    (*oracle).random,
	plan.Index:     (*oracle).index,
	plan.Scatter:   (*oracle).scatter,
	plan.TopK:      (*oracle).topK,
	plan.Invert:    (*oracle).invert,

	plan.Standardize:     (*oracle).standardize,
	plan.StandardizeGrad: (*oracle).standardizeGrad,
	plan.Rotate:          (*oracle).rotate,
	plan.Attend:          (*oracle).attend,
	plan.AttendGrad:      (*oracle).attendGrad,
}

func (o *oracle) replay(s *plan.Step) {
	rows := s.Rows
	if s.Kind == plan.Outer {
		rows = 1 // its rows make one result
	}
	for o.row = range rows {
		definitions[s.Kind](o, s)
	}
}

func (o *oracle) in(s *plan.Step, i int) []float32 {
	return o.from(o.plan.Addr(o.plan.In(s)[i], o.row))
}

func (o *oracle) out(s *plan.Step, i int) plan.Addr { return o.plan.Addr(o.plan.Out(s)[i], o.row) }

func (o *oracle) dim(s *plan.Step, i int) int { return o.plan.Int(o.plan.Dim(s)[i], o.row) }

func (o *oracle) gather(s *plan.Step) {
	first, end := o.dim(s, 1), o.plan.Int(o.plan.Dim(s)[1], o.row+1)
	sums := make([]sum, o.dim(s, 0))
	for source := first; source < end; source++ {
		terms, layout := o.from(o.plan.Addr(o.plan.In(s)[0], source)), o.plan.SourceLayout(s, source)
		for i := range sums {
			sums[i] = sums[i].plus(float64(terms[layout.Offset(i)]))
		}
	}
	out, layout := o.out(s, 0), o.plan.OutputLayout(s, o.row)
	for i, total := range sums {
		if end-first <= 1 {
			o.store(out, layout.Offset(i), exactly(total.value))
		} else {
			o.store(out, layout.Offset(i), total.estimate())
		}
	}
}

// matrix is a column-major matrix or its transpose.
type matrix struct {
	data         []float32
	down, across int // the distances to the next row and the next column
}

// view sees data as a rows by cols matrix, which is stored transposed if asked.
func view(data []float32, rows, cols int, transposed bool) matrix {
	if transposed {
		return matrix{data, cols, 1}
	}
	return matrix{data, 1, rows}
}

// pitched is view for stored columns that lie a pitch apart.
func pitched(data []float32, pitch int, transposed bool) matrix {
	return view(data, pitch, pitch, transposed)
}

// multiply judges the m by n product of a and b, whose inner extent is k.
func (o *oracle) multiply(out plan.Addr, a, b matrix, m, n, k int) {
	column := make([]sum, m)
	for j := range n {
		clear(column)
		for l := range k {
			factor, terms := float64(b.data[l*b.down+j*b.across]), a.data[l*a.across:]
			for i, total := range column {
				column[i] = total.plus(float64(terms[i*a.down]) * factor)
			}
		}
		for i, total := range column {
			o.store(out, i+j*m, total.estimate())
		}
	}
}

func (o *oracle) product(s *plan.Step) {
	m, k := s.Weight.Rows, s.Weight.Cols
	if s.TransA {
		m, k = k, m
	}
	o.multiply(o.out(s, 0), view(o.from(s.Weight.Addr), m, k, s.TransA), view(o.in(s, 0), k, 1, false), m, 1, k)
}

func (o *oracle) matMul(s *plan.Step) {
	m, n, k := o.dim(s, 0), o.dim(s, 1), o.dim(s, 2)
	o.multiply(o.out(s, 0), pitched(o.in(s, 0), o.dim(s, 3), s.TransA), pitched(o.in(s, 1), o.dim(s, 4), s.TransB), m, n, k)
}

func (o *oracle) outer(s *plan.Step) {
	m, n, in, out := o.dim(s, 0), o.dim(s, 1), o.plan.In(s), o.out(s, 0)
	sums := make([]sum, m*n)
	for r := range s.Rows {
		x := o.from(o.plan.Addr(in[0], r))[:m]
		for j, y := range o.from(o.plan.Addr(in[1], r))[:n] {
			for i := range x {
				sums[i+j*m] = sums[i+j*m].plus(float64(x[i]) * float64(y))
			}
		}
	}
	for i, total := range sums {
		if s.Accumulate {
			total = total.plus(float64(o.from(out)[i]))
		}
		o.store(out, i, total.estimate())
	}
}

func (o *oracle) strided(s *plan.Step) {
	in, out := o.in(s, 0), o.out(s, 0)
	for i := range o.dim(s, 0) * o.dim(s, 1) * o.dim(s, 2) * o.dim(s, 3) {
		from, rest := 0, i
		for axis := range 4 {
			from += rest % o.dim(s, axis) * o.dim(s, 4+axis)
			rest /= o.dim(s, axis)
		}
		o.store(out, i, exactly(float64(in[from])))
	}
}

func (o *oracle) random(s *plan.Step) {
	key, out := o.plan.Word(o.plan.Dim(s)[1], o.row), o.out(s, 0)
	for i := range o.dim(s, 0) {
		o.store(out, i, exactly(float64(rng.Uniform(key, i))))
	}
}

// line returns the nth line along the middle axis of an input, and the index of
// its first element.
func (o *oracle) line(s *plan.Step, input, nth int) (line []float64, start int) {
	inner, in := o.dim(s, 0), o.in(s, input)
	line = make([]float64, o.dim(s, 1))
	start = nth%inner + nth/inner*inner*len(line)
	for i := range line {
		line[i] = float64(in[start+i*inner])
	}
	return line, start
}

func (o *oracle) reduce(s *plan.Step) {
	for nth := range o.dim(s, 0) * o.dim(s, 2) {
		x, _ := o.line(s, 0, nth)
		o.store(o.out(s, 0), nth, reduceLine(s.Func, x))
	}
}

func reduceLine(f plan.Func, x []float64) estimate {
	switch f {
	case plan.ArgMax:
		return exactly(float64(argMax(x)))
	case plan.StrictArgMax:
		if at := argMax(x); x[at] > math.Inf(-1) {
			return exactly(float64(at))
		}
		return exactly(math.NaN())
	case plan.Norm:
		norm := math.Sqrt(reduceLine(plan.SumSquares, x).value)
		return estimate{norm, tolerance * norm}
	case plan.LogSumExp:
		return logSumExp(x)
	}
	var total sum
	for _, v := range x {
		if f == plan.SumSquares {
			v *= v
		}
		total = total.plus(v)
	}
	return total.estimate()
}

func logSumExp(x []float64) estimate {
	top, total := x[argMax(x)], 0.0
	switch {
	case slices.Contains(x, math.Inf(1)):
		return exactly(math.Inf(1))
	case !finite(top):
		return exactly(top)
	}
	for _, v := range x {
		total += math.Exp(v - top)
	}
	return roughly(top + math.Log(total))
}

func argMax(x []float64) (best int) {
	for i, v := range x {
		if math.IsNaN(v) {
			return i
		}
		if v > x[best] {
			best = i
		}
	}
	return best
}

func (o *oracle) normalize(s *plan.Step) {
	for nth := range o.dim(s, 0) * o.dim(s, 2) {
		x, start := o.line(s, 0, nth)
		var result func(i int) estimate
		switch s.Func {
		case plan.Softmax, plan.LogSoftmax:
			result = softmax(s.Func, x)
		case plan.Center:
			result = center(x)
		case plan.CumSum, plan.CumSumBack:
			result = cumSum(s.Func, x)
		default:
			g, _ := o.line(s, 1, nth)
			result = softmaxGrad(s.Func, x, g)
		}
		out, inner := o.out(s, 0), o.dim(s, 0)
		for i := range x {
			o.store(out, start+i*inner, result(i))
		}
	}
}

// center allows an error in proportion to the differences, and so none if there are none.
func center(x []float64) func(i int) estimate {
	var total sum
	for _, v := range x {
		total = total.plus(v - x[0])
	}
	n := float64(len(x))
	return func(i int) estimate {
		d := x[i] - x[0]
		return estimate{d - total.value/n, tolerance * (math.Abs(d) + total.size/n)}
	}
}

func cumSum(f plan.Func, x []float64) func(i int) estimate {
	order := slices.All(x)
	if f == plan.CumSumBack {
		order = slices.Backward(x)
	}
	var total sum
	sums := make([]sum, len(x))
	for i, v := range order {
		total = total.plus(v)
		sums[i] = total
	}
	return func(i int) estimate { return sums[i].estimate() }
}

func softmax(f plan.Func, x []float64) func(i int) estimate {
	top, total := x[argMax(x)], 0.0
	for _, v := range x {
		total += math.Exp(v - top)
	}
	logTotal := math.Log(total)
	return func(i int) estimate {
		if f == plan.LogSoftmax {
			return roughly(x[i] - top - logTotal)
		}
		return roughly(math.Exp(x[i]-top) / total)
	}
}

func softmaxGrad(f plan.Func, y, g []float64) func(i int) estimate {
	var total sum
	for i, v := range g {
		if f == plan.SoftmaxGrad && v != 0 {
			v *= y[i]
		}
		total = total.plus(v)
	}
	return func(i int) estimate {
		direct, first, factor := g[i], -total.value, math.Exp(y[i])
		if f == plan.SoftmaxGrad {
			direct, first, factor = 0, g[i]-total.value, y[i]
		}
		if first == 0 && !finite(factor) {
			return exactly(direct)
		}
		return sum{direct + first*factor, math.Abs(factor) * total.size}.estimate()
	}
}
