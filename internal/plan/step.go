package plan

import "github.com/shoal-ml/shoal/internal/elem"

// Kind is a primitive: one of the few things that a device knows how to do.
//
// A step applies its primitive to Rows independent rows. Its inputs In, outputs
// Out and extents Dim are sequences with one word a row, unless the primitive
// says otherwise. Extents are at least 1 and may differ from row to row, which
// is what lets tensors of different sizes share a step. Matrices are
// column-major, and dense unless the primitive takes strides.
//
// Rows may read the same memory, but never write the same memory, nor memory
// that another row reads. A primitive may add terms in any order that depends
// only on the step: never on timing, addresses or the number of threads.
type Kind uint8

// The primitives.
const (
	// Map runs Program on elements 0 to Dim[0] of each row. Inputs that the
	// program does not load are empty sequences. If InPlace is set, an output
	// may be the very same memory as a dense input.
	//
	// More extents may follow, one for each input: its Layout, which applies from a load's
	// offset on. Loads of scalars and numbers ignore it.
	Map Kind = iota

	// Gather is the parallel memcpy, with accumulation. Row r stores, at Out[0],
	// the sum of the Dim[0] floats at each of the addresses from number Dim[1][r]
	// up to Dim[1][r+1] of In[0]; so Dim[1] has Rows+1 words. One source is a copy
	// and none gives zeros. A row's first source may be its own output.
	//
	// Two more extents may follow: the Layout of each row's output, which is made by Runs and
	// whose runs do not overlap, and that of each source.
	Gather

	// Product multiplies by a shared matrix: Out[0] = W·In[0] for each row, with
	// W the step's Weight, or its transpose if TransA is set. Each row is one
	// column vector. The outputs lie end to end.
	Product

	// Outer sums the outer products In[0]·In[1]ᵀ of all rows into one Dim[0] by
	// Dim[1] matrix at Out[0], adding to it if Accumulate is set. Out and Dim
	// have one word each.
	Outer

	// MatMul multiplies each row's own matrices: Out[0] = A·B, where A is Dim[0]
	// by Dim[2] and B is Dim[2] by Dim[1]. In[0] holds A, or its transpose if
	// TransA is set; In[1] holds B, or its transpose if TransB is set. Dim[3] and
	// Dim[4] are the floats from one stored column to the next, in In[0] and in In[1].
	MatMul

	// Strided stores at Out[0] the dense tensor of extents Dim[0] to Dim[3] whose
	// element (a, b, c, d) is In[0][a·Dim[4] + b·Dim[5] + c·Dim[6] + d·Dim[7]].
	// Those four strides may be zero. It copies what a Layout cannot describe.
	Strided

	// Reduce sees In[0] as a Dim[0] by Dim[1] by Dim[2] tensor, and stores at
	// Out[0] the Dim[0] by Dim[2] results of applying Func along the middle axis.
	Reduce

	// Normalize sees its inputs and Out[0] as Dim[0] by Dim[1] by Dim[2] tensors,
	// and applies Func, such as a softmax or a running sum, along the middle axis.
	Normalize

	// Random stores rng.Uniform(Dim[1], i) at Out[0][i], for i below Dim[0].
	Random

	// Index picks along an axis. Dim is inner, n, m, outer and three strides si, sj
	// and so, which may be zero. In[0] is an inner by n by outer tensor, and Out[0]
	// the inner by m by outer one whose element (i, j, o) is In[0]'s (i, t, o), with
	// t = In[1][i·si + j·sj + o·so] rounded down; or 0 unless 0 ≤ t < n.
	Index

	// Scatter is the transpose of Index, with the same Dim and In[1]. In[0] is inner
	// by m by outer, and Out[0] inner by n by outer. Its element (i, t, o) is the
	// sum, in order of j, of those elements (i, j, o) of In[0] whose index is t.
	Scatter

	// TopK ranks along an axis. Dim is inner, n, m and outer, with m ≤ n. In[0] is
	// inner by n by outer, and Out[0] is inner by m by outer: the indices, as floats,
	// of the m largest elements in falling order. NaN is the largest of all, and ties
	// go to the lower index.
	TopK

	// Invert does Gauss-Jordan elimination, with partial pivoting, on the n by n
	// matrix In[0], where n is Dim[0]. Out[0] has 2n²+1 floats: the inverse, the
	// logarithm of the determinant, and a workspace that is left as zeros. The
	// logarithm is NaN if the determinant is negative. If a pivot is zero, it is -Inf
	// and the inverse is all NaN.
	Invert

	// Standardize works on each of the Dim[1] columns x, of Dim[0] floats, in In[0]. With Func
	// Centered, c is x less its mean, and exactly 0 if all of x are equal; with NoFunc, c is x.
	// With z = c/√(mean c² + ε), where Dim[2] has the bits of ε > 0, it stores at Out[0] the
	// columns z⊙In[1] + In[2]. That gain and that bias are one column each, and either may be an
	// empty sequence. No square overflows or underflows. A column with a NaN or an infinity
	// gives all NaN.
	Standardize

	// StandardizeGrad has the Func, Dim, In[0] and In[1] of a Standardize, and at In[2] the
	// gradient g of its result. It stores the gradient of In[0] at Out[0], and g⊙z at Out[1];
	// either may be an empty sequence. A column whose g is all zeros gives zeros, whatever its x.
	StandardizeGrad

	// Rotate gives rotary positions to the Dim[2] columns of In[0], each of Dim[1] heads of Dim[0]
	// floats. For i below Dim[0]/2, it turns elements i and i + Dim[0]/2 of each head of column j
	// by the angle (Dim[3] + j)·base^(−2i/Dim[0]), or back by it if TransA is set. Dim[0] is even,
	// Dim[3] may be zero, and Dim[4] has the bits of the base. The angle is exact to float64.
	Rotate

	// Attend is attention for one sequence in each row, and stores no scores. See [Attention].
	// In is the queries, the keys, the values and the bias, which may be an empty sequence. Out is
	// the result, and then the logarithms of the denominators.
	Attend

	// AttendGrad has the Dim and the In of an Attend, and three more inputs: its two outputs,
	// and the gradient of its result. Out is the dense gradients of the queries, the keys and the
	// values, and then that of the scores, which is Keys by Queries by Heads and may be an empty
	// sequence. A head of a query whose gradient is all zeros adds nothing, even if it is NaN.
	AttendGrad

	NumKinds
)

// Func is what Reduce or Normalize computes along an axis.
type Func uint8

// The functions along an axis. In the gradients, a ∘ b is elem.MulGrad: 0 where a is 0.
const (
	NoFunc Func = iota

	Sum          // Reduce: Σ x
	SumSquares   // Reduce: Σ x²
	Norm         // Reduce: √Σ x², even if a square would overflow or underflow
	ArgMax       // Reduce: the index of the first NaN, or else of the first largest x, as a float
	StrictArgMax // Reduce: ArgMax, but NaN if the x there is NaN or -Inf
	LogSumExp    // Reduce: ln Σ exp x; +Inf if any x is, even beside a NaN; -Inf if all are

	Softmax        // Normalize: exp(x - max x) / Σ exp(x - max x)
	LogSoftmax     // Normalize: x - max x - ln Σ exp(x - max x)
	SoftmaxGrad    // Normalize, of results y = In[0] and gradients g = In[1]: (g - Σ g∘y) ∘ y
	LogSoftmaxGrad // Normalize, likewise: g - (Σ g) ∘ exp(y)
	Center         // Normalize: d - mean d, where d is x less the first x; so equal x give exactly 0
	CumSum         // Normalize: the sum of x and all before it
	CumSumBack     // Normalize: the sum of x and all after it

	Centered // Standardize and StandardizeGrad: take out the mean first

	NumFuncs
)

// Kind returns the primitive that computes f, or NumKinds if there is none.
func (f Func) Kind() Kind {
	switch f {
	case Sum, SumSquares, Norm, ArgMax, StrictArgMax, LogSumExp:
		return Reduce
	case Softmax, LogSoftmax, SoftmaxGrad, LogSoftmaxGrad, Center, CumSum, CumSumBack:
		return Normalize
	default:
		return NumKinds
	}
}

// Inputs returns the number of inputs that f reads.
func (f Func) Inputs() int {
	if f == SoftmaxGrad || f == LogSoftmaxGrad {
		return 2
	}
	return 1
}

// Step is one primitive applied to a batch of rows.
type Step struct {
	Kind           Kind
	Func           Func
	TransA, TransB bool
	Accumulate     bool
	InPlace        bool
	Rows           int
	// Phase never decreases along a bound plan. Steps of one phase are
	// independent, and may run in any order or at once.
	Phase   int32
	Program *elem.Program
	Weight  *Weight
	Version uint64 // the Weight's, set by Add

	// The step's sequences are Plan.Seqs[in:out], [out:dim] and [dim:end].
	in, out, dim, end int32
}

// In returns the inputs of a step.
func (p *Plan) In(s *Step) []Seq { return p.Seqs[s.in:s.out] }

// Out returns the outputs of a step.
func (p *Plan) Out(s *Step) []Seq { return p.Seqs[s.out:s.dim] }

// Dim returns the extents of a step.
func (p *Plan) Dim(s *Step) []Seq { return p.Seqs[s.dim:s.end] }

// Add appends a step with copies of the given sequences.
func (p *Plan) Add(s Step, in, out, dim []Seq) {
	if s.Weight != nil {
		s.Version = s.Weight.Version
	}
	s.in = int32(len(p.Seqs))
	s.out = s.in + int32(len(in))
	s.dim = s.out + int32(len(out))
	s.end = s.dim + int32(len(dim))
	p.Seqs = append(append(append(p.Seqs, in...), out...), dim...)
	p.Steps = append(p.Steps, s)
}
