package main

import (
	"fmt"
	"slices"
	"strings"
)

// pair is two operations in one pass: the result of inner is operand number at of outer.
type pair struct {
	outer, inner string
	at           int
}

// pairs are those that layers, gates, their gradients and update rules are full of. Each has at
// most three operands, and only one of its operations has a constant.
var pairs = []pair{
	{"Add", "Add", 0}, {"Add", "Mul", 0}, {"Add", "MulGrad", 0}, {"Sub", "Mul", 1},
	{"Sigmoid", "Add", 0}, {"Tanh", "Add", 0}, {"ReLU", "Add", 0}, {"Exp", "Sub", 0}, {"Mul", "Tanh", 0},
	{"SigmoidGrad", "MulGrad", 0}, {"TanhGrad", "MulGrad", 0},
	{"Blend", "Mul", 1}, {"Mul", "Adam", 0},
}

func named(name string) operation {
	return operations[slices.IndexFunc(operations, func(op operation) bool { return op.name == name })]
}

// operation takes the operands of inner, and then the others of outer.
func (p pair) operation() operation {
	outer, inner := named(p.outer), named(p.inner)
	return operation{p.outer + "Of" + p.inner, inner.arity + outer.arity - 1, func(e arithmetic, x operands) vec {
		rest := []vec{x.a, x.b, x.c, nil, nil}[inner.arity:]
		args := slices.Insert(rest, p.at, inner.eval(e, x))
		return outer.eval(e, operands{args[0], args[1], args[2], x.k})
	}}
}

// pairTable has all pairs emitted, and returns the Go expression of their table.
func pairTable(kernel func(operation) string) string {
	var rows strings.Builder
	for _, p := range pairs {
		fmt.Fprintf(&rows, "{elem.%s, elem.%s, %d}: %s,\n", p.outer, p.inner, p.at, kernel(p.operation()))
	}
	return fmt.Sprintf("map[Pair]Map{\n%s}", &rows)
}
