package batcher

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/rng"
	"github.com/shoal-ml/shoal/internal/tape"
)

// attentionOf returns the extents of a tape.Attend.
func (d *dag) attentionOf(n *tape.Node) plan.Attention {
	return plan.AttentionOf((*[plan.AttentionDims]uint64)(d.tape.Attrs[n.Attr:]))
}

// sequences returns the size of its minibatch.
func (d *dag) sequences(n *tape.Node) int { return int(d.tape.Attrs[n.Attr+plan.AttentionDims]) }

// denominators returns the size of a tape.Attend's second value, which only its gradient reads.
func (d *dag) denominators(n *tape.Node) int32 {
	a := d.attentionOf(n)
	return int32(a.LogSums() * d.sequences(n))
}

// attended returns the strides of operand k, if a step can read it in place. The last is
// that of the minibatch.
func (d *dag) attended(a *plan.Attention, batch, k int, r ref) (strides [4]int, ok bool) {
	height, columns := a.KeyHeads*a.KeySize, a.Keys
	switch k {
	case plan.InBias:
		strides, ok = d.stridesOf(r, a.Keys, a.Queries, a.Heads, batch)
		return strides, ok && strides[0] == 1
	case plan.InQueries:
		height, columns = a.Heads*a.KeySize, a.Queries
	case plan.InValues:
		height = a.KeyHeads * a.ValueSize
	}
	if r.view == 0 {
		return [4]int{1, height, height * columns, height * columns}, true
	}
	strides, ok = d.stridesOf(r, height, columns, 1, batch)
	return strides, ok && strides[0] == 1 && strides[1] >= height
}

// The operands of a row of Attend begin those of AttendGrad, which has five more.
const attendOperands, attendGradOperands = plan.InLogSums + 1, plan.InResultGrad + 1 + plan.OutScoreGrad + 1

// addSequences adds a row for each sequence of a unit. It is given the addresses of the first
// that are not the unit's operands or results, and the floats from those to the next.
func (l *lowerer) addSequences(u int32, addrs []plan.Addr, steps []int) {
	a, batch := l.attentionOf(l.nodeOf(u)), l.sequences(l.nodeOf(u))
	var strides [4][4]int
	for k, r := range l.operandsOf(&l.units[u]) {
		strides[k], _ = l.attended(&a, batch, k, r)
		addrs[k], steps[k] = l.addrOf(r), strides[k][3]
	}
	addrs[plan.InResult], steps[plan.InResult] = l.resultOf(u).addr, a.Heads*a.ValueSize*a.Queries
	addrs[plan.InLogSums], steps[plan.InLogSums] = l.values[l.units[u].result+1].addr, a.LogSums()
	a.QueryPitch, a.KeyPitch, a.ValuePitch = strides[plan.InQueries][1], strides[plan.InKeys][1], strides[plan.InValues][1]
	a.BiasByQuery, a.BiasByHead = strides[plan.InBias][1], strides[plan.InBias][2]
	for b, key := 0, a.Key; b < batch; b++ {
		if a.Dropout > 0 {
			a.Key = rng.Derive(key, uint64(b))
		}
		row := l.rows.newRow(len(addrs) + plan.AttentionDims)
		for k, addr := range addrs {
			row[k] = uint64(addr.Plus(b * steps[k]))
		}
		*(*[plan.AttentionDims]uint64)(row[len(addrs):]) = a.Words()
	}
}

func (l *lowerer) attend(batch []int32) {
	l.placeResults(batch, 0)
	l.placeResults(batch, 1)
	for _, u := range batch {
		l.addSequences(u, make([]plan.Addr, attendOperands), make([]int, attendOperands))
	}
	l.rows.addTo(l.plan, plan.Step{Kind: plan.Attend}, 4, 2)
}

func (l *lowerer) attendGrad(batch []int32) {
	grads := l.gradientAddrs(batch)
	var shares [4]plan.Seq
	for k := range shares {
		if k != plan.InBias || l.nodeOf(batch[0]).Fn&tape.Bias != 0 && l.anyWants(batch, plan.InBias) {
			shares[k] = l.newShares(batch, k)
		}
	}
	for i, u := range batch {
		addrs, steps, sequences := make([]plan.Addr, attendGradOperands), make([]int, attendGradOperands), l.sequences(l.nodeOf(u))
		addrs[plan.InResultGrad], steps[plan.InResultGrad] = l.plan.Addr(grads, i), int(l.resultOf(u).size)/sequences
		for k, s := range shares {
			if at := plan.InResultGrad + 1 + k; s.Len > 0 {
				addrs[at], steps[at] = l.plan.Addr(s, i), int(l.operand(u, k).size)/sequences
			}
		}
		l.addSequences(u, addrs, steps)
	}
	l.rows.addTo(l.plan, plan.Step{Kind: plan.AttendGrad}, 7, 4)
}

func (l *lowerer) rotate(batch []int32) {
	l.turn(batch, l.operandAddrs(batch, 0), l.newResults(batch, 0), false)
}

func (l *lowerer) rotateGrad(batch []int32) {
	grads := l.gradientAddrs(batch)
	l.turn(batch, grads, l.newShares(batch, 0), true)
}

// turn adds a Rotate, with a row for each element of each unit's minibatch.
func (l *lowerer) turn(batch []int32, in, out plan.Seq, back bool) {
	for i, u := range batch {
		a := l.attrsOf(u)
		for at, size := 0, int(a[0]*a[1]*a[2]); at < int(l.resultOf(u).size); at += size {
			l.rows.add(uint64(l.plan.Addr(in, i).Plus(at)), uint64(l.plan.Addr(out, i).Plus(at)), a[0], a[1], a[2], a[3], a[4])
		}
	}
	l.rows.addTo(l.plan, plan.Step{Kind: plan.Rotate, TransA: back}, 1, 1)
}
