package batcher

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/flat"
)

// pattern is the compiled form of all groups with one key, whatever their parameters.
type pattern struct {
	terms     []term // each after its arguments
	results   []int  // the term of each result
	feeds     []feed // by input, with no slots
	windows   []int  // by input: all that it has, or 0 for an operand
	products  int
	width     int      // 0 if it may differ from unit to unit
	fleeting  bool     // its products need not be kept
	belowRoot uint64   // the results that the gradient of the last one reaches
	behind    []uint64 // by result: the feeds that it depends on
	forward   *elem.Program

	adjointKeys flat.Interner
	adjoints    []*adjoint
}

// term is one window of a member, or of an input.
type term struct {
	input, offset int // input is -1 for a member
	op            elem.Op
	k             float32
	args          []int
}

// maxPatterns bounds the cache. Some constants are part of a key, so a model that
// anneals one would otherwise grow it for ever.
const maxPatterns = 4096

// patternCache outlives resets, so that a warm flush compiles nothing.
type patternCache struct {
	keys     flat.Interner
	patterns []*pattern
}

func (c *patternCache) get(key []uint64) *pattern {
	if len(c.patterns) == maxPatterns {
		*c = patternCache{}
	}
	id, added := c.keys.Intern(key...)
	if added {
		c.patterns = append(c.patterns, compile(key))
	}
	return c.patterns[id]
}

func compile(key []uint64) *pattern {
	p := &pattern{width: int(key[0] >> 32), fleeting: key[0]&fleetingBit != 0}
	e := expander{pattern: p, members: key[1:], inputAt: make([][2]int, len(key)-1), known: map[window]int{}}
	for i, word := range e.members {
		e.addInputs(i)
		if member(word)&resultBit != 0 {
			p.results = append(p.results, e.memberTerm(i, 0))
		}
	}
	for k := range p.feeds {
		p.feeds[k].value -= p.products
	}

	var b elem.Builder
	values := p.evaluate(&b, false)
	for i, t := range p.results {
		b.Store(i, 0, values[t])
	}
	p.forward, p.belowRoot, p.behind = b.Program(), p.reachedFromRoot(), p.feedsBehind()
	return p
}

func (p *pattern) feedsBehind() (byResult []uint64) {
	byTerm := make([]uint64, len(p.terms))
	for i, t := range p.terms {
		if t.input >= 0 {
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

// evaluate builds the value of every term. The group's feeds are the first
// inputs. If stored is set, its results are the next ones and are not recomputed.
func (p *pattern) evaluate(b *elem.Builder, stored bool) []elem.Value {
	values := make([]elem.Value, len(p.terms))
	if stored {
		for i, t := range p.results {
			values[t] = b.Load(len(p.feeds)+i, 0)
		}
	}
	for i, t := range p.terms {
		if t.input >= 0 && p.feeds[t.input].kind == fromNumber {
			values[i] = b.Number(t.input)
		} else if t.input >= 0 {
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

// expander turns members into terms, pushing the offsets of Parts down to the inputs.
type expander struct {
	*pattern
	members           []uint64
	inputAt           [][2]int // by member and argument
	operands, numbers int
	known             map[window]int
}

type window struct{ member, offset int }

func (m member) arity() int {
	if m&partBit != 0 {
		return 1
	}
	return elem.Op(m).Info().Arity
}

func (m member) isNumbered() bool { return m&partBit == 0 && elem.Op(m).IsNumber() }

// addInputs numbers what a member reads from outside the program.
func (e *expander) addInputs(i int) {
	add := func(k int, kind feedKind, windows uint8) {
		e.inputAt[i][k] = len(e.feeds)
		e.feeds = append(e.feeds, feed{kind: kind, operand: e.operands, value: e.products})
		e.windows = append(e.windows, int(windows))
	}
	switch m := member(e.members[i]); {
	case m&paramBit != 0:
		add(0, fromParam, uint8(m))
	case m&productBit != 0:
		add(0, fromProduct, uint8(m))
		e.operands, e.products = e.operands+1, e.products+1
	default:
		for k := range m.arity() {
			if m.arg(k) == external {
				add(k, fromOperand, 0)
				e.operands++
			}
		}
		if m.isNumbered() {
			add(1, fromNumber, 0)
			e.feeds[len(e.feeds)-1].operand = e.numbers
			e.numbers++
		}
	}
}

func (e *expander) memberTerm(i, offset int) int {
	if t, ok := e.known[window{i, offset}]; ok {
		return t
	}
	var t int
	switch m := member(e.members[i]); {
	case m.isFeed():
		t = e.add(term{input: e.inputAt[i][0], offset: offset})
	case m&partBit != 0:
		t = e.argTerm(i, 0, offset+int(m.attr()))
	case m.isNumbered():
		t = e.numberedTerm(i, offset)
	default:
		args := make([]int, m.arity())
		for k := range args {
			args[k] = e.argTerm(i, k, offset)
		}
		t = e.add(term{input: -1, op: elem.Op(m), k: math.Float32frombits(m.attr()), args: args})
	}
	e.known[window{i, offset}] = t
	return t
}

// numberedTerm computes a member from its number, which all windows share.
func (e *expander) numberedTerm(i, offset int) int {
	number := e.add(term{input: e.inputAt[i][1]})
	switch elem.Op(e.members[i]) {
	case elem.Shift:
		return e.add(term{input: -1, op: elem.Add, args: []int{e.argTerm(i, 0, offset), number}})
	case elem.Scale:
		return e.add(term{input: -1, op: elem.Mul, args: []int{e.argTerm(i, 0, offset), number}})
	default:
		return number
	}
}

func (e *expander) argTerm(i, k, offset int) int {
	if arg := member(e.members[i]).arg(k); arg != external {
		return e.memberTerm(arg, offset)
	}
	return e.add(term{input: e.inputAt[i][k], offset: offset})
}

func (e *expander) add(t term) int {
	e.terms = append(e.terms, t)
	return len(e.terms) - 1
}
