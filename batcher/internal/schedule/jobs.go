package schedule

import (
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/cells"
	"github.com/shoal-ml/shoal/internal/flat"
)

// stage is the ops of a kind that are in one recurrence.
type stage struct {
	component int32
	queue     int32 // if its jobs are linked, and else -1
	// Of its kind: the slots that may read that recurrence, and the first of a list that may, or -1.
	list  int32
	slots []int32
	// Where each op is a stage: the stages of the same instance that it reads, and the parameters.
	after []int32
	fixed []cells.Operand

	vertices []int32
	isPlain  bool // it has no windows and no queue
}

// jobs is the stages of all instances. A job needs only those of its own component.
type jobs struct {
	stages   []stage
	numbers  []int32         // the memory of their lists
	operands []cells.Operand // likewise
	stageAt  []stageRef      // by place
	firstJob []int32         // by instance
	ranks    []int32         // by job

	// What an agenda needs, for the components that may have one.
	links    []link // by job
	edges    []edge // from 1 on
	linksAll bool
}

// stageRef is a component plus 1, or 0 for none, and the number of a stage within its kind.
type stageRef struct{ component, stage int32 }

type link struct {
	queue   int32 // or -1
	needs   int32 // their number
	readers int32 // the first of a list of edges
	path    int32 // the most batches on a path to it, its own included

	// During an agenda.
	waiting, next, rank int32
}

type edge struct{ reader, next int32 }

func (s *Scheduler) findStages() {
	s.stages, s.numbers, s.operands = s.stages[:0], s.numbers[:0], s.operands[:0]
	s.stageAt = flat.Resized(s.stageAt, len(s.g.Places))
	if !slices.Contains(s.recurrent, true) {
		s.ranks = s.ranks[:0]
		return
	}
	jobs := 0
	for _, id := range s.kindList {
		k, first := &s.kinds[id], len(s.stages)
		for v, end := k.vertices+s.g.Kinds[id].Ops, k.vertices+s.g.Kinds[id].End; v < end; v++ {
			if s.vertices[v].stage < 0 && s.recurrent[s.vertices[v].component] {
				s.addStage(v, end, int32(len(s.stages)-first))
			}
		}
		k.stages, jobs = s.stages[first:], jobs+int(k.count)*(len(s.stages)-first)
	}
	first := 0
	for _, id := range s.kindList { // the stages may have moved
		k := &s.kinds[id]
		k.stages, first = s.stages[first:][:len(k.stages)], first+len(k.stages)
	}
	s.ranks = flat.Resized(s.ranks, jobs)
}

// addStage adds the stage that begins with a vertex, given the end of its kind's.
func (s *Scheduler) addStage(first, end, index int32) {
	st, from := stage{component: s.vertices[first].component, queue: -1, list: -1, isPlain: s.order == ByComponents}, len(s.numbers)
	if s.order != ByComponents {
		end = first + 1
	}
	for id := first; id < end; id++ {
		if v := &s.vertices[id]; v.component == st.component {
			v.stage, s.numbers = index, append(s.numbers, id)
			op := &s.g.Ops[v.op]
			for _, c := range s.g.Columns[op.Column:][:op.Results] {
				s.stageAt[c.Place] = stageRef{st.component + 1, index}
			}
		}
	}
	st.vertices, from = s.numbers[from:], len(s.numbers)
	for _, id := range st.vertices {
		s.addSlots(&st, id)
	}
	st.slots = s.numbers[from:]
	if s.order != ByComponents {
		s.addSameForAll(&st)
	}
	s.stages = append(s.stages, st)
}

// addSlots adds those of a vertex to s.numbers, and finds its level.
func (s *Scheduler) addSlots(st *stage, id int32) {
	v := &s.vertices[id]
	isOwn := func(column int32) bool {
		read := s.vertexOf(column)
		return read != nil && read.component == st.component
	}
	for _, source := range s.g.SourcesOf(&s.g.Ops[v.op]) {
		switch {
		case source.After >= 0:
			if before := &s.vertices[id-v.op+source.After]; before.stage == v.stage {
				v.level = max(v.level, before.level+1)
			}
		case !slices.ContainsFunc(source.Reads, isOwn):
		case source.Form == cells.Slot:
			s.numbers, st.isPlain = append(s.numbers, source.Index), st.isPlain && !source.Windowed
		case source.Form == cells.List:
			st.list, st.isPlain = source.Index, st.isPlain && !source.Windowed
		}
	}
}

func (s *Scheduler) addSameForAll(st *stage) {
	id, after, fixed := st.vertices[0], len(s.numbers), len(s.operands)
	op := s.vertices[id].op
	for _, source := range s.g.SourcesOf(&s.g.Ops[op]) {
		if source.After >= 0 {
			s.numbers = append(s.numbers, s.vertices[id-op+source.After].stage)
		} else if source.Form == cells.Fixed {
			s.operands = append(s.operands, source.Operand)
		}
	}
	st.after, st.fixed = s.numbers[after:], s.operands[fixed:]
}

// findStaged divides the list. It does so with no branch, which the shapes of trees would mislead.
func (s *Scheduler) findStaged() {
	staged, loose := flat.Resized(s.staged, len(s.list)), flat.Resized(s.loose, len(s.list))
	instances, kinds, n := s.g.Instances, s.kinds, 0
	for i, id := range s.list {
		staged[n], loose[i-n] = id, id
		n += min(len(kinds[instances[id].Kind].stages), 1)
	}
	s.staged, s.loose = staged[:n], loose[:len(s.list)-n]
}

// rankByDepth ranks each job by the longest path to it.
func (s *Scheduler) rankByDepth() {
	instances, kinds, job := s.g.Instances, s.kinds, int32(0)
	s.firstJob = flat.Resized(s.firstJob, len(instances))
	for _, id := range s.staged {
		instance := &instances[id]
		stages, operands := kinds[instance.Kind].stages, s.g.Operands[instance.Operands:instance.End]
		s.firstJob[id] = job
		for i := range stages {
			if st := &stages[i]; st.isPlain {
				s.setDepth(job, st, s.depthOf(st, operands))
			} else {
				s.rankJob(job, st, operands, job-int32(i))
			}
			job++
		}
	}
}

// depthOf is for a plain stage of the instance with some operands.
func (s *Scheduler) depthOf(st *stage, operands []cells.Operand) (depth int32) {
	for _, slot := range st.slots {
		depth = max(depth, s.depthAfter(operands[slot], st.component))
	}
	if st.list >= 0 {
		for _, o := range operands[st.list:] {
			depth = max(depth, s.depthAfter(o, st.component))
		}
	}
	return depth
}

// depthAfter returns the least of a job in a component that reads a value.
func (s *Scheduler) depthAfter(o cells.Operand, component int32) int32 {
	if at := s.stageAt[o.Place()]; at.component == component+1 {
		return s.ranks[s.firstJob[o.Instance()]+at.stage] + 1
	}
	return 0
}

func (s *Scheduler) setDepth(job int32, st *stage, depth int32) {
	s.ranks[job] = depth
	if depth >= s.height[st.component] {
		s.height[st.component] = depth + 1
	}
}

// rankJob is given the operands and the first job of its instance.
func (s *Scheduler) rankJob(job int32, st *stage, operands []cells.Operand, first int32) {
	needs := s.keys[:0]
	for _, slot := range st.slots {
		needs = s.appendJob(needs, operands[slot], st.component)
	}
	if st.list >= 0 {
		for _, o := range operands[st.list:] {
			needs = s.appendJob(needs, o, st.component)
		}
	}
	if s.order != ByComponents {
		for _, o := range st.fixed {
			needs = s.appendJob(needs, o, st.component)
		}
		for _, stage := range st.after {
			needs = append(needs, first+stage)
		}
	}
	depth, ranks := int32(0), s.ranks
	for _, need := range needs {
		depth = max(depth, ranks[need]+1)
	}
	s.setDepth(job, st, depth)
	if cap(needs) > cap(s.keys) {
		s.keys = needs
	}
	if st.queue >= 0 {
		s.link(job, st.queue, needs)
	}
}

// appendJob appends the job that makes an operand, if that is in a component.
func (s *Scheduler) appendJob(jobs []int32, o cells.Operand, component int32) []int32 {
	o = s.g.Whole(o)
	if at := s.stageAt[o.Place()]; at.component == component+1 {
		jobs = append(jobs, s.firstJob[o.Instance()]+at.stage)
	}
	return jobs
}

// link makes a job known to the agenda.
func (s *Scheduler) link(job, queue int32, needs []int32) {
	q, links, edges, path := &s.agenda.queues[queue], s.links, s.edges, int32(0)
	for _, need := range needs {
		l := &links[need]
		edges = append(edges, edge{job, l.readers})
		l.readers, path = int32(len(edges)-1), max(path, l.path)
	}
	l := &links[job]
	l.queue, l.needs, l.readers, l.path = queue, int32(len(needs)), 0, path+q.cost
	s.edges, s.agenda.linked = edges, append(s.agenda.linked, job)
	q.jobs, q.depth, q.path = q.jobs+1, q.depth+int64(s.ranks[job]), max(q.path, l.path)
}
