package elem

import (
	"math"
	"slices"
)

// Value names the result of a load or an operation in a Builder.
type Value int32

// None is the absence of a value.
const None Value = 0

// Builder assembles a Program. It merges repeated expressions and drops those
// that no store needs. The zero value is ready to use.
type Builder struct {
	defs   []definition // Value v is defs[v-1]
	known  map[definition]Value
	stores []store
}

type definition struct {
	isLoad bool
	load   Access
	op     Op
	args   Operands
	k      uint32 // the constant's bits, so that NaN and -0 compare exactly
}

type store struct {
	to    Access
	value Value
}

// Load reads element offset+i of an input.
func (b *Builder) Load(input, offset int) Value {
	return b.define(definition{isLoad: true, load: Access{Operand: input, Offset: offset}})
}

// Scalar reads the same element of an input for every i.
func (b *Builder) Scalar(input, offset int) Value {
	return b.define(definition{isLoad: true, load: Access{Operand: input, Offset: offset, Scalar: true}})
}

// Number takes the word of an input as the bits of a float32.
func (b *Builder) Number(input int) Value {
	return b.define(definition{isLoad: true, load: Access{Operand: input, Scalar: true, Number: true}})
}

// Apply computes an operation that has no constant.
func (b *Builder) Apply(op Op, args ...Value) Value { return b.With(op, 0, args...) }

// With computes an operation with the constant k.
func (b *Builder) With(op Op, k float32, args ...Value) Value {
	d := definition{op: op, k: math.Float32bits(k)}
	copy(d.args[:], args)
	return b.define(d)
}

// Sum adds two values, either of which may be None.
func (b *Builder) Sum(x, y Value) Value {
	if x == None || y == None {
		return max(x, y)
	}
	return b.Apply(Add, x, y)
}

// Store writes v to element offset+i of an output.
func (b *Builder) Store(output, offset int, v Value) {
	b.stores = append(b.stores, store{Access{Operand: output, Offset: offset}, v})
}

// LoadOf reports whether v is a plain load, and from where.
func (b *Builder) LoadOf(v Value) (Access, bool) {
	d := b.defs[v-1]
	return d.load, d.isLoad && !d.load.Scalar
}

func (b *Builder) define(d definition) Value {
	if v, ok := b.known[d]; ok {
		return v
	}
	if b.known == nil {
		b.known = map[definition]Value{}
	}
	b.defs = append(b.defs, d)
	b.known[d] = Value(len(b.defs))
	return Value(len(b.defs))
}

// Program assigns registers and returns the finished program. The caller keeps
// the number of values that are live at once within MaxRegisters.
func (b *Builder) Program() *Program {
	lastUse := b.lastUses()
	p := &Program{}
	reg := make([]uint8, len(lastUse))
	var free []uint8
	assign := func(v int) uint8 {
		if n := len(free); n > 0 {
			reg[v], free = free[n-1], free[:n-1]
			return reg[v]
		}
		if p.Registers == MaxRegisters {
			panic("elem: a program needs too many registers")
		}
		reg[v] = uint8(p.Registers)
		p.Registers++
		return reg[v]
	}
	for i, d := range b.defs {
		if d.isLoad && lastUse[i+1] != None {
			d.load.Reg = assign(i + 1)
			p.Loads = append(p.Loads, d.load)
		}
	}
	for i, d := range b.defs {
		if d.isLoad || lastUse[i+1] == None {
			continue
		}
		in := Instr{Op: d.op, K: math.Float32frombits(d.k)}
		for j, arg := range d.args[:d.op.Info().Arity] {
			in.Src[j] = reg[arg]
			if lastUse[arg] == Value(i+1) && !slices.Contains(d.args[:j], arg) {
				free = append(free, reg[arg])
			}
		}
		in.Dst = assign(i + 1)
		p.Code = append(p.Code, in)
	}
	for _, s := range b.stores {
		s.to.Reg = reg[s.value]
		p.Stores = append(p.Stores, s.to)
	}
	return p
}

// lastUses gives, for each value, the last value computed from it, a number
// past all values if it is stored, or None if no store depends on it.
func (b *Builder) lastUses() []Value {
	last := make([]Value, len(b.defs)+1)
	for _, s := range b.stores {
		last[s.value] = Value(len(last))
	}
	for v := Value(len(b.defs)); v > None; v-- {
		if last[v] == None {
			continue
		}
		for _, arg := range b.defs[v-1].args {
			last[arg] = max(last[arg], v)
		}
	}
	return last
}
