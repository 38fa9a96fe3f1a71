package graph

// LSTMGates returns the gates of an LSTM whose forget bias is 1. It cuts
// b + wx·x + wh·h into four equal blocks i, f, o and g, and stacks σ(i), σ(f + 1),
// σ(o) and tanh(g). Package nn has whole LSTMs.
func LSTMGates(x, h, wx, wh, b Expr) Expr {
	sum := Affine(b, wx, x, wh, h)
	if !sum.isVector() {
		return failed(sum)
	}
	n := sum.shape().Dim(0) / 4
	if !sum.hasGatesFor(h) {
		return failed(sum)
	}
	return Concat(0, sum.gate(0, n).Sigmoid(), sum.gate(1, n).Shift(1).Sigmoid(), sum.gate(2, n).Sigmoid(), sum.gate(3, n).Tanh())
}

// LSTMMemory returns the next memory f·c + i·g, given the last one and LSTMGates.
func LSTMMemory(c, gates Expr) Expr {
	if !gates.hasGatesFor(c) {
		return failed(c, gates)
	}
	n := c.shape().Dim(0)
	return gates.gate(1, n).Mul(c).Add(gates.gate(0, n).Mul(gates.gate(3, n)))
}

// LSTMOutput returns the output o·tanh(c), given the new memory and LSTMGates.
func LSTMOutput(c, gates Expr) Expr {
	if !gates.hasGatesFor(c) {
		return failed(c, gates)
	}
	return gates.gate(2, c.shape().Dim(0)).Mul(c.Tanh())
}

func (x Expr) gate(i, n int) Expr { return x.Slice(0, i*n, (i+1)*n) }

func (x Expr) hasGatesFor(state Expr) bool {
	if !valid(x, state) || !x.isVector() || !state.isVector() {
		return false
	}
	if x.shape().Dim(0) != 4*state.shape().Dim(0) {
		x.g.fail(ErrShape, "gates of shape %v are not four times a state of shape %v", x.shape(), state.shape())
		return false
	}
	return true
}
