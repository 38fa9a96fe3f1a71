package cells

import "github.com/shoal-ml/shoal/graph"

const numOutputs = 5

// outputs returns the registers that are used after the cell.
func (c *cell) outputs() [numOutputs]int {
	return [...]int{c.last(), c.c, c.readAtOnce, c.readLater, c.used}
}

// namedCell is a cell as a graph.Cell. Its function works on the site of the call.
type namedCell struct {
	call  func([numInputs]graph.Expr) [numOutputs]graph.Expr
	site  *site
	sizes [numOutputs]float32
	runs  int
}

// namedKey has all that the function of a namedCell depends on, but for random numbers.
type namedKey struct {
	cell    *cell
	model   *model
	parents int
	shapes  [numInputs]graph.Shape
	sizes   [numInputs]float32
}

// callNamed is execute through a graph.Cell, and so fills only the outputs.
func (s *site) callNamed(c *cell) {
	key := namedKey{cell: c, model: s.model, parents: len(s.parents)}
	var in [numInputs]graph.Expr
	for i, v := range s.registers {
		in[i], key.shapes[i], key.sizes[i] = v.Expr, v.Shape(), v.size
	}
	n := s.named[key]
	if n == nil {
		n = newNamedCell(key)
		s.named[key] = n
	}
	n.site, n.runs, s.sourceAtCall = s, 0, *s.source
	out := n.call(in)
	if *s.source != s.sourceAtCall { // it has numbers of its own, so the next instance needs another
		delete(s.named, key)
	}
	s.reachIf(n.runs == 0, namedCall)
	s.registers = make([]value, c.last()+1)
	for i, register := range c.outputs() {
		s.registers[register] = value{out[i], n.sizes[i]}
	}
}

func newNamedCell(key namedKey) *namedCell {
	n := new(namedCell)
	n.call = graph.Cell(func(in [numInputs]graph.Expr) (out [numOutputs]graph.Expr) {
		s := n.site
		n.runs, *s.source, s.registers = n.runs+1, s.sourceAtCall, nil
		for i, x := range in {
			s.registers = append(s.registers, value{x, key.sizes[i]})
		}
		s.execute(key.cell)
		for i, register := range key.cell.outputs() {
			out[i], n.sizes[i] = s.registers[register].Expr, s.registers[register].size
		}
		return out
	})
	return n
}
