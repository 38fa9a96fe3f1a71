// Package planning is the contract between package graph and package batcher.
package planning

import (
	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Planner turns a tape into plans, and remembers where the values lie. The
// caller holds the device's locks from making a plan until it has been run, but within Adjoints.
type Planner interface {
	// LookAhead starts on the first Forward while the tape is still being recorded, and needs no
	// lock. It is for an alarm of the tape, and reports whether more calls would be of use.
	LookAhead() bool
	// Forward adds to p the work for all nodes recorded since the last call, and
	// for any targets that have no value in memory.
	Forward(p *plan.Plan, targets ...int32) error
	// Backward adds to p the backward pass from a node that was a target.
	Backward(p *plan.Plan, loss int32) error
	// Anticipate does most of the work of a Backward that will probably follow.
	Anticipate(loss int32)
	// Commit records that the latest plan has been bound and run. After a forward
	// plan that was not, the planner must be Reset or reverted.
	Commit(p *plan.Plan)

	// Repeats is for a tape that is computed in some other way. It returns, in order, the shared
	// nodes among those since the last call of it or of Forward.
	Repeats() []Shared

	// Value returns the address of a node's value, or 0 if it has none. A target has one.
	Value(node int32) plan.Addr
	// Gradient returns the address of a node's gradient, or false if it is zero.
	// It needs Config.NodeGradients.
	Gradient(node int32) (plan.Addr, bool)
	// CheckWeights returns an error if any value came from weights that have changed.
	CheckWeights() error

	// Counts describes the forward plans since Reset.
	Counts() Counts
	// Bound returns a number of batches that no schedule of those plans could beat.
	Bound() Counts
	// Describe completes Config.Journal, once all plans have been made.
	Describe() error
	// Checkpoint pushes the planner's state, in which no node is pending.
	Checkpoint()
	// Revert pops that state, as when the tape is cut back.
	Revert()
	// Reset forgets everything, as when the tape is reset.
	Reset()
}

// Shared is a node that belongs to no one example: a repeat, or its own Original.
type Shared struct{ Node, Original int32 }

// Counts is a number of forward batches.
type Counts struct {
	Batches  int
	Products int // those that multiply matrices
}

// Config holds the settings of a planner that are not for users.
type Config struct {
	// Off is the set of passes to leave out.
	Off Pass
	// Verify checks every schedule and plan.
	Verify bool
	// Inference says that there will be no Backward.
	Inference bool
	// NodeGradients makes Backward keep the gradient of every node, and leave
	// those of the parameters alone.
	NodeGradients bool
	// Transient says that values are needed only within the plan that computes them.
	Transient bool
	// Wave, if set, replaces the device's limit on the elements of one plan of inference.
	Wave int64
	// Stride, if set, replaces the device's number of nodes between two calls of LookAhead.
	Stride int
	// Journal, if set, is told of every task and unit.
	Journal *account.Run
	// Adjoints serves tape.Custom.
	Adjoints Adjoints
}

// Runs reports whether none of some passes is off.
func (c *Config) Runs(passes Pass) bool { return c.Off&passes == 0 }

// Adjoints adds to a backward plan the user's gradients of some tape.Custom nodes.
// For each node in turn, addrs has the address of each argument and then that of the
// node's gradient. Adjoints replaces the address of an argument, but for the last,
// by that of its gradient, or by 0 if it has none.
type Adjoints func(p *plan.Plan, nodes []int32, addrs []plan.Addr) error
