// Package resume is what packages graph and optim show of their state to package
// checkpoint, so that training can stop and go on as if it had not.
package resume

import (
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Generator is the state of a graph's random draws. Files hold it as JSON, in
// which a field that is absent is zero: a field can be added if its zero means
// what was so before.
type Generator struct {
	Seed   uint64 `json:"seed"`
	Stream uint64 `json:"stream"`
	Resets uint64 `json:"resets"`
}

// Setting is something that an optimizer was made with. Files hold both strings.
type Setting struct {
	Name, Value string
	// Optional means that a file leaves it out if it is None. That is how a setting is added.
	Optional bool
}

// None is the value of a setting that is not in effect.
const None = "none"

// Optimizer is an optimizer that does nothing else until Release. Outline, Variables,
// Tensor and Stage need the lock of the weights, which is taken after the optimizer's.
type Optimizer interface {
	// Rule names the update: "adam".
	Rule() string
	// Settings returns all that shapes a step besides the rule and the rate, defaults
	// included. For one rule, the names and their order are always the same.
	Settings() []Setting
	// Params returns the collection that it updates.
	Params() *weights.Collection
	// Outline shows, with no wait for the device, whether anything but a step has changed
	// it. The rate is that of the next step, or −1 if a schedule decides it. The state is
	// comparable, and stays the same until a load.
	Outline() (rate float32, state any)
	// Roles names the tensors that it may keep for each parameter.
	Roles() []string
	// VariableNames names the numbers that outlast a step: those that all parameters
	// share, and those that each has.
	VariableNames() (shared, own []string)
	// Variables returns those numbers, but for a parameter that no step has seen. It
	// waits for the device.
	Variables() (map[Place]float32, error)
	// Tensor returns the address of a tensor that is laid out like its parameter, or 0
	// if no step has made it yet. It stays as it is until the parameter's WarnSavers.
	Tensor(at Place) plan.Addr
	// Stage allocates a state that has these variables, and the tensors for which
	// wanted is true. All else is as before the first step. It has no effect on the optimizer.
	Stage(variables map[Place]float32, wanted func(Place) bool) (Staged, error)
	Release()
}

// Place is a role or a variable of the parameter at a position in Params.
type Place struct {
	Position int
	Name     string
}

// Shared is the position of the variables that belong to no parameter.
const Shared = -1

// Staged is a state that is being filled. It ends with Discard.
type Staged interface {
	Tensor(at Place) plan.Addr
	// Commit puts it in the place of the optimizer's state, once the weights are loaded.
	Commit()
	// Discard frees it, or after Commit the state that it replaced.
	Discard()
}
