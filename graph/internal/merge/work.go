package merge

import (
	"cmp"
	"runtime"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Work is the size of some nodes.
type Work struct {
	Nodes, Elements int64
	Arithmetic      int64 // in multiply-adds, roughly
}

// Plus returns the sum.
func (w Work) Plus(more Work) Work {
	return Work{w.Nodes + more.Nodes, w.Elements + more.Elements, w.Arithmetic + more.Arithmetic}
}

func (w Work) minus(less Work) Work {
	return Work{w.Nodes - less.Nodes, w.Elements - less.Elements, w.Arithmetic - less.Arithmetic}
}

// Exceeds reports whether the nodes or the elements are over a limit.
func (w Work) Exceeds(limit Work) bool { return w.Nodes > limit.Nodes || w.Elements > limit.Elements }

// Scale is what work means to a kind of device.
type Scale struct {
	// Wave is the elements of one plan, as if none were fused away or reused. A graph keeps
	// all its values while they have at most half as many.
	Wave int64
	// The multiply-adds that take as long as an element does, and as the planning of a node.
	Element, Node int64
	// Speed is a low guess at the multiply-adds of a second.
	Speed float64
	// Plans is how many run side by side.
	Plans int
}

// ScaleOf returns that of a device.
func ScaleOf(rt device.Runtime, cfg planning.Config) Scale {
	s := Scale{Wave: 1 << 26, Element: 16, Node: 1 << 13, Speed: 1e10, Plans: runtime.GOMAXPROCS(0)}
	if rt.Info().Card != "" {
		s = Scale{Wave: 1 << 30, Element: 64, Node: 1 << 21, Speed: 5e12, Plans: 1}
	}
	s.Wave = cmp.Or(cfg.Wave, s.Wave)
	return s
}

// Cost returns the multiply-adds that take as long as some work.
func (s Scale) Cost(w Work) float64 {
	return float64(w.Arithmetic + s.Element*w.Elements + s.Node*w.Nodes)
}

// IsBetterAlone reports whether some work, on a tape of so many nodes, has too little arithmetic
// for wider batches to repay its copying, which only one core would do.
func (s Scale) IsBetterAlone(w Work, nodes int) bool {
	const fewest, most = 128, 1 << 13 // below, a plan's fixed cost is worth sharing; above, it needs pieces
	arithmetic := s.Cost(w) - s.Cost(Work{Nodes: w.Nodes})
	return s.Plans > 1 && nodes >= fewest && nodes <= most && w.Elements <= s.Wave/64 &&
		arithmetic <= s.Cost(Work{Nodes: int64(min(s.Plans*nodes, 4*most))})
}

// Meter finds the work of a tape's nodes. The zero value is ready to use.
type Meter struct {
	bodies [32]body // those of recent definitions
}

// body is what all calls of a definition have in common.
type body struct {
	tape.Definition
	epoch   uint32 // of its Return, which tells it from one that a cut of the tape has removed
	work    Work
	context uint16
}

// Of returns the work of some nodes. A definition counts only where it is called.
func (m *Meter) Of(t *tape.Tape, from, to int32) (w Work) {
	for id := from; id < to; id++ {
		switch n := &t.Nodes[id]; n.Op {
		case tape.Elem: // the commonest by far
			w.Nodes, w.Elements = w.Nodes+1, w.Elements+int64(t.Size(n.Shape))
		case tape.Operand:
			id = endOfDefinition(t, id)
		default:
			w = w.Plus(m.workOf(t, n))
		}
	}
	return w
}

// Elements is a faster Of for that count alone, from a node on. It also reports whether any of
// those nodes appends to an earlier one.
func (m *Meter) Elements(t *tape.Tape, from int32) (elements int64, appends bool) {
	nodes := t.Nodes
	for id := int(from); id < len(nodes); id++ {
		switch n := &nodes[id]; n.Op {
		case tape.Call:
			elements += m.bodyOf(t, n).work.Elements
		case tape.Operand:
			id = int(endOfDefinition(t, int32(id)))
		case tape.Param, tape.Result, tape.View, tape.Part, tape.Slice, tape.Swap:
		case tape.Concat:
			appends = appends || beginsToGrow(t, n, from)
			fallthrough
		default:
			elements += int64(t.Size(n.Shape))
		}
	}
	return elements, appends
}

func (m *Meter) workOf(t *tape.Tape, n *tape.Node) Work {
	const reading = 8 // the multiply-adds that take as long as reading an element
	size := int64(t.Size(n.Shape))
	switch n.Op {
	case tape.Call:
		return m.bodyOf(t, n).work
	case tape.Result, tape.Operand:
		return Work{}
	case tape.Param, tape.View, tape.Part, tape.Slice, tape.Swap:
		return Work{Nodes: 1}
	case tape.Product:
		return Work{1, size, size * int64(t.Params[n.Attr].Weight.Cols)}
	case tape.MatMul:
		return Work{1, size, size * int64(t.Attrs[n.Attr+tape.AttrK])}
	case tape.Attend:
		return Work{1, size, 2 * size * int64(t.Attention(n).Keys)}
	case tape.Reduce, tape.TopK, tape.NegLogSoftmax:
		return Work{1, size, reading * int64(t.SizeOf(n.Args[0]))}
	case tape.Sum:
		return Work{1, size, reading * size * int64(n.Args[1]-n.Args[0])}
	default:
		return Work{1, size, 0}
	}
}

func (m *Meter) bodyOf(t *tape.Tape, call *tape.Node) *body {
	d, _ := t.DefinitionOf(call)
	b := &m.bodies[int(hash16(uint64(d.First)))%len(m.bodies)]
	if b.Definition != d || b.epoch != t.Nodes[d.Return].Epoch {
		*b = m.findBody(t, d)
	}
	return b
}

func (m *Meter) findBody(t *tape.Tape, d tape.Definition) body {
	b := body{Definition: d, epoch: t.Nodes[d.Return].Epoch}
	for id := d.First; id < d.Return; id++ {
		n := &t.Nodes[id]
		if n.Op == tape.Product {
			b.context = contextOf(t, n)
		}
		b.work = b.work.Plus(m.workOf(t, n))
	}
	return b
}

// endOfDefinition returns the Return of the one that begins at an id.
func endOfDefinition(t *tape.Tape, id int32) int32 {
	for t.Nodes[id].Op != tape.Return {
		id++
	}
	return id
}
