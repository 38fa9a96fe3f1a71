package table

import (
	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// packedAlignment is the alignment of the operands that cuBLAS is given.
const packedAlignment = device.Alignment

// product is a step for cuBLAS.
type product struct {
	gemm driver.Gemm
	// A result in another format goes to scratch, and from there to out.
	out        plan.Addr
	accumulate bool
}

// packed is some vectors that the group has gathered in scratch.
type packed struct {
	from          Seq
	height, count int
	to            plan.Addr
}

// blasProduct adds a product for cuBLAS to the group.
func (e *Encoder) blasProduct(s *plan.Step, m, n, k int) {
	in := e.plan.In(s)
	g := driver.Gemm{Arithmetic: e.Arithmetic, M: m, N: n, K: k, Alpha: e.Arithmetic.Compute.One()}
	if s.Kind == plan.Product {
		g.A, g.B, g.TransA = e.weight(s.Weight), e.columns(in[0], k, n), s.TransA
	} else {
		g.A, g.B, g.TransB = e.columns(in[0], m, k), e.columns(in[1], n, k), true
	}

	out := e.plan.Addr(e.plan.Out(s)[0], 0)
	g.C = out
	if g.Out != driver.Float {
		g.C = e.borrow(g.M * g.N * g.Out.Bytes())
	} else if s.Accumulate {
		g.Beta = g.Compute.One()
	}
	e.products = append(e.products, product{g, out, s.Accumulate})
}

func (e *Encoder) weight(w *plan.Weight) plan.Addr {
	if e.Arithmetic.In == driver.Float {
		return w.Addr
	}
	return e.pack(Seq{Base: uint64(w.Addr)}, w.Rows*w.Cols, 1)
}

// columns returns a dense, aligned matrix of the vectors at the given addresses.
//
// cuBLAS could take any even spacing, but it picks its algorithm by strides and
// alignment, and rows can be evenly spaced by an accident of the allocator. If it
// always sees the same layout, it always rounds the same way.
func (e *Encoder) columns(s plan.Seq, height, count int) plan.Addr {
	dense := !s.Listed && (count == 1 || s.Stride == 4*int64(height))
	if dense && s.Base%packedAlignment == 0 && e.Arithmetic.In == driver.Float {
		return plan.Addr(s.Base)
	}
	return e.pack(e.seq(s), height, count)
}

// pack gathers vectors into scratch, in the format of the products' operands, unless
// another product of the group has.
func (e *Encoder) pack(from Seq, height, count int) plan.Addr {
	for _, p := range e.packed {
		if p == (packed{from, height, count, p.to}) {
			return p.to
		}
	}
	kind := Gather
	switch e.Arithmetic.In {
	case driver.Half:
		kind = ToHalf
	case driver.BFloat:
		kind = ToBFloat
	case driver.Float:
	}
	stride := height * e.Arithmetic.In.Bytes()
	to := e.borrow(stride * count)
	head := e.unary(from, Seq{uint64(to), int64(stride)}, Seq{Base: uint64(height)}, count)
	head.Span = max(e.spanFor(height*count, count), Quad)
	e.packed = append(e.packed, packed{from, height, count, to})
	e.addUniform(head, elements(kind, head.spans(height)))
	return to
}

// unpack widens the result of a product, if it needs that.
func (e *Encoder) unpack(p *product) {
	if p.gemm.Out == driver.Float {
		return
	}
	n := p.gemm.M * p.gemm.N
	head := e.unary(Seq{Base: uint64(p.gemm.C)}, Seq{Base: uint64(p.out)}, Seq{Base: uint64(n)}, 1)
	head.Accumulate, head.Span = p.accumulate, e.spanFor(n, 1)
	e.addUniform(head, elements(FromHalf, head.spans(n)))
}
