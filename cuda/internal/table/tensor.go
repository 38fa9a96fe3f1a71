package table

// Tensor says what the kernel does on tensor cores. See kernels/cuda/split.cuh.
type Tensor struct {
	From       int64 // the fewest multiply-adds; 0 if the kernel has no TensorProduct
	Until      int64 // the multiply-adds from which cuBLAS is faster, if it may round its operands
	Processors int   // that a product's patches should fill
	Queries    int   // the fewest in a row of attention; 0 if the kernel has no Strips
}

// tensorDepth is the fewest terms of a sum for which the error of splitting its
// factors is within the bound of float32.
const tensorDepth = 64

// takes reports whether the tensor cores can serve a product well.
func (t Tensor) takes(m, n, k int) bool {
	return t.From > 0 && int64(m)*int64(n)*int64(k) >= t.From && min(m, n) >= TensorWidth/2 && k >= tensorDepth
}

// spread cuts an m by n result into patches, which are narrow if wide ones would leave processors idle.
func (t Tensor) spread(m, n int) share {
	if narrow := patches(TensorProduct, m, n, TensorHeight, TensorWidth/2); narrow.units <= t.Processors {
		return narrow
	}
	return patches(TensorProduct, m, n, TensorHeight, TensorWidth)
}
