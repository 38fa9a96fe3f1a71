package merge

import "github.com/shoal-ml/shoal/internal/tape"

// Work is the size of what a flush computes.
type Work struct{ Nodes, Elements int64 }

// Plus returns the sum.
func (w Work) Plus(more Work) Work { return Work{w.Nodes + more.Nodes, w.Elements + more.Elements} }

// Exceeds reports whether either count is over a limit.
func (w Work) Exceeds(limit Work) bool { return w.Nodes > limit.Nodes || w.Elements > limit.Elements }

// Pending returns the work of a request's pending nodes, given that of each routine's body.
func (r *Request) Pending(ofRoutine func(number uint32) Work) (w Work) {
	t := r.tape
	for id := r.flushed.Nodes; id < len(t.Nodes); id++ {
		switch n := &t.Nodes[id]; {
		case n.Op == tape.Call:
			w = w.Plus(ofRoutine(n.Attr))
		case isShared(t, n):
			w.Nodes++
		case n.Op != tape.Result:
			w = w.Plus(Work{1, int64(t.Size(n.Shape))})
		}
	}
	return w
}
