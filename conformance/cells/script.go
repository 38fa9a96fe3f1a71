package cells

import (
	"github.com/shoal-ml/shoal/batcher"
)

// script is all that a seed decides. It is plain data, which every runner reads alike.
type script struct {
	seed      uint64
	strategy  batcher.Strategy
	inference bool
	sizes     [2]int // of the models
	cell      *cell
	layers    []*op // those that the cell and its near misses use
	steps     []step

	inputs    bool // x is an Input, and not a Lookup
	sealed    bool // a state is passed on by a copy, so that no instance is fused with the next
	allLosses bool // every instance has a term in the loss, and not just an example's last
	named     bool // the cell runs through graph.Cell, and only its outputs are compared
}

// step is what happens between two resets.
type step struct {
	crowded  bool // the graph first sees enough other cells to fill its caches
	abandons bool // it ends with expressions pending
	cell     *cell
	rounds   []round
}

// round records some examples, differentiates their loss, and updates the weights. The
// next round of a step goes on from its last states.
type round struct {
	data     uint64 // the seed of its inputs
	examples []example
	each     bool
	frozen   selection
	ending   ending
	update   update
	around   surrounding
	selected selection // what the ending or the update freezes or sets

	exprGradients bool // those of its expressions are compared too
	keepsBias     bool // the next round starts from a bias as it was before the update
	reverted      bool // all of it lies between Checkpoint and Revert
}

type example struct {
	model     int
	layout    layout
	columns   int // of its matrix
	instances []instance
}

type instance struct {
	parents []int
	word    int
	cell    *cell
	detour  *cell // is first recorded and reverted, unless it is nil

	readsDetour bool
}

type layout string

const (
	chain layout = "a chain"
	tree  layout = "a tree"
	dag   layout = "a DAG"
)

// ending is the way from a loss to the gradients.
type ending string

const (
	backward       ending = "Backward"
	readOnly       ending = "a read and no Backward"
	readFirst      ending = "a read, then Backward"
	otherLoss      ending = "a read, then Backward of another loss"
	twoLosses      ending = "a read, then Backward of two losses"
	moreWork       ending = "a read, more work, then Backward"
	revertBetween  ending = "a read, a detour, then Backward"
	freezeBetween  ending = "a read, SetFrozen, then Backward"
	changedBetween ending = "a read, SetValues, then Backward"
)

type update string

const (
	noUpdate  update = "no update"
	sgdStep   update = "a step of SGD"
	setValues update = "SetValues"
)

// surrounding is what the graph is in the middle of during an update.
type surrounding string

const (
	allComputed surrounding = "with all computed"
	somePending surrounding = "with expressions pending"
	inDetour    surrounding = "between Checkpoint and Revert"
)

var (
	layouts      = []layout{chain, tree, dag}
	endings      = []ending{backward, readOnly, readFirst, otherLoss, twoLosses, moreWork, revertBetween, freezeBetween, changedBetween}
	updates      = []update{noUpdate, sgdStep, setValues}
	surroundings = []surrounding{allComputed, somePending, inDetour}
)
