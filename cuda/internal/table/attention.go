package table

import (
	"math/bits"

	"github.com/shoal-ml/shoal/internal/plan"
)

// attention adds an Attend, or the two independent halves of an AttendGrad.
func (e *Encoder) attention(head Step, s *plan.Step) {
	kinds := []Kind{Attend}
	if s.Kind == plan.AttendGrad {
		kinds = []Kind{AttendByKeys, AttendByQueries} // the longer tiles first
	}
	for _, head.Kind = range kinds {
		e.addRows(head, s, e.plan.Dim(s))
	}
}

// bands returns the share of a row of attention. See kernels/cuda/attention_band.cuh.
func bands(kind Kind, a *plan.Attention) share {
	owned, visited, heads, band := a.Queries, a.Keys, a.Heads, AttendGradBand
	stretches := ceilDiv(a.KeySize, MaxLanes*SliceFloats)
	valueStretches := ceilDiv(a.ValueSize, MaxLanes*SliceFloats)
	switch kind {
	case Attend:
		band, stretches = AttendBand, valueStretches
	case AttendByKeys:
		owned, visited, heads, stretches = a.Keys, a.Queries, a.KeyHeads, max(stretches, valueStretches)
	}
	lanes := lanesFor(max(a.KeySize, a.ValueSize))
	units := stretches * heads * ceilDiv(owned, band) * lanes
	team := bandTeam(units, lanes, min(visited, a.Before+a.After+band))
	return share{method{kind: kind, width: uint8(lanes), team: uint32(team)}, units}
}

// lanesFor returns a power of two of lanes that hold a head if any can, and are enough
// for each column of a band to have one.
func lanesFor(size int) int {
	return min(max(1<<bits.Len(uint(size-1)/SliceFloats), AttendBand), MaxLanes)
}

// bandTeam returns how many threads divide the columns that a lane visits. Visits follow
// one another, so few finish soonest; but each thread must first load its band, and last
// add its sums to the others'. So the more threads a row has already, the more visits each makes.
func bandTeam(units, lanes, visits int) int {
	const (
		few, many   = 512, 1 << 16 // threads in a row
		short, long = 8, 32        // visits by a thread
	)
	for team := 1; ; team *= 2 {
		threads, each := units*team, ceilDiv(visits, team)
		halve := threads < few && each > short || threads < many && each > long
		if !halve || team*lanes == Threads {
			return team
		}
	}
}

// attends reports whether the tensor cores can serve a row of attention well. One warp visits all
// the keys of a strip, and finds their scores again for each strip of a head.
func (t Tensor) attends(a *plan.Attention) bool {
	const keysPerQuery, longestHead = 64, 4 * CellSide
	return t.Queries > 0 && a.Queries >= t.Queries && a.Keys <= keysPerQuery*a.Queries && max(a.KeySize, a.ValueSize) <= longestHead
}

// strips is bands for the tensor cores. See kernels/cuda/strip.cuh.
func strips(kind Kind, a *plan.Attention) share {
	const warp = 32
	owned, heads, size := a.Queries, a.Heads, a.ValueSize
	switch kind {
	case Attend:
		kind = Strips
	case AttendByQueries:
		kind, size = StripsByQueries, a.KeySize
	default:
		kind, owned, heads, size = StripsByKeys, a.Keys, a.KeyHeads, max(a.KeySize, a.ValueSize)
	}
	return share{method{kind: kind, team: warp}, ceilDiv(owned, StripColumns) * heads * ceilDiv(size, CellSide)}
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }
