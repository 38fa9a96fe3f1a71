package template

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Program is a group of element-wise nodes. Its inputs are the op's operands, and then its numbers.
type Program struct {
	Forward *elem.Program
	// Key is equal for groups that can share a batch.
	Key []uint64
	// Width is that of a window, or 0 if it has none and its size may differ from row to row.
	Width     int
	Inputs    int
	BelowRoot uint64   // the results that the gradient of the last one reaches
	Behind    []uint64 // by result: the inputs that it depends on

	terms   []term // each after its arguments
	results []int  // the term of each
	windows []int  // by operand: how many it has

	adjointKeys flat.Interner
	adjoints    []*Adjoint
}

// term is one window of a member, or of an input.
type term struct {
	input, offset int // input is member for a member
	op            elem.Op
	k             float32
	args          []int
}

const member = -1

// expander turns a group's nodes into terms, pushing the offsets of Parts down to the inputs.
type expander struct {
	*Program
	cell   []Node
	inputs [][2]int // by node and argument: an input, or member. A number is a second argument.
	known  map[window]int
}

// window is some elements of a node, or of the complement of an input.
type window struct{ of, offset int }

func (e *expander) expand(numbers, results []int) *Program {
	e.Inputs = len(e.windows) + len(numbers)
	for i, node := range numbers {
		e.inputs[node][1] = len(e.windows) + i
	}
	for _, node := range results {
		e.results = append(e.results, e.term(window{node, 0}))
	}
	var b elem.Builder
	values := e.evaluate(&b, false)
	for i, t := range e.results {
		b.Store(i, 0, values[t])
	}
	e.Forward, e.Key, e.Behind, e.BelowRoot = b.Program(), e.key(), e.inputsBehind(), e.reachedFromRoot()
	return e.Program
}

func (e *expander) term(w window) int {
	t, ok := e.known[w]
	if !ok {
		t = e.newTerm(w)
		e.known[w] = t
	}
	return t
}

func (e *expander) newTerm(w window) int {
	if w.of < 0 {
		return e.add(term{input: ^w.of, offset: w.offset})
	}
	n := &e.cell[w.of]
	arg := func(k, offset int) int {
		if input := e.inputs[w.of][k]; input != member {
			return e.term(window{^input, offset})
		}
		return e.term(window{int(n.Args[k]), offset})
	}
	switch op := elem.Op(n.Fn); {
	case n.Op == tape.Part:
		return arg(0, w.offset+int(n.Index)*int(n.Attr))
	case op == elem.Const:
		return arg(1, 0)
	case op == elem.Shift:
		return e.add(term{input: member, op: elem.Add, args: []int{arg(0, w.offset), arg(1, 0)}})
	case op == elem.Scale:
		return e.add(term{input: member, op: elem.Mul, args: []int{arg(0, w.offset), arg(1, 0)}})
	default:
		args := make([]int, op.Info().Arity)
		for k := range args {
			args[k] = arg(k, w.offset)
		}
		return e.add(term{input: member, op: op, k: math.Float32frombits(n.Attr), args: args})
	}
}

func (e *expander) add(t term) int {
	e.terms = append(e.terms, t)
	return len(e.terms) - 1
}

func (p *Program) key() []uint64 {
	key := []uint64{uint64(tape.Elem) | uint64(len(p.windows))<<8 | uint64(len(p.results))<<16 | uint64(p.Width)<<32}
	for _, n := range slices.Concat(p.windows, p.results) {
		key = append(key, uint64(n))
	}
	for _, t := range p.terms {
		word := uint64(t.input+1) | uint64(t.offset)<<32 | uint64(math.Float32bits(t.k))<<32 | uint64(t.op)<<8
		for k, a := range t.args {
			word |= uint64(a) << (16 + 8*k)
		}
		key = append(key, word)
	}
	return key
}

func (p *Program) inputsBehind() (byResult []uint64) {
	byTerm := make([]uint64, len(p.terms))
	for i, t := range p.terms {
		if t.input != member {
			byTerm[i] = 1 << t.input
		}
		for _, a := range t.args {
			byTerm[i] |= byTerm[a]
		}
	}
	for _, t := range p.results {
		byResult = append(byResult, byTerm[t])
	}
	return byResult
}

// evaluate builds the value of every term. If stored is set, the results are the inputs after
// the program's own, and are not computed again.
func (p *Program) evaluate(b *elem.Builder, stored bool) []elem.Value {
	values := make([]elem.Value, len(p.terms))
	if stored {
		for i, t := range p.results {
			values[t] = b.Load(p.Inputs+i, 0)
		}
	}
	for i, t := range p.terms {
		if t.input >= len(p.windows) {
			values[i] = b.Number(t.input)
		} else if t.input != member {
			values[i] = b.Load(t.input, t.offset)
		} else if values[i] == elem.None {
			args := t.argValues(values)
			values[i] = b.With(t.op, t.k, args[:]...)
		}
	}
	return values
}

func (t *term) argValues(values []elem.Value) (args elem.Operands) {
	for k, a := range t.args {
		args[k] = values[a]
	}
	return args
}

// Describe names a program by its functions, in the order of their first use. Programs with
// the same structure differ only in their constants and their Width.
func (p *Program) Describe() (name, structure, constants string) {
	var names []string
	structure = fmt.Sprint(p.results)
	for _, t := range p.terms {
		structure += fmt.Sprint(t.input, t.op, t.args)
		constants += fmt.Sprint(t.k, " ")
		if name := t.op.String(); t.input == member && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		names = []string{"Constant"}
	}
	return strings.Join(names, "+"), structure, constants
}
