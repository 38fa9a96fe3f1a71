package driver

import "github.com/shoal-ml/shoal/internal/plan"

// Gemm is the product C = Alpha·A·B + Beta·C of dense column-major matrices,
// where A is M by K and B is K by N once they are transposed as asked.
type Gemm struct {
	Arithmetic
	TransA, TransB bool
	M, N, K        int
	A, B, C        plan.Addr
	Alpha, Beta    Scalar
}

// Arithmetic is the number formats of a product.
type Arithmetic struct {
	In, Out Format // of A and B, and of C
	Compute Compute
}

// Exact reports whether operands keep all the bits of a float32.
func (a Arithmetic) Exact() bool { return a.In == Float && a.Compute == ComputeFloat }

// Format is a cudaDataType.
type Format int32

// The formats of matrices.
const (
	Float  Format = 0
	Half   Format = 2
	BFloat Format = 14
)

// Bytes returns the size of one number.
func (f Format) Bytes() int {
	if f == Float {
		return 4
	}
	return 2
}

// Compute is a cublasComputeType_t.
type Compute int32

// The ways to multiply and accumulate.
const (
	ComputeHalf  Compute = 64
	ComputeFloat Compute = 68
	ComputeTF32  Compute = 77
)

// Scalar holds, in its low bits, a number in the format that Compute accumulates
// in. cuBLAS takes it by an untyped pointer, so the wrong format is no error.
// Zero is zero in all of them.
type Scalar uint32

// One returns the Scalar 1.
func (c Compute) One() Scalar {
	if c == ComputeHalf {
		return 0x3c00
	}
	return 0x3f800000
}
