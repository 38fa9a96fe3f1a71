package schedule

import (
	"cmp"
	"slices"
)

// batches holds the segments of a schedule until they are sorted.
type batches struct {
	entries, sorted []entry
	ranks           []int32 // by entry
}

// entry is a segment, with what orders it within its rank: its level, and below that its signature.
type entry struct {
	Segment
	order uint64
}

func (s *Scheduler) addSegment(v *vertex, rank, from, to int32) {
	b := &s.batches
	b.entries = append(b.entries, entry{Segment{v.op, from, to}, uint64(v.level)<<32 | uint64(s.g.Ops[v.op].Signature)})
	b.ranks = append(b.ranks, s.base[v.component]+rank)
}

// addRows adds the segments of some rows of a kind.
func (s *Scheduler) addRows(id, from, to int32) {
	k := &s.kinds[id]
	for op := s.g.Kinds[id].Ops; op < s.g.Kinds[id].End; op++ {
		if v := &s.vertices[k.vertices+op]; v.stage < 0 {
			s.addSegment(v, 0, from, to)
		}
	}
	for i := range k.stages {
		s.addStageRows(&k.stages[i], s.ranks[i:], s.Rows.Instances(id, from, to), from)
	}
}

// addStageRows is given the ranks from the stage's first on.
func (s *Scheduler) addStageRows(st *stage, ranks, ids []int32, from int32) {
	for firstJob := s.firstJob; len(ids) > 0; {
		rank, n := ranks[firstJob[ids[0]]], 1
		for n < len(ids) && ranks[firstJob[ids[n]]] == rank {
			n++
		}
		for _, v := range st.vertices {
			s.addSegment(&s.vertices[v], rank, from, from+int32(n))
		}
		ids, from = ids[n:], from+int32(n)
	}
}

// sortBatches makes a batch of the segments with one rank, level and signature.
func (s *Scheduler) sortBatches() {
	b := &s.batches
	s.byRank.SortKeys(b.ranks, s.totalRanks)
	s.Segments, s.starts = s.Segments[:0], s.starts[:0]
	for rank := range s.totalRanks {
		b.sorted = b.sorted[:0]
		for _, i := range s.byRank.Bucket(rank) {
			b.sorted = append(b.sorted, b.entries[i])
		}
		if len(b.sorted) > 1 {
			slices.SortFunc(b.sorted, compareEntries)
		}
		for i, e := range b.sorted {
			if i == 0 || e.order != b.sorted[i-1].order {
				s.starts = append(s.starts, int32(len(s.Segments)))
			} else if last := &s.Segments[len(s.Segments)-1]; last.Op == e.Op && last.To == e.From {
				last.To = e.To
				continue
			}
			s.Segments = append(s.Segments, e.Segment)
		}
	}
	s.starts, b.entries, b.ranks = append(s.starts, int32(len(s.Segments))), b.entries[:0], b.ranks[:0]
}

func compareEntries(a, b entry) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	return cmp.Compare(int64(a.Op)<<32|int64(a.From), int64(b.Op)<<32|int64(b.From))
}
