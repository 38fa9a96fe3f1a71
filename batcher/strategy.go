package batcher

import (
	"fmt"
	"slices"

	"github.com/shoal-ml/shoal/batcher/internal/schedule"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/planning"
)

// Strategy is a way to order nodes into batches. All strategies give the same
// results, to within rounding.
type Strategy int

// The strategies.
const (
	// Auto, the default, finishes one recurrence before it starts what depends on
	// it. Work that feeds a recurrence or follows it runs as one wide batch.
	Auto Strategy = iota
	// None runs each node alone, with no optimisation. It is the reference that
	// the others are tested against.
	None
	// Depth batches the nodes that are equally far from the inputs.
	Depth
	// Agenda repeatedly runs all ready nodes of the kind that lies nearest the
	// inputs on average (Neubig, Goldberg and Dyer, 2017).
	Agenda
)

// order returns how the strategy ranks the work. Without components, Auto goes by depth.
func (s Strategy) order(cfg planning.Config) schedule.Order {
	switch {
	case s == None:
		return schedule.OneByOne
	case s == Agenda:
		return schedule.ByAgenda
	case s == Auto && cfg.Runs(planning.Components):
		return schedule.ByComponents
	default:
		return schedule.ByDepth
	}
}

var strategyNames = []string{Auto: "auto", None: "none", Depth: "depth", Agenda: "agenda"}

// String returns "auto", "none", "depth" or "agenda".
func (s Strategy) String() string {
	if s < 0 || int(s) >= len(strategyNames) {
		return fmt.Sprintf("Strategy(%d)", int(s))
	}
	return strategyNames[s]
}

// MarshalText returns the strategy's name, or an error if it has none.
func (s Strategy) MarshalText() ([]byte, error) {
	text := []byte(s.String())
	return text, s.UnmarshalText(text)
}

// UnmarshalText sets the strategy from its name, which lets flag.TextVar take one.
func (s *Strategy) UnmarshalText(text []byte) error {
	i := slices.Index(strategyNames, string(text))
	if i < 0 {
		return args.Errorf("unknown batching strategy %q: choose auto, none, depth or agenda", text)
	}
	*s = Strategy(i)
	return nil
}
