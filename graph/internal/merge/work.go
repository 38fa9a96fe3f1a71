package merge

import "github.com/shoal-ml/shoal/internal/tape"

// Work is the size of what a flush computes.
type Work struct{ Nodes, Elements int64 }

// Plus returns the sum.
func (w Work) Plus(more Work) Work { return Work{w.Nodes + more.Nodes, w.Elements + more.Elements} }

// Exceeds reports whether either count is over a limit.
func (w Work) Exceeds(limit Work) bool { return w.Nodes > limit.Nodes || w.Elements > limit.Elements }

// WorkOf returns the work of some nodes.
func WorkOf(t *tape.Tape, from, to int32) (w Work) {
	for id := from; id < to; id++ {
		switch n := &t.Nodes[id]; {
		case n.Op == tape.Call:
			d, _ := t.DefinitionOf(n)
			w = w.Plus(WorkOf(t, d.First+int32(len(t.ArgsOf(n))), d.Return))
		case n.Op == tape.Operand: // a definition counts only where it is called
			for t.Nodes[id].Op != tape.Return {
				id++
			}
		case n.Op == tape.Result:
		case isShared(t, n):
			w.Nodes++
		default:
			w = w.Plus(Work{1, int64(t.Size(n.Shape))})
		}
	}
	return w
}
