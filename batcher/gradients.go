package batcher

import (
	"math"

	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
)

// gradients is the state of a backward pass.
type gradients struct {
	grads  []gradient // by value
	shares []share

	deferred
	given
	crowded []int32 // values whose shares take too much memory

	ones      []float32
	zeroAddr  plan.Addr
	zeroCount int

	active  []int32
	overlay overlay
	wholes  plan.Gatherer
	bands   []band
	sums    arena
}

// gradient is the sum of a list of shares.
type gradient struct {
	latest, count int32
	deferred      int32 // the latest of its deferred shares, plus 1
	floats        int32 // in its large shares, up to a crowd
	wanted        bool  // a parameter that is being trained lies behind the value
	partial       bool  // some share covers less than the whole value
}

func (g *gradient) reached() bool { return g.count|g.deferred != 0 }

// share is what one reader adds to the gradient of a run of a value.
type share struct {
	addr         plan.Addr
	offset, size int32
	earlier      int32
}

// seed starts a backward pass, with a gradient of 1 at the loss.
func (l *lowerer) seed(loss int32) {
	l.markWanted()
	l.shares, l.zeroCount, l.crowded, l.deferrals = l.shares[:0], 0, l.crowded[:0], l.deferrals[:0]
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
			if grads[v].reached() {
				active = append(active, u)
				break
			}
		}
	}
	l.active = active
	return active
}

// give adds the floats at an address to the gradient of a run or a view.
func (l *lowerer) give(to ref, from plan.Addr) {
	switch grad := &l.grads[to.value]; {
	case !grad.wanted:
	case to.view != 0:
		l.giveThrough(to, from)
	default:
		grad.partial = grad.partial || to.size != l.values[to.value].size
		if l.push(grad, share{addr: from, offset: to.offset, size: to.size}); to.size >= largeShare {
			l.weigh(to.value, to.size)
		}
	}
}

// Shares wait until their value's turn, unless they are a crowd: many floats, and several
// times the value's. So a matrix that every step of a recurrence reads takes bounded memory.
const largeShare, crowd, crowdFactor = 1 << 10, 1 << 18, 4

// weigh notes a large share.
func (l *lowerer) weigh(v, size int32) {
	grad := &l.grads[v]
	limit := min(max(crowd, crowdFactor*int64(l.values[v].size)), math.MaxInt32)
	before := int64(grad.floats)
	if grad.floats = int32(min(before+int64(size), limit)); before < limit && int64(grad.floats) == limit {
		l.crowded = append(l.crowded, v)
	}
}

// endTask finishes the shares that a task has given, and sums those that are a crowd.
func (l *lowerer) endTask() {
	if l.finishGiven(); len(l.crowded) == 0 {
		return
	}
	crowded := l.crowded
	for _, v := range crowded {
		l.settleValue(v, 1)
	}
	l.endSettling()
	l.crowded = crowded[:0]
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
		words[i], addr = uint64(addr), addr.Plus(int(l.operand(u, k).size))
	}
	l.plan.EndBuffer(addr)
	for i, u := range batch { // only now, since giving through a view may add a buffer
		l.give(l.operand(u, k), plan.Addr(words[i]))
	}
	return l.plan.List(words)
}

// settle makes the gradient of result k of each unit a list of at most limit
// whole shares, by summing the others. It returns the longest list.
func (l *lowerer) settle(batch []int32, k int, limit int32) (most int32) {
	for _, u := range batch {
		v := l.units[u].result + int32(k)
		grad := &l.grads[v]
		if grad.partial || grad.count > limit || grad.deferred != 0 {
			l.settleValue(v, limit)
		}
		most = max(most, grad.count)
	}
	l.endSettling()
	return most
}

// settleValue collects the rows of the steps that endSettling adds.
func (l *lowerer) settleValue(v, limit int32) {
	grad, size := &l.grads[v], l.values[v].size
	if grad.deferred != 0 {
		l.resolveDeferred(v)
	}
	if !grad.partial && grad.count <= limit {
		grad.floats = 0
		return
	}
	to := l.grow(&l.sums, int(size))
	if grad.partial {
		l.sumWholeShares(grad, size)
		l.sumParts(to, size, *grad)
	} else {
		l.gather.Row(to, int(size))
		l.addSources(*grad)
	}
	*grad = gradient{wanted: true}
	l.push(grad, share{addr: to, size: size})
}

func (l *lowerer) endSettling() {
	if l.finishDeferred(); l.sums != 0 {
		l.wholes.AddTo(l.plan)
		l.gather.AddTo(l.plan)
		l.sums = 0
	}
}

// sumParts sums shares that cover different runs of a value.
func (l *lowerer) sumParts(to plan.Addr, size int32, grad gradient) {
	l.bands = l.bands[:0]
	for s := grad.latest; grad.count > 0; s, grad.count = l.shares[s].earlier, grad.count-1 {
		sh := &l.shares[s]
		l.bands = append(l.bands, band{frame{size: size, height: size}, sh.offset, sh.size, sh.addr, sh.size})
	}
	l.overlay.sum(&l.gather, to, l.bands, false)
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

// sumWholeShares replaces the whole shares of a partial gradient by their sum, in a row
// of l.wholes, if they are many. Each would otherwise be a source of every stretch.
func (l *lowerer) sumWholeShares(grad *gradient, size int32) {
	const worthwhile = 1024 // sources saved, roughly
	old, whole := *grad, 0
	for s, n := old.latest, old.count; n > 0; s, n = l.shares[s].earlier, n-1 {
		if l.shares[s].size == size {
			whole++
		}
	}
	if (whole-1)*(int(old.count)-whole) < worthwhile {
		return
	}
	sum := l.plan.NewBuffer(int(size), false)
	l.wholes.Row(sum, int(size))
	grad.count = 0
	l.push(grad, share{addr: sum, size: size})
	for s, n := old.latest, old.count; n > 0; s, n = l.shares[s].earlier, n-1 {
		if sh := l.shares[s]; sh.size == size {
			l.wholes.Source(sh.addr)
		} else {
			l.push(grad, sh)
		}
	}
}
