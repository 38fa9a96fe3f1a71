// Package schedule orders the ops of a graph's instances into batches.
//
// The ops of a cell fall into stages, by the recurrence that they take part in. Only a stage of
// an instance, which is a job, is ranked by itself. An op that is in no recurrence runs for all
// instances at once. The instances of a kind then become its rows, in the order in which they run,
// so that a batch is a few ranges of rows.
package schedule

import (
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/internal/flat"
)

// Order is a way to rank jobs. In all but ByComponents, each op is a stage by itself.
type Order int

// The orders.
const (
	ByComponents Order = iota
	OneByOne
	ByDepth
	ByAgenda
)

// Segment is some rows of an op.
type Segment struct{ Op, From, To int32 }

// Len returns the number of rows.
func (s Segment) Len() int { return int(s.To - s.From) }

// Batch is segments of one signature that do not depend on each other.
type Batch []Segment

// Rows returns their number.
func (b Batch) Rows() (n int) {
	for _, s := range b {
		n += s.Len()
	}
	return n
}

// Schedule is batches in the order in which they run.
type Schedule struct {
	Segments []Segment
	starts   []int32 // of each batch, and then their end
}

// Len returns the number of batches.
func (s *Schedule) Len() int { return max(len(s.starts)-1, 0) }

// Batch returns one.
func (s *Schedule) Batch(i int) Batch { return s.Segments[s.starts[i]:s.starts[i+1]] }

// Rows numbers the instances of each kind.
type Rows struct {
	Of        []int32 // by instance
	first     []int32 // by kind: its first in instances
	instances []int32
}

// Instances returns those of some rows of a kind.
func (r *Rows) Instances(kind, from, to int32) []int32 { return r.instances[r.first[kind]:][from:to] }

// Scheduler makes the schedules of one graph.
type Scheduler struct {
	Schedule // the latest
	Rows     Rows

	g     *cells.Graph
	order Order

	// What is being scheduled.
	list, kindList []int32 // instances and their kinds, in order
	kinds          []kind  // by id, for those
	staged, loose  []int32 // the instances that have stages, and the others

	components
	jobs
	agenda  agenda
	batches batches

	visited []bool // by instance
	byRank  flat.Buckets
	keys    []int32
}

// kind is what a schedule knows of one.
type kind struct {
	stages   []stage
	vertices int32 // what to add to an op
	count    int32 // of its instances in the list
	isListed bool
	// While they get rows: how many have one, and the place of the next in Rows.instances.
	rows, next int32
}

// New returns a scheduler.
func New(g *cells.Graph, order Order) *Scheduler { return &Scheduler{g: g, order: order} }

// Extend schedules the instances that are new since a length, and gives them rows.
func (s *Scheduler) Extend(since cells.Length) {
	s.listSince(since)
	s.rank()
	s.assignRows(since)
	s.addAllRows()
}

// All schedules all instances, as if they were in one flush.
func (s *Scheduler) All() {
	s.listSince(cells.Length{})
	s.rank()
	s.addAllRows()
}

func (s *Scheduler) addAllRows() {
	for _, kind := range s.kindList {
		s.addRows(kind, 0, s.g.Kinds[kind].Count)
	}
	s.sortBatches()
}

// Behind is All for an instance and those that it depends on, at a cost that follows their number.
func (s *Scheduler) Behind(root int32) {
	s.listBehind(root)
	s.rank()
	places := s.keys[:0]
	for _, id := range s.list {
		places = append(places, s.Rows.first[s.g.Instances[id].Kind]+s.Rows.Of[id])
	}
	slices.Sort(places)
	for s.keys = places; len(places) > 0; {
		id, n := s.Rows.instances[places[0]], int32(1)
		kind, row := s.g.Instances[id].Kind, s.Rows.Of[id]
		for int(n) < len(places) && places[n] == places[0]+n && row+n < s.g.Kinds[kind].Count {
			n++
		}
		s.addRows(kind, row, row+n)
		places = places[n:]
	}
	s.sortBatches()
}

func (s *Scheduler) listSince(since cells.Length) {
	s.list, s.kindList = countUp(s.list, since.Instances, len(s.g.Instances)), countUp(s.kindList, since.Kinds, len(s.g.Kinds))
	s.kinds = flat.Resized(s.kinds, len(s.g.Kinds))
	for _, id := range s.kindList {
		s.kinds[id] = kind{count: s.g.Kinds[id].Count, isListed: true}
	}
}

func countUp(numbers []int32, from int32, to int) []int32 {
	numbers = flat.Resized(numbers, to-int(from))
	for i := range numbers {
		numbers[i] = from + int32(i)
	}
	return numbers
}

func (s *Scheduler) listBehind(root int32) {
	g := s.g
	s.list, s.kindList = s.list[:0], s.kindList[:0]
	s.visited, s.kinds = flat.Resized(s.visited, len(g.Instances)), flat.Resized(s.kinds, len(g.Kinds))
	visit := func(o cells.Operand) {
		if id := g.Whole(o).Instance(); !s.visited[id] {
			s.visited[id], s.list = true, append(s.list, int32(id))
		}
	}
	s.visited[root], s.list = true, append(s.list, root)
	for i := 0; i < len(s.list); i++ { //nolint:intrange // the list grows
		for _, o := range g.OperandsOf(s.list[i]) {
			visit(o)
		}
		id := g.Instances[s.list[i]].Kind
		if !s.kinds[id].isListed {
			s.kinds[id], s.kindList = kind{isListed: true}, append(s.kindList, id)
			for _, source := range g.SourcesOfKind(id) {
				if source.Form == cells.Fixed {
					visit(source.Operand)
				}
			}
		}
		s.kinds[id].count++
	}
	for _, id := range s.list {
		s.visited[id] = false
	}
	slices.Sort(s.list)
	slices.Sort(s.kindList)
}

// rank gives each component its first rank, and each job one within its component.
func (s *Scheduler) rank() {
	s.findComponents()
	s.findStages()
	s.findQueues()
	s.findStaged()
	s.rankByDepth()
	switch s.order {
	case ByComponents:
		s.realign()
	case OneByOne:
		s.ranks, s.height[0] = countUp(s.ranks, 0, len(s.ranks)), int32(len(s.ranks))
	case ByAgenda:
		s.rankByAgenda()
	}
	s.placeComponents()
	for _, id := range s.kindList {
		k := &s.g.Kinds[id]
		s.kinds[id].isListed = false
		if len(s.kinds[id].stages) > 0 {
			clear(s.stageAt[k.Places:][:k.Nodes])
		}
	}
}

// assignRows orders the new instances of each kind by the rank of their first stage, if they have one.
func (s *Scheduler) assignRows(since cells.Length) {
	r, all := &s.Rows, s.g.Instances
	r.Of, r.instances, r.first = flat.Resized(r.Of, len(all)), flat.Resized(r.instances, len(all)), r.first[:since.Kinds]
	next := since.Instances
	for _, id := range s.kindList {
		r.first, s.kinds[id].next, next = append(r.first, next), next, next+s.kinds[id].count
	}
	r.fill(s.loose, all, s.kinds)
	if len(s.staged) == 0 {
		return
	}
	s.keys = flat.Resized(s.keys, len(s.staged))
	for i, id := range s.staged {
		s.keys[i] = s.ranks[s.firstJob[id]]
	}
	s.byRank.SortKeys(s.keys, int(slices.Max(s.height)))
	for i, at := range s.byRank.Items {
		s.keys[i] = s.staged[at]
	}
	r.fill(s.keys, all, s.kinds)
}

func (r *Rows) fill(order []int32, all []cells.Instance, kinds []kind) {
	rows, instances := r.Of[:len(all)], r.instances
	for _, id := range order {
		k := &kinds[uint32(all[uint32(id)].Kind)]
		instances[uint32(k.next)] = id
		rows[uint32(id)] = k.rows
		k.next++
		k.rows++
	}
}
