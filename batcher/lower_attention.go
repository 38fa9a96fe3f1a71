package batcher

import (
	"cmp"
	"math"
	"slices"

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
	l.settle(batch, 0, 1)
	alone := batch[:0]
	for run := range sortedRuns(batch, l.compareMemories) {
		if len(run) == 1 {
			alone = append(alone, run[0])
		} else {
			l.attendGradJointly(run)
		}
	}
	l.packed.AddTo(l.plan)
	l.rows.addTo(l.plan, plan.Step{Kind: plan.AttendGrad}, 7, 4)
	if l.packing, l.joint = 0, 0; len(alone) > 0 {
		l.attendGradApart(alone)
	}
}

// compareMemories gives 0 for units whose queries could have been one sequence: they all see the
// whole of the same keys and values, in the same way.
func (l *lowerer) compareMemories(u, v int32) int {
	if order := cmp.Or(l.compareRefs(l.operand(u, plan.InKeys), l.operand(v, plan.InKeys)),
		l.compareRefs(l.operand(u, plan.InValues), l.operand(v, plan.InValues))); order != 0 {
		return order
	}
	kind := func(u int32) [5]int {
		n := l.nodeOf(u)
		a := l.attentionOf(n)
		if n.Fn&tape.Bias != 0 || a.Dropout > 0 || l.sequences(n) > 1 || a.Before < a.Keys-1 || a.After < a.Queries-1 {
			return [5]int{int(u) + 1}
		}
		return [5]int{0, a.Keys, a.Heads, a.KeyHeads, int(math.Float32bits(a.Scale))}
	}
	a, b := kind(u), kind(v)
	return slices.Compare(a[:], b[:])
}

// attendGradJointly adds one row for such units, so that their keys and values get one share.
func (l *lowerer) attendGradJointly(run []int32) {
	a := l.attentionOf(l.nodeOf(run[0]))
	queryRows, resultRows := int32(a.Heads*a.KeySize), int32(a.Heads*a.ValueSize)
	queries := l.sideBySide(len(run), func(i int) matrix {
		r := l.operand(run[i], plan.InQueries)
		pitch, _ := l.pitchOf(r, int(queryRows))
		return matrix{addr: l.addrOf(r), rows: queryRows, cols: r.size / queryRows, pitch: int32(pitch)}
	})
	likeResult := func(i int, addr plan.Addr) matrix {
		return denseMatrix(addr, resultRows, l.resultOf(run[i]).size/resultRows)
	}
	results := l.sideBySide(len(run), func(i int) matrix { return likeResult(i, l.resultOf(run[i]).addr) })
	grads := l.sideBySide(len(run), func(i int) matrix { return likeResult(i, l.gradientOf(l.units[run[i]].result)) })
	logSums := l.stacked(len(run), func(i int) matrix {
		v := &l.values[l.units[run[i]].result+1]
		return denseMatrix(v.addr, v.size/int32(2*a.Heads), int32(2*a.Heads))
	})

	keys, values := l.operand(run[0], plan.InKeys), l.operand(run[0], plan.InValues)
	a.KeyPitch, _ = l.pitchOf(keys, a.KeyHeads*a.KeySize)
	a.ValuePitch, _ = l.pitchOf(values, a.KeyHeads*a.ValueSize)
	a.Queries, a.QueryPitch, a.Before, a.After = int(queries.cols), int(queryRows), a.Keys, int(queries.cols)
	share := func(to ref) plan.Addr {
		addr := l.grow(&l.joint, int(to.size))
		l.give(to, addr)
		return addr
	}
	queryGrads := share(l.operand(run[0], plan.InQueries))
	for _, u := range run[1:] {
		share(l.operand(u, plan.InQueries))
	}
	row, words := l.rows.newRow(attendGradOperands+plan.AttentionDims), a.Words()
	for k, addr := range [attendGradOperands]plan.Addr{
		queries.addr, l.addrOf(keys), l.addrOf(values), 0, results.addr, logSums.addr, grads.addr, queryGrads, share(keys), share(values),
	} {
		row[k] = uint64(addr)
	}
	copy(row[attendGradOperands:], words[:])
}

func (l *lowerer) attendGradApart(batch []int32) {
	grads := l.seedAddrs(batch, 0, 0)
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
