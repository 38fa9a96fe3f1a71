package graph

import (
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

const noArg = tape.NoArg

// add records a node whose shape is known to be good.
func (g *Graph) add(op tape.Op, fn uint8, attr uint32, s tape.ShapeID, a, b int32) Expr {
	t := &g.tape
	if t.Full() {
		return g.tooLarge()
	}
	if g.debug {
		return g.addAndCheck(op, fn, attr, s, [2]int32{a, b})
	}
	id := t.Add(op, fn, attr, s, a, b)
	if g.recordSites {
		g.sites = append(g.sites[:id], blame.Site())
	}
	return Expr{g, id, t.Epoch}
}

func (g *Graph) tooLarge() Expr {
	return g.fail(ErrTooLarge, "the graph has reached its limit of %d nodes, or of %d input elements, arguments or indices",
		tape.MaxNodes, tape.MaxWords)
}

// addShaped records a node after checking its shape against the limits.
func (g *Graph) addShaped(op tape.Op, fn uint8, attr uint32, s shape.Shape, a, b int32) Expr {
	if err := s.Check(); err != nil {
		return g.fail(ErrShape, "%v", err)
	}
	return g.add(op, fn, attr, g.tape.Intern(s), a, b)
}

// addVariadic records a node of a good shape whose arguments are g.ids.
func (g *Graph) addVariadic(op tape.Op, attr uint32, s tape.ShapeID) Expr {
	return g.addVariadicFn(op, 0, attr, s)
}

func (g *Graph) addVariadicFn(op tape.Op, fn uint8, attr uint32, s tape.ShapeID) Expr {
	t, first := &g.tape, int32(len(g.tape.Args))
	t.Args = append(t.Args, g.ids...)
	return g.add(op, fn, attr, s, first, int32(len(t.Args)))
}

// derive records a node whose one argument is x, which is valid.
func (x Expr) derive(op tape.Op, fn uint8, attr uint32, s shape.Shape) Expr {
	return x.g.addShaped(op, fn, attr, s, x.id, noArg)
}

// deriveVector is derive for a vector of a good length.
func (x Expr) deriveVector(op tape.Op, attr uint32, n int) Expr {
	return x.g.add(op, 0, attr, tape.ShapeID(n), x.id, noArg)
}
