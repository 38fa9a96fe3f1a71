package lower

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/steps"
	"github.com/shoal-ml/shoal/batcher/internal/view"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/rng"
	"github.com/shoal-ml/shoal/internal/tape"
)

// attentionOf stores the extents of a tape.Attend, and returns the size of its minibatch.
func (l *Lowerer) attentionOf(u unit, into *plan.Attention) (sequences int) {
	return l.g.Tape.Attention(l.nodeOf(u), into)
}

// denominators returns the size of its second value.
func (l *Lowerer) denominators(u unit) int32 {
	var a plan.Attention
	sequences := l.attentionOf(u, &a)
	return int32(a.LogSums() * sequences)
}

// The operands of a row of Attend begin those of AttendGrad, which has five more.
const attendOperands, attendGradOperands = plan.InLogSums + 1, plan.InResultGrad + 1 + plan.OutScoreGrad + 1

// addSequences adds a row for each sequence of a unit. It is given the addresses of the first
// that are not the unit's operands or results, and the floats in all sequences at each.
func (l *Lowerer) addSequences(u unit, addrs []plan.Addr, floats []int) {
	var a plan.Attention
	sequences := l.attentionOf(u, &a)
	var strides [4]view.Strides
	for k, o := range l.listOf(u) {
		r := l.refOf(o)
		strides[k], _ = l.g.Views.Attended(&a, sequences, k, r)
		addrs[k], floats[k] = l.addrOf(r), strides[k].Sequence*sequences
	}
	for k := range 2 {
		v := l.valueOf(u, k)
		addrs[plan.InResult+k], floats[plan.InResult+k] = plan.Addr(l.addrs[v]), int(l.sizes[v])
	}
	a.QueryPitch, a.KeyPitch, a.ValuePitch = strides[plan.InQueries].Column, strides[plan.InKeys].Column, strides[plan.InValues].Column
	a.BiasByQuery, a.BiasByHead = strides[plan.InBias].Column, strides[plan.InBias].Head
	for i, key := 0, a.Key; i < sequences; i++ {
		if a.Dropout > 0 {
			a.Key = rng.Derive(key, uint64(i))
		}
		row := l.table.NewRow(len(addrs) + plan.AttentionDims)
		for k, addr := range addrs {
			row[k] = uint64(addr)
			if i > 0 {
				row[k] = uint64(addr.Plus(i * (floats[k] / sequences)))
			}
		}
		a.AppendWords(row[:len(addrs)])
	}
}

func (l *Lowerer) attend(b batch) {
	l.placeResults(b, 0)
	l.placeResults(b, 1)
	for _, u := range l.units(b) {
		l.addSequences(u, make([]plan.Addr, attendOperands), make([]int, attendOperands))
	}
	l.table.AddTo(l.plan, plan.Step{Kind: plan.Attend}, 4, 2)
}

func (l *Lowerer) attendGrad(b batch) {
	var joint steps.Arena
	l.some = l.some[:0]
	for run := range flat.SortedRuns(l.settleEach(b), l.compareMemories) {
		if len(run) == 1 {
			l.some = appendUnit(l.some, run[0])
		} else {
			l.attendGradJointly(run, &joint)
		}
	}
	l.matMuls.Packer.AddTo(l.plan)
	l.table.AddTo(l.plan, plan.Step{Kind: plan.AttendGrad}, 7, 4)
	if len(l.some) > 0 {
		l.attendGradApart(l.some)
	}
}

// compareMemories gives 0 for units whose queries could have been one sequence: they all see the
// whole of the same keys and values, in the same way.
func (l *Lowerer) compareMemories(u, v unit) int {
	for k := plan.InKeys; k <= plan.InValues; k++ {
		if order := l.g.Views.Compare(l.refOf(l.listOf(u)[k]), l.refOf(l.listOf(v)[k])); order != 0 {
			return order
		}
	}
	kind := func(u unit) [5]int {
		var a plan.Attention
		sequences := l.attentionOf(u, &a)
		if l.g.Ops[u.op].Fn&tape.Bias != 0 || a.Dropout > 0 || sequences > 1 || a.Before < a.Keys-1 || a.After < a.Queries-1 {
			return [5]int{int(l.valueOf(u, 0)) + 1}
		}
		return [5]int{0, a.Keys, a.Heads, a.KeyHeads, int(math.Float32bits(a.Scale))}
	}
	a, b := kind(u), kind(v)
	return slices.Compare(a[:], b[:])
}

// attendGradJointly adds one row for such units, so that their keys and values get one share.
func (l *Lowerer) attendGradJointly(run []unit, shares *steps.Arena) {
	var a plan.Attention
	l.attentionOf(run[0], &a)
	p, views, packer := l.plan, &l.g.Views, &l.matMuls.Packer
	queryRows, resultRows := int32(a.Heads*a.KeySize), int32(a.Heads*a.ValueSize)
	queries := packer.SideBySide(p, len(run), func(i int) steps.Matrix {
		r := l.operand(run[i], plan.InQueries)
		pitch, _ := views.PitchOf(r, int(queryRows))
		return steps.Matrix{Addr: l.addrOf(r), Rows: queryRows, Cols: r.Size / queryRows, Pitch: int32(pitch)}
	})
	likeResult := func(i int, addr plan.Addr) steps.Matrix {
		return steps.Dense(addr, resultRows, l.resultSize(run[i])/resultRows)
	}
	results := packer.SideBySide(p, len(run), func(i int) steps.Matrix { return likeResult(i, l.resultAddr(run[i])) })
	grads := packer.SideBySide(p, len(run), func(i int) steps.Matrix { return likeResult(i, l.gradientOf(run[i])) })
	logSums := packer.Stacked(p, len(run), func(i int) steps.Matrix {
		v := l.valueOf(run[i], 1)
		return steps.Dense(plan.Addr(l.addrs[v]), l.sizes[v]/int32(2*a.Heads), int32(2*a.Heads))
	})

	keys, values := l.operand(run[0], plan.InKeys), l.operand(run[0], plan.InValues)
	a.KeyPitch, _ = views.PitchOf(keys, a.KeyHeads*a.KeySize)
	a.ValuePitch, _ = views.PitchOf(values, a.KeyHeads*a.ValueSize)
	a.Queries, a.QueryPitch, a.Before, a.After = int(queries.Cols), int(queryRows), a.Keys, int(queries.Cols)
	share := func(to view.Ref) plan.Addr {
		addr := shares.Grow(p, int(to.Size), l.cfg.NodeGradients)
		l.sums.Give(to, addr)
		return addr
	}
	queryGrads := share(l.operand(run[0], plan.InQueries))
	for _, u := range run[1:] {
		share(l.operand(u, plan.InQueries))
	}
	row := l.table.NewRow(attendGradOperands + plan.AttentionDims)
	for k, addr := range [attendGradOperands]plan.Addr{
		queries.Addr, l.addrOf(keys), l.addrOf(values), 0, results.Addr, logSums.Addr, grads.Addr, queryGrads, share(keys), share(values),
	} {
		row[k] = uint64(addr)
	}
	a.AppendWords(row[:attendGradOperands])
}

func (l *Lowerer) attendGradApart(b batch) {
	var shares [4]plan.Seq
	for k := range shares {
		if k != plan.InBias || l.opOf(b).Fn&tape.Bias != 0 && l.anyWants(b, plan.InBias) {
			shares[k] = l.newShares(b, k)
		}
	}
	for i, u := range l.units(b) {
		addrs, floats := make([]plan.Addr, attendGradOperands), make([]int, attendGradOperands)
		addrs[plan.InResultGrad], floats[plan.InResultGrad] = l.gradientOf(u), int(l.resultSize(u))
		for k, o := range l.listOf(u) {
			if at := plan.InResultGrad + 1 + k; shares[k].Len > 0 {
				addrs[at], floats[at] = l.plan.Addr(shares[k], i), int(l.sizeOf(o))
			}
		}
		l.addSequences(u, addrs, floats)
	}
	l.table.AddTo(l.plan, plan.Step{Kind: plan.AttendGrad}, 7, 4)
}
