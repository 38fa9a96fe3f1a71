// Package account is the facts from which a graph is explained. The batcher and the
// graph fill it in during a rehearsal, and package explain reads it.
package account

import (
	"math"
	"slices"
	"time"

	"github.com/shoal-ml/shoal/internal/tape"
)

// Account is all that is known of a graph.
type Account struct {
	Device  string
	Nodes   int
	Flushes []Flush
	Timed   *Run    // with the graph's own passes
	Stages  []Stage // with no pass, and then with each one more
	Lines   []Line  // of the timed run, if sites were recorded
}

// Line is explain.Line.
type Line struct {
	Site          string
	Ops           []string
	Nodes         int
	Host, Device  time.Duration
	Kept, Scratch int64
}

// Flush is why pending nodes were computed.
type Flush struct {
	InEach bool
	Site   string // of the read, if it is known
}

// Stage is a run that was planned but not timed.
type Stage struct {
	Pass string // the last one switched on
	*Run
}

// Run is the plans of all flushes, and then of the backward pass if there was one.
type Run struct {
	Tasks []Task
	Steps []Step
	Kinds map[KindID]*Kind
	// Units lacks Needs if there are more than MaxDrawn.
	Units []Unit
	// Instances has the first node of each instance of a cell, in the order in which they were found.
	Instances []int32

	Passes      []Pass // in the order of their first run
	PeakScratch int64  // the bytes of the plan that needs the most
}

// Pass is explain.Pass.
type Pass struct {
	Name string
	Time time.Duration
}

// AddTime adds to the time of a pass.
func (r *Run) AddTime(pass string, d time.Duration) {
	i := slices.IndexFunc(r.Passes, func(p Pass) bool { return p.Name == pass })
	if i < 0 {
		i, r.Passes = len(r.Passes), append(r.Passes, Pass{Name: pass})
	}
	r.Passes[i].Time += d
}

// MaxDrawn is the most units in a drawing.
const MaxDrawn = 1000

// Task is a batch, or its backward pass.
type Task struct {
	Kind     KindID
	Width    int // 0 if it takes no step
	Flush    int
	Backward bool
	Site     string // all its lines
	Parts    []Part // until they have been charged to lines

	EndStep, FirstBuffer, EndBuffer int // in its plan

	Host, Device  time.Duration // the host's is for lowering it
	Kept, Scratch int64         // bytes
}

// Part is what one node is of a task. A row has several if they are fused.
type Part struct {
	Node, Instance int32 // the node may be in a definition

	Rows   float64 // its share of one
	Work   float64 // the elements that it makes, or reads if it reduces them
	Floats float64 // those that it stores
}

// Step is a step of a task.
type Step struct {
	Task   int
	Rows   int
	Copied int64 // bytes
	Time   time.Duration
}

// Unit is a row of a batch.
type Unit struct {
	Kind  KindID
	Batch int // its task, plus 1
	Needs []int
}

// KindID is the number of a signature.
type KindID int32

// WeightGradients is the kind of the steps that end a backward pass.
const WeightGradients KindID = math.MinInt32

// Kind is the work that could share a batch.
type Kind struct {
	Code tape.Op
	Op   string // the planner's name for it, until the graph gives it a public one
	Site string // all its lines

	// What tells it from other kinds.
	Structure, Shapes, Constants string
	Weights                      []string

	// Its batches if all nodes were in one flush, and the fewest that any order could give.
	Together, Bound int
}
