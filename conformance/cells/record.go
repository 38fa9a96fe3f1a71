package cells

import (
	"math/rand/v2"
	"slices"

	"github.com/shoal-ml/shoal/graph"
)

// maxSize is how large a value may get before it is squashed. The tolerance holds for
// values of ordinary size.
const maxSize = 3

// value is an expression with the rough size of its elements.
type value struct {
	graph.Expr
	size float32
}

type state struct{ h, c value }

// result is an expression to be compared.
type result struct {
	graph.Expr
	place place
}

// recording is what some examples leave in a graph.
type recording struct {
	results   []result
	terms     []graph.Expr // of the loss
	readLater []result
	last      [2]state // by model
}

// site is what an op sees: one instruction of one instance.
type site struct {
	*runner
	instruction
	model          *model
	shared, memory graph.Expr // computed matrices: the round's, and the example's
	origin         state      // of the roots, if an earlier round has left one
	random         *rand.Rand
	source         *rand.PCG // of random
	sourceAtCall   rand.PCG  // from which each run of a named cell starts
	place          place
	parents        []state
	registers      []value
}

// param gives the reference a copy, which no product packs and no graph shares.
func (r *runner) param(p *graph.Param) graph.Expr {
	if r.isReference() {
		return r.g.Param(p).Scale(1)
	}
	return r.g.Param(p)
}

func (s *site) square() graph.Expr { return s.param(s.model.squares[s.weight]) }
func (s *site) bias() graph.Expr   { return s.param(s.model.biases[s.weight]) }

// number differs from one instance to the next, unless it is one that invites a shortcut.
func (s *site) number() float32 {
	if oneIn(s.random, 4) {
		return pick(s.random, constants)
	}
	return 2*s.random.Float32() - 1
}

func (s *site) input(shape graph.Shape) graph.Expr {
	data := make([]float32, shape.Size())
	for i := range data {
		data[i] = 2*s.random.Float32() - 1
	}
	return s.g.Input(shape, data)
}

// record records some examples of a round.
func (r *runner) record(rd *round, examples []example) *recording {
	rec := new(recording)
	var shared [2]graph.Expr
	for _, e := range examples {
		if shared[e.model] == (graph.Expr{}) {
			shared[e.model] = r.g.Param(r.models[e.model].squares[1]).Tanh()
		}
	}
	recordOne := func(_ *graph.Graph, i int) error {
		e := &examples[i]
		source := rand.NewPCG(rd.data, uint64(i))
		s := site{
			runner: r, model: r.models[e.model], shared: shared[e.model], origin: r.carried[e.model],
			random: rand.New(source), source: source, place: place{round: r.round, example: i},
		}
		s.recordExample(e, rec)
		return r.g.Err()
	}
	if rd.each {
		must(r.t, r.g.Each(r.t.Context(), len(examples), recordOne))
		return rec
	}
	for i := range examples {
		must(r.t, recordOne(r.g, i))
	}
	return rec
}

func (s *site) recordExample(e *example, rec *recording) {
	s.memory = s.input(graph.Dims(s.model.n, e.columns)).Tanh()
	var states []state
	var used []graph.Expr
	for i, in := range e.instances {
		s.place.instance, s.parents = i, nil
		for _, parent := range in.parents {
			s.parents = append(s.parents, states[parent])
		}
		if in.detour != nil {
			s.detour(func() {
				if results := s.recordCell(in.detour, in.word); in.readsDetour {
					s.read("a detour's value of", results...)
				}
			})
		}
		c := in.cell
		results := s.recordCell(c, in.word)
		states, rec.results = append(states, state{s.passOn(c.last()), s.passOn(c.c)}), append(rec.results, results...)
		if c.readAtOnce != 0 {
			s.read("the early value of", s.result(c.readAtOnce))
		}
		if c.readLater != 0 {
			rec.readLater = append(rec.readLater, s.result(c.readLater))
		}
		if c.used != 0 {
			used = append(used, s.registers[c.used].Expr)
		}
		if s.script.allLosses || i == len(e.instances)-1 {
			rec.terms = append(rec.terms, s.project(states[i].h.Expr))
		}
	}
	for _, x := range used {
		rec.terms = append(rec.terms, s.project(x))
	}
	rec.last[e.model] = states[len(states)-1]
}

// previous returns the state that an instance starts from.
func (s *site) previous() state {
	if len(s.parents) > 0 {
		return state{s.parents[0].h, s.parents[len(s.parents)-1].c}
	}
	if carried := s.origin; carried != (state{}) {
		h := carried.h.StopGradient()
		c := s.param(s.model.squares[0]).MatMul(h).Add(carried.c.StopGradient()).Tanh()
		return state{value{h, carried.h.size}, value{c, 1}}
	}
	learned, given := value{s.param(s.model.biases[0]), 1}, value{s.input(graph.Dims(s.model.n)), 1}
	if s.place.example%2 == 0 {
		return state{given, learned}
	}
	return state{learned, given}
}

// recordCell fills the registers, and returns those that are to be compared.
func (s *site) recordCell(c *cell, word int) (results []result) {
	from := s.previous()
	s.registers = append(s.registers[:0], value{s.word(word, c.minibatch), 1}, from.h, from.c, value{s.memory, 1})
	if s.script.named && !s.isReference() {
		s.callNamed(c)
	} else {
		s.execute(c)
	}
	outputs := c.outputs()
	for register := numInputs; register <= c.last(); register++ {
		if !s.script.named || slices.Contains(outputs[:], register) {
			results = append(results, s.result(register))
		}
	}
	return results
}

func (s *site) result(register int) result {
	at := s.place
	at.register = register
	return result{s.registers[register].Expr, at}
}

// execute adds a register for each instruction.
func (s *site) execute(c *cell) {
	for _, in := range c.instructions {
		s.instruction = in
		a, b, apply := s.registers[in.a], s.registers[in.b], in.op.apply
		if apply == nil {
			apply = s.model.layers[in.op][in.weight]
		}
		y := value{apply(s, a.Expr, b.Expr), in.op.size(a.size, b.size)}
		if y.Expr == a.Expr { // it may be a parameter, whose gradient the reference spreads over copies
			y.Expr = y.Scale(1)
		} else if y.size > maxSize {
			y = value{y.Tanh(), 1}
		}
		s.registers = append(s.registers, y)
		s.reach(in.op.name)
	}
}

func (s *site) passOn(register int) value {
	v := s.registers[register]
	if s.script.sealed {
		v.Expr = rotated(v.Expr, 1)
	}
	return v
}

func (s *site) word(word int, minibatch bool) graph.Expr {
	rows := []int{word}
	if minibatch {
		rows = append(rows, (word+1)%numWords)
	}
	if s.script.inputs {
		return s.input(graph.Dims(s.model.n).Batched(len(rows)))
	}
	return s.g.Lookup(s.model.words, rows...)
}

// project makes a term of the loss, by a product that is not fused with the cell.
func (s *site) project(x graph.Expr) graph.Expr {
	size := x.Shape().Size()
	return s.input(graph.Dims(1, size)).Scale(0.25).MatMul(x.Reshape(graph.Dims(size).Batched(1))).Sum()
}
