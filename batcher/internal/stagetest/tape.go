// Package stagetest builds small inputs for the tests of the planner's stages, and runs their plans.
package stagetest

import (
	"math"

	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Tape records nodes as package graph does, but checks no shapes. Its methods take and return their ids.
type Tape struct {
	tape.Tape
	device *Device
}

// NewTape returns an empty tape, whose parameters will be on the device.
func (d *Device) NewTape() *Tape { return &Tape{device: d} }

// Next returns the id that the next node will have.
func (t *Tape) Next() int32 { return int32(len(t.Nodes)) }

func (t *Tape) leaf(op tape.Op, attr uint32, s shape.Shape) int32 {
	return t.Add(op, 0, attr, t.Intern(s), tape.NoArg, tape.NoArg)
}

// Input has the elements 1, 2, 3 and so on.
func (t *Tape) Input(extents ...int) int32 {
	s, at := shape.Of(extents...), len(t.Data)
	t.Data = append(t.Data, Count(1, s.Size())...)
	return t.leaf(tape.Input, uint32(at), s)
}

// Param is a new parameter.
func (t *Tape) Param(extents ...int) int32 {
	slot := t.AddSlot(t.device.Param(false, extents...))
	t.Params[slot].Node = t.leaf(tape.Param, uint32(slot), shape.Of(extents...))
	return t.Params[slot].Node
}

// Table returns the slot of a new table.
func (t *Tape) Table(rows, width int) int { return t.AddSlot(t.device.Param(true, width, rows)) }

func (t *Tape) Lookup(slot, row int) int32 {
	return t.leaf(tape.Lookup, t.AddAttrs(slot, row), shape.Of(t.Params[slot].Width))
}

// Product multiplies a Param by a vector.
func (t *Tape) Product(w, x int32) int32 {
	slot := t.Nodes[w].Attr
	return t.Add(tape.Product, 0, slot, t.Params[slot].Out, x, tape.NoArg)
}

// With is an element-wise function of one argument and a constant.
func (t *Tape) With(op elem.Op, k float32, x int32) int32 {
	return t.Add(tape.Elem, uint8(op), math.Float32bits(k), t.Nodes[x].Shape, x, tape.NoArg)
}

func (t *Tape) Unary(op elem.Op, x int32) int32 { return t.With(op, 0, x) }

func (t *Tape) Binary(op elem.Op, x, y int32) int32 {
	return t.Add(tape.Elem, uint8(op), 0, t.Nodes[x].Shape, x, y)
}

func (t *Tape) View(x int32, offset, size int) int32 {
	return t.Add(tape.View, 0, uint32(offset), tape.ShapeID(size), x, tape.NoArg)
}

// Slice views some rows of a matrix.
func (t *Tape) Slice(x int32, first, rows int) int32 {
	height := t.Rows(t.Nodes[x].Shape)
	return t.Add(tape.Slice, 0, t.AddAttrs(first, rows, height), t.Matrix(rows, t.SizeOf(x)/height), x, tape.NoArg)
}

// Repeat views an inner by outer tensor as inner by n by outer.
func (t *Tape) Repeat(x int32, inner, n int) int32 {
	size := t.SizeOf(x)
	return t.Add(tape.Repeat, 0, t.AddAttrs(inner, n, size/inner), t.Matrix(inner, n*size/inner), x, tape.NoArg)
}

// Swap exchanges the middle axes of an inner by a by b by outer tensor.
func (t *Tape) Swap(x int32, inner, a, b int) int32 {
	outer := t.SizeOf(x) / (inner * a * b)
	return t.Add(tape.Swap, 0, t.AddAttrs(inner, a, b, outer), t.Matrix(inner*b, a*outer), x, tape.NoArg)
}

// Softmax sees its argument as one vector.
func (t *Tape) Softmax(x int32) int32 {
	return t.Add(tape.Normalize, uint8(plan.Softmax), t.AxisAttrs(tape.Normalize, 1, t.SizeOf(x), 1), t.Nodes[x].Shape, x, tape.NoArg)
}

// Concat joins vectors.
func (t *Tape) Concat(xs ...int32) int32 {
	size := 0
	for _, x := range xs {
		size += t.SizeOf(x)
	}
	return t.variadic(tape.Concat, 1, tape.ShapeID(size), xs)
}

func (t *Tape) Sum(xs ...int32) int32 { return t.variadic(tape.Sum, 0, t.Nodes[xs[0]].Shape, xs) }

func (t *Tape) variadic(op tape.Op, attr uint32, s tape.ShapeID, xs []int32) int32 {
	t.Args = append(t.Args, xs...)
	return t.Add(op, 0, attr, s, int32(len(t.Args)-len(xs)), int32(len(t.Args)))
}

// Tagger records h = tanh(Wx + Uh) and an output Vh for each word of sentences of some lengths. It
// returns the sum of the outputs. W, U and V have the slots 0, 1 and 2 on an empty tape.
func (t *Tape) Tagger(lengths ...int) int32 {
	const size = 4
	w, u, v := t.Param(size, size), t.Param(size, size), t.Param(size, size)
	var outputs []int32
	for _, length := range lengths {
		h := t.Input(size)
		for range length {
			h = t.Unary(elem.Tanh, t.Binary(elem.Add, t.Product(w, t.Input(size)), t.Product(u, h)))
			outputs = append(outputs, t.Product(v, h))
		}
	}
	return t.Sum(outputs...)
}

// Annealed records a chain of nodes whose structure is another for each number.
func (t *Tape) Annealed(number, nodes int) int32 {
	x := t.With(elem.ELU, float32(number), t.Input(1))
	for range nodes - 1 {
		x = t.Unary(elem.Neg, x)
	}
	return x
}
