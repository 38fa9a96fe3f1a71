package planning

import (
	"fmt"
	"slices"
	"strings"
)

// Pass is a set of optimisations. Any of them can be left out, which changes
// results only by rounding.
type Pass uint

// The passes, in the order in which they act. Package batcher lists the stages that they belong to.
const (
	// Lookahead matches a graph on another core while it is recorded. It changes no plan.
	Lookahead Pass = 1 << iota
	// Merge does equal work once.
	Merge
	// Cells plans a run of nodes that repeats as one thing, and records a named one as a call.
	Cells
	// Views reads slices, transposes and broadcasts in place instead of copying them.
	Views
	// Fuse runs connected element-wise nodes of a cell as one program. It needs Cells.
	Fuse
	// Components schedules one cycle of signatures at a time, which hoists work
	// out of recurrences. Without it, strategy auto schedules by depth.
	Components
	// InlineSums lets an element-wise backward program add up the gradients that
	// reach it, instead of having a step before it do so.
	InlineSums
	// DeferWeights computes the gradient of a weight in one product over all its uses.
	DeferWeights
	// Anticipate plans the backward pass while the host waits for the loss. It
	// changes no plan, and needs DeferWeights.
	Anticipate
	// Phases lets a device run independent steps together.
	Phases

	AllPasses Pass = 1<<iota - 1
)

// passNames names the passes, lowest bit first.
var passNames = [...]string{
	"lookahead", "merge", "cells", "views", "fuse", "components", "inline-sums", "defer-weights", "anticipate", "phases",
}

// MarshalText gives the names of the passes, with commas between.
func (p Pass) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (p *Pass) UnmarshalText(text []byte) error {
	*p = 0
	for name := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		bit := slices.Index(passNames[:], name)
		if bit < 0 {
			return fmt.Errorf("unknown pass %q: the passes are %v", name, AllPasses)
		}
		*p |= 1 << bit
	}
	return nil
}

func (p Pass) String() string {
	var names []string
	for bit, name := range passNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}
