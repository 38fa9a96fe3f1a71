package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// gradients is the state of a backward pass.
type gradients struct {
	grads  []gradient // by value
	shares []share

	ones      []float32
	zeroAddr  plan.Addr
	zeroCount int

	active  []int32
	overlay overlay
	wholes  plan.Gatherer
}

// gradient is the sum of a list of shares.
type gradient struct {
	latest, count int32
	wanted        bool // a parameter that is being trained lies behind the value
	partial       bool // some share covers less than the whole value
}

// share is what one reader adds to the gradient of a run of a value.
type share struct {
	addr         plan.Addr
	offset, size int32
	earlier      int32
}

// seed starts a backward pass, with a gradient of 1 at the loss.
func (l *lowerer) seed(loss int32) {
	l.markWanted()
	l.shares, l.zeroCount = l.shares[:0], 0
	r := l.refs[loss]
	l.ones = flat.Filled(l.ones, int(r.size), 1)
	addr := l.plan.NewBuffer(len(l.ones), l.cfg.NodeGradients)
	l.plan.Upload(addr, l.ones)
	l.give(r, addr)
}

// reached returns the units of a batch that a gradient has reached, in any of a
// range of their values.
func (l *lowerer) reached(batch []int32, from, to int32) []int32 {
	active, units, grads := l.active[:0], l.units, l.grads
	for _, u := range batch {
		for v, end := units[u].result+from, units[u].result+to; v < end; v++ {
			if grads[v].count > 0 {
				active = append(active, u)
				break
			}
		}
	}
	l.active = active
	return active
}

// give adds the floats at an address to the gradient of a run.
func (l *lowerer) give(to ref, from plan.Addr) {
	if grad := &l.grads[to.value]; grad.wanted {
		grad.partial = grad.partial || to.size != l.values[to.value].size
		l.push(grad, share{addr: from, offset: to.offset, size: to.size})
	}
}

func (l *lowerer) push(grad *gradient, s share) {
	s.earlier = grad.latest
	grad.latest, grad.count = int32(len(l.shares)), grad.count+1
	l.shares = append(l.shares, s)
}

// newScratch adds a buffer for gradients, whose size the caller sets.
func (l *lowerer) newScratch() plan.Addr { return l.plan.NewBuffer(0, l.cfg.NodeGradients) }

// newShares gives operand k of each unit a share, end to end in a new buffer that
// the caller's next step fills, and lists the addresses.
func (l *lowerer) newShares(batch []int32, k int) plan.Seq {
	words, addr := l.column(batch), l.newScratch()
	for i, u := range batch {
		r := l.operand(u, k)
		l.give(r, addr)
		words[i], addr = uint64(addr), addr.Plus(int(r.size))
	}
	l.plan.EndBuffer(addr)
	return l.plan.List(words)
}

// settle makes the gradient of result k of each unit a list of at most limit
// whole shares, by one step that sums the others. It returns the longest list.
func (l *lowerer) settle(batch []int32, k int, limit int32) (most int32) {
	var base plan.Addr
	floats := 0
	for _, u := range batch {
		v := l.units[u].result + int32(k)
		grad := &l.grads[v]
		if grad.partial || grad.count > limit {
			if floats == 0 {
				base = l.newScratch()
			}
			to, size := base.Plus(floats), l.values[v].size
			if grad.partial {
				l.sumWholeShares(grad, size)
				l.overlay.sum(&l.gather, to, size, l.shares, *grad)
			} else {
				l.gather.Row(to, int(size))
				l.addSources(*grad)
			}
			*grad = gradient{wanted: true}
			l.push(grad, share{addr: to, size: size})
			floats += int(size)
		}
		most = max(most, grad.count)
	}
	if floats > 0 {
		l.plan.Buffers[base.Buffer()].Floats = floats
		l.wholes.AddTo(l.plan)
		l.gather.AddTo(l.plan)
	}
	return most
}

// addSources makes whole shares the sources of the gatherer's latest row.
func (l *lowerer) addSources(grad gradient) {
	for s := grad.latest; grad.count > 0; s, grad.count = l.shares[s].earlier, grad.count-1 {
		l.gather.Source(l.shares[s].addr)
	}
}

// gradientOf returns the address of a gradient that is settled into one share.
func (l *lowerer) gradientOf(v int32) plan.Addr { return l.shares[l.grads[v].latest].addr }

// gradientAddrs settles and lists the gradient of each unit's result.
func (l *lowerer) gradientAddrs(batch []int32) plan.Seq {
	l.settle(batch, 0, 1)
	return l.seedAddrs(batch, 0, 0)
}

// zeros returns the address of at least n zeros.
func (l *lowerer) zeros(n int) plan.Addr {
	if n > l.zeroCount {
		l.zeroAddr, l.zeroCount = l.plan.NewBuffer(n, l.cfg.NodeGradients), n
		l.gather.Row(l.zeroAddr, n)
		l.gather.AddTo(l.plan)
	}
	return l.zeroAddr
}
