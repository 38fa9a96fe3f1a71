package graph

import (
	"slices"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/graph/internal/merge"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// routine is the definition, since the last flush, of a tape.Routine for operands of
// some shapes. A shape of 0 stands for the zero Expr.
type routine struct {
	code     *tape.Routine
	operands [tape.MaxOperands]tape.ShapeID
	results  [2]tape.ShapeID

	inFull bool       // it cannot be defined
	params []int32    // the Param nodes that its body reads
	size   merge.Work // of its body
}

// maxRoutines keeps the search short.
const maxRoutines = 32

// call returns step(x, h, c), a step of a recurrence in which h and c may be the zero
// Expr. Where it can, it records one node for each result instead.
func call(code *tape.Routine, x, h, c Expr, step func(x, h, c Expr) (Expr, Expr)) (Expr, Expr) {
	g := x.g
	var shapes [tape.MaxOperands]tape.ShapeID
	var ids [tape.MaxOperands]int32
	count := 0
	for k, operand := range [...]Expr{x, h, c} {
		if n := operand.node(); n != nil && operand.g == g {
			shapes[k], ids[count], count = n.Shape, operand.id, count+1
		} else if operand.g != nil || k == 0 {
			return step(x, h, c)
		}
	}
	number := g.routineFor(code, shapes, step)
	if number < 0 {
		return step(x, h, c)
	}
	r := &g.routines[number]
	g.ids = append(g.ids[:0], ids[:count]...)
	if h, c = g.addVariadic(tape.Call, uint32(number), r.results[0]), (Expr{}); r.results[1] != 0 {
		c = g.add(tape.Result, 0, 1, r.results[1], h.id, noArg) // if the call has failed, so does this
	}
	return h, c
}

func (g *Graph) forgetRoutines() { g.routines = g.routines[:0] }

// routineFor returns the number of a current definition, or -1 if there can be none.
func (g *Graph) routineFor(code *tape.Routine, shapes [tape.MaxOperands]tape.ShapeID, step func(x, h, c Expr) (Expr, Expr)) int {
	for number := len(g.routines) - 1; number >= 0; number-- {
		if r := &g.routines[number]; r.code == code && r.operands == shapes {
			if r.inFull {
				return -1
			} else if !slices.ContainsFunc(r.params, g.isOutdated) {
				return number
			}
		}
	}
	number := len(g.routines)
	if number == maxRoutines || g.err != nil || g.debug || g.planning.Off&planning.Routines != 0 || g.strategy != batcher.Auto {
		return -1
	}
	g.routines = flat.Resized(g.routines, number+1)
	r := &g.routines[number]
	r.code, r.operands, r.inFull = code, shapes, false
	for range 2 { // a first try fails if it also records the parameters
		if g.define(number, step) {
			return number
		}
	}
	r.inFull = true
	return -1
}

// isOutdated reports whether Param would no longer return a node.
func (g *Graph) isOutdated(param int32) bool {
	return g.tape.Params[g.tape.Nodes[param].Attr].ChangedAfter(param)
}

// define records a routine's definition. If that fails, it leaves only new Param nodes.
func (g *Graph) define(number int, step func(x, h, c Expr) (Expr, Expr)) bool {
	r, t, start := &g.routines[number], &g.tape, g.tape.Len()
	var operands [tape.MaxOperands]Expr
	for k, s := range r.operands {
		if s != 0 {
			operands[k] = g.add(tape.Operand, 0, uint32(len(t.Nodes)-start.Nodes), s, noArg, noArg)
		}
	}
	body := len(t.Nodes)
	h, c := step(operands[0], operands[1], operands[2])
	g.ids, r.results, r.size = g.ids[:0], [2]tape.ShapeID{}, merge.Work{}
	for k, result := range [...]Expr{h, c} {
		if n := result.node(); n != nil {
			g.ids, r.results[k] = append(g.ids, result.id), n.Shape
		}
	}
	for _, n := range t.Nodes[body:] {
		r.size = r.size.Plus(merge.Work{Nodes: 1, Elements: int64(t.Size(n.Shape))})
	}
	g.addVariadic(tape.Return, uint32(number), 1)
	var ok bool
	if r.params, ok = t.IsDefinition(int32(start.Nodes), r.params[:0]); ok && g.err == nil {
		return true
	}
	t.KeepParams(start)
	return false
}
