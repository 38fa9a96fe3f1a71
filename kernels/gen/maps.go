package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// operands are those of an element-wise operation.
type operands struct{ a, b, c, k vec }

// operation is the vector form of the row of package elem's table that has its name.
type operation struct {
	name  string
	arity int
	eval  func(e arithmetic, x operands) vec
}

var identity = operation{"Copy", 1, func(_ arithmetic, x operands) vec { return x.a }}

// operations round just as the table does, except for the transcendental ones.
var operations = []operation{
	{"Const", 0, func(_ arithmetic, x operands) vec { return x.k }},
	{"Neg", 1, func(e arithmetic, x operands) vec { return e.neg(x.a) }},
	{"Shift", 1, func(e arithmetic, x operands) vec { return e.add(x.a, x.k) }},
	{"Scale", 1, func(e arithmetic, x operands) vec { return e.mul(x.a, x.k) }},
	{"Add", 2, func(e arithmetic, x operands) vec { return e.add(x.a, x.b) }},
	{"Sub", 2, func(e arithmetic, x operands) vec { return e.sub(x.a, x.b) }},
	{"Mul", 2, func(e arithmetic, x operands) vec { return e.mul(x.a, x.b) }},
	{"Div", 2, func(e arithmetic, x operands) vec { return e.div(x.a, x.b) }},
	{"Exp", 1, func(e arithmetic, x operands) vec { return e.exp(x.a) }},
	{"Log", 1, func(e arithmetic, x operands) vec { return e.log(x.a) }},
	{"Sqrt", 1, func(e arithmetic, x operands) vec { return e.sqrt(x.a) }},
	{"Tanh", 1, func(e arithmetic, x operands) vec { return e.tanh(x.a) }},
	{"Sigmoid", 1, func(e arithmetic, x operands) vec { return e.sigmoid(x.a) }},
	{"ReLU", 1, func(e arithmetic, x operands) vec { return e.atLeast(x.a, 0) }},
	{"Drop", 2, func(e arithmetic, x operands) vec {
		return e.keep(e.compare(x.b, notLess, x.k), e.div(x.a, e.oneMinus(x.k)))
	}},
	{"Greater", 2, func(e arithmetic, x operands) vec { return e.keep(e.compare(x.b, less, x.a), e.constant(1)) }},
	{"Select", 3, func(e arithmetic, x operands) vec { return e.choose(e.compare(x.a, notEqual, e.zero()), x.b, x.c) }},
	{"MulGrad", 2, mulGrad},
	{"DivGrad", 2, func(e arithmetic, x operands) vec { return e.unlessZero(x.a, e.div(x.a, x.b)) }},
	{"TanhGrad", 2, func(e arithmetic, x operands) vec { return e.unlessZero(x.a, e.mul(x.a, e.oneMinus(e.mul(x.b, x.b)))) }},
	{"SigmoidGrad", 2, func(e arithmetic, x operands) vec { return e.unlessZero(x.a, e.mul(e.mul(x.a, x.b), e.oneMinus(x.b))) }},
	{"Gate", 2, mulGrad},
	{"Blend", 2, func(e arithmetic, x operands) vec {
		v := e.add(e.mul(x.k, x.a), e.mul(e.oneMinus(x.k), x.b))
		return e.keep(e.compare(e.abs(v), notLess, e.constant(minNormal)), v)
	}},
	{"Adam", 2, func(e arithmetic, x operands) vec { return e.div(x.a, e.add(e.sqrt(x.b), x.k)) }},
	{"Abs", 1, func(e arithmetic, x operands) vec { return e.abs(x.a) }},
	{"Erf", 1, func(e arithmetic, x operands) vec { return e.erf(x.a) }},
	{"Softplus", 1, func(e arithmetic, x operands) vec { return e.softplus(x.a) }},
	{"ELU", 1, func(e arithmetic, x operands) vec { return e.elu(x.a, x.k) }},
	{"Max", 2, func(e arithmetic, x operands) vec { return e.unlessNaN(x.a, e.larger(x.a, x.b)) }},
	{"Min", 2, func(e arithmetic, x operands) vec { return e.unlessNaN(x.a, e.smaller(x.a, x.b)) }},
	{"Through", 1, identity.eval},
}

func mulGrad(e arithmetic, x operands) vec { return e.unlessZero(x.a, e.mul(x.a, x.b)) }

const mapSignature = "(dst, a, b, c, ahead plan.Addr, n int, k float32)"

// mapTable has all operations emitted, and returns the Go expression of their table.
func mapTable(kernel func(operation) string) string {
	var rows strings.Builder
	for _, op := range operations {
		fmt.Fprintf(&rows, "elem.%s: %s,\n", op.name, kernel(op))
	}
	return fmt.Sprintf("completeMaps([elem.NumOps]Map{\n%s})", &rows)
}

func (e *emitter) mapKernel(op operation) string {
	name := e.begin(op.name, mapSignature)
	var sources []reg.Register
	for _, source := range []string{"a", "b", "c"}[:op.arity] {
		sources = append(sources, e.word(source))
	}
	dst, ahead, k := e.word("dst"), e.word("ahead"), e.broadcast(e.Load(e.Param("k"), e.XMM()))
	e.sweep(e.word("n"), func(offset reg.Register, vectors int, m mask) {
		for bytes := 0; bytes < vectors*e.vectorBytes(); bytes += lineBytes {
			e.PREFETCHT1(indexed(ahead, offset).Offset(bytes))
		}
		e.interleave(vectors, func(i int) {
			var x [3]vec
			for j, source := range sources {
				x[j] = e.load(e.nth(indexed(source, offset), i), m)
			}
			e.store(e.nth(indexed(dst, offset), i), op.eval(arithmetic{e}, operands{x[0], x[1], x[2], k}), m)
		})
	})
	e.end()
	return name
}
