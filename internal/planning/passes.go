package planning

import (
	"fmt"
	"slices"
	"strings"
)

// Pass is a set of optimisations. Any of them can be left out, which changes
// results only by rounding.
type Pass uint

// The passes, in the order in which they act. Those before Components come first
// because they leave fewer things to schedule; Phases comes last because it needs the
// steps that all the others produce.
const (
	// Routines records and groups a step of a recurrent layer once in a flush, and
	// makes the steps calls of it. It saves the host's time under strategy auto.
	Routines Pass = 1 << iota
	// Views reads slices, transposes and broadcasts in place instead of copying them.
	Views
	// Merge does equal work once.
	Merge
	// Fuse runs connected element-wise nodes as one program.
	Fuse
	// Absorb makes a product part of the fused nodes that alone read it, so that
	// the host handles them as one. It needs Fuse and Components.
	Absorb
	// Stencils groups a run of nodes as an equal run was grouped before. It saves
	// the host's time, and changes no plan.
	Stencils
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

// PassNames names the passes, lowest bit first.
var PassNames = [...]string{
	"routines", "views", "merge", "fuse", "absorb", "stencils", "components", "inline-sums", "defer-weights", "anticipate", "phases",
}

// MarshalText gives the names of the passes, with commas between.
func (p Pass) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (p *Pass) UnmarshalText(text []byte) error {
	*p = 0
	for name := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		bit := slices.Index(PassNames[:], name)
		if bit < 0 {
			return fmt.Errorf("unknown pass %q: the passes are %v", name, AllPasses)
		}
		*p |= 1 << bit
	}
	return nil
}

func (p Pass) String() string {
	var names []string
	for bit, name := range PassNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}
