package batcher

import (
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// The body of a routine is grouped like any other nodes. Its units are then taken out
// of the dag, and each call puts a copy of them back.

// routines is the definitions that a flush has seen.
type routines struct {
	bodies []body // by number
	inBody bool
	begun  place // where that body's definition starts
}

// place is how much of each kind a dag holds.
type place struct{ nodes, units, operands, values int32 }

// body is the units of a routine. They count operands, values and units from its own first.
type body struct {
	units             []unit
	values            []value
	operands, results []relativeRef
}

// relativeRef is a ref whose value and offset are to be added to those of an origin.
type relativeRef struct {
	ref
	origin uint8
}

// An origin is the number of an operand of the call, or one of these.
const (
	firstValue = tape.MaxOperands + iota // of the call
	absolute                             // such as the copy of a parameter
	numOrigins
)

type origins [numOrigins]ref

func (o *origins) resolve(r *relativeRef) ref {
	from := &o[r.origin]
	return ref{from.value + r.value, from.offset + r.offset, r.size, r.view}
}

func (g *grouper) placeAt(id int32) place {
	return place{id, int32(len(g.units)), int32(len(g.operands)), int32(len(g.values))}
}

// addOperand gives a stand-in for an operand a value that nothing makes.
func (g *grouper) addOperand(id int32, n *tape.Node) {
	if n.Attr == 0 {
		g.routines.inBody, g.routines.begun = true, g.placeAt(id)
	}
	g.addValue(id, g.tape.Size(n.Shape))
}

// endBody takes the units of a definition out of the dag, at its Return.
func (g *grouper) endBody(id int32, n *tape.Node) {
	rs := &g.routines
	rs.inBody, rs.bodies = false, flat.Resized(rs.bodies, max(len(rs.bodies), int(n.Attr)+1))
	b, start, own := &rs.bodies[n.Attr], rs.begun, rs.begun.values
	for node := start.nodes; g.tape.Nodes[node].Op == tape.Operand; node++ {
		own++
	}
	relative := func(r ref) relativeRef {
		switch {
		case r.value < start.values:
			return relativeRef{r, absolute}
		case r.value < own:
			return relativeRef{ref{0, r.offset, r.size, r.view}, uint8(r.value - start.values)}
		default:
			return relativeRef{ref{r.value - own, r.offset, r.size, r.view}, firstValue}
		}
	}
	*b = body{b.units[:0], b.values[:0], b.operands[:0], b.results[:0]}
	for _, u := range g.units[start.units:] {
		b.units = append(b.units, unit{u.sig, u.node, u.first - start.operands, u.end - start.operands, u.result - own, u.numbers})
	}
	for _, v := range g.values[own:] {
		b.values = append(b.values, value{unit: v.unit - start.units, size: v.size})
	}
	for _, r := range g.operands[start.operands:] {
		b.operands = append(b.operands, relative(r))
	}
	for _, result := range g.tape.ArgsOf(n) {
		b.results = append(b.results, relative(g.refs[result]))
	}
	g.units, g.operands, g.values = g.units[:start.units], g.operands[:start.operands], g.values[:start.values]
	clear(g.refs[start.nodes:id])
}

// addCall adds the units of a call, and gives values to it and to its Results.
func (g *grouper) addCall(id int32, n *tape.Node) {
	for _, a := range g.tape.ArgsOf(n) {
		g.dense(a)
	}
	b, at := &g.routines.bodies[n.Attr], g.placeAt(id)
	from := origins{firstValue: {value: at.values}}
	for k, a := range g.tape.ArgsOf(n) {
		from[k] = g.refs[a]
	}
	for _, u := range b.units {
		g.units = append(g.units, unit{u.sig, u.node, u.first + at.operands, u.end + at.operands, u.result + at.values, u.numbers})
	}
	for _, v := range b.values {
		g.values = append(g.values, value{unit: v.unit + at.units, size: v.size})
	}
	for i := range b.operands {
		g.operands = append(g.operands, from.resolve(&b.operands[i]))
	}
	results := g.refs[id:] // they fall short if the tape was full
	for k := range min(len(b.results), len(results)) {
		results[k] = from.resolve(&b.results[k])
	}
}
