package table

import (
	"math/bits"

	"github.com/shoal-ml/shoal/internal/plan"
)

// product adds a Product or an Outer to the group. Who does it, and how, depends on
// its extents alone, and so does the order in which its terms are added.
func (e *Encoder) product(s *plan.Step) {
	p := e.plan
	m, n, k := extents(p, s)
	work, tensor := int64(m)*int64(n)*int64(k), e.Tensor.takes(m, n, k)
	beatsBLAS := tensor && (e.Arithmetic.Exact() || work < e.Tensor.Until)
	if work >= e.Wide && !beatsBLAS {
		e.blasProduct(s, m, n, k)
		return
	}
	d := factors{m: m, n: n, k: k, byWeight: s.Kind == plan.Product}
	if in := p.In(s); d.byWeight {
		d.a, d.b, d.transA = plan.Seq{Base: uint64(s.Weight.Addr), Stride: 4 * int64(s.Weight.Rows), Len: int32(s.Weight.Cols)}, in[0], s.TransA
	} else {
		d.a, d.b = in[0], in[1]
	}
	out := p.Addr(p.Out(s)[0], 0)
	if tensor {
		e.tensorProduct(d, out, s.Accumulate)
	} else {
		e.addUniform(e.terms(d, 0, k, out, s.Accumulate), spread(m, n, k))
	}
}

// factors is the columns of the two matrices of a product, as they are stored.
type factors struct {
	a, b             plan.Seq
	m, n, k          int
	transA, byWeight bool
}

// terms writes the sequences of a product that has only the terms from first up to end, and returns its head.
func (e *Encoder) terms(d factors, first, end int, out plan.Addr, accumulate bool) Step {
	a, b := e.skip(d.a, first, d.transA), e.skip(d.b, first, d.byWeight)
	head := Step{
		Seqs: e.beginRecord(), Rows: 1, Inputs: 2, Outputs: 1, Extents: 3,
		TransA: d.transA, TransB: !d.byWeight, ByWeight: d.byWeight, Accumulate: accumulate,
	}
	put(e, a, b, Seq{Base: uint64(out)}, Seq{Base: uint64(d.m)}, Seq{Base: uint64(d.n)}, Seq{Base: uint64(end - first)})
	return head
}

// skip drops a factor's first terms: floats of each vector if it is lengthwise, and otherwise vectors.
func (e *Encoder) skip(vectors plan.Seq, terms int, lengthwise bool) Seq {
	s := e.seq(vectors)
	switch {
	case terms == 0:
	case lengthwise && vectors.Listed:
		s.Base = uint64(e.beginRecord())
		for i := range int(vectors.Len) {
			put(e, e.plan.Addr(vectors, i).Plus(terms))
		}
	case lengthwise:
		s.Base += 4 * uint64(terms)
	case vectors.Listed:
		s.Base += 8 * uint64(terms)
	default:
		s.Base += uint64(s.Stride * int64(terms))
	}
	return s
}

// extents returns the sizes of a step that multiplies an m by k and a k by n matrix.
func extents(p *plan.Plan, s *plan.Step) (m, n, k int) {
	switch {
	case s.Kind == plan.Outer:
		return p.Int(p.Dim(s)[0], 0), p.Int(p.Dim(s)[1], 0), s.Rows
	case s.TransA:
		return s.Weight.Cols, s.Rows, s.Weight.Rows
	default:
		return s.Weight.Rows, s.Rows, s.Weight.Cols
	}
}

// spread cuts a product into patches. Large patches load the least, and small ones
// finish soonest, so it halves them while they leave much of a card idle.
func spread(m, n, k int) share {
	const (
		few, many    = 48, 100          // patches
		light, heavy = 1 << 14, 1 << 17 // multiply-adds in a patch
	)
	height, width := side(m), side(n)
	for {
		s, work := patches(Product, m, n, height, width), height*width*k
		halve := s.units < few && work > light || s.units < many && work > heavy
		switch {
		case !halve || max(height, width) == Quad:
			return s
		case height > width:
			height /= 2
		default:
			width /= 2
		}
	}
}

// side returns the least side of a patch that covers an extent, or else the greatest.
func side(extent int) int { return min(max(1<<bits.Len(uint(extent-1)), Quad), MaxSide) }

// patches returns the share of an m by n result.
func patches(kind Kind, m, n, height, width int) share {
	return share{method{kind, uint8(height), uint8(width), Threads}, ((m + height - 1) / height) * ((n + width - 1) / width)}
}
