package graph

import "github.com/shoal-ml/shoal/internal/rng"

// scope is the state of a graph that each example of Each has for itself.
type scope struct {
	err            error // the first failure
	drawKey, draws uint64
	dropout        bool
	coroutine      *coroutine // nil outside Each
}

// nextKey returns the key of the scope's next random draw.
func (s *scope) nextKey() uint64 {
	s.draws++
	return rng.Derive(s.drawKey, s.draws-1)
}

// atTopLevel guards the calls that concern the whole graph. It fails an example of Each,
// or an Op's gradient, that makes one.
func (g *Graph) atTopLevel() bool {
	switch {
	case g.rt == nil:
		g.fail(ErrArgument, notMadeByNew)
	case g.coroutine != nil:
		g.fail(ErrArgument, "this concerns the whole graph, and cannot be done inside Each")
	case g.inGradient():
		g.fail(ErrArgument, "this concerns the whole graph, and cannot be done in the gradient of an Op")
	case g.definitions.recording:
		g.fail(ErrArgument, "this concerns the whole graph, and cannot be done in the function of a Cell")
	default:
		return true
	}
	return false
}
