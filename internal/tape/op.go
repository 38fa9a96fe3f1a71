package tape

// Op is what a node computes. Everything in package graph is one of these, or a
// composition of them.
//
// An op's comment gives the meaning of Node.Fn and Node.Attr. "Attrs" means
// that Attr is the position of a list in Tape.Attrs. Nodes batch together when
// they agree in Op and Fn, and in Attr where the comment says "shared". All
// else, sizes and the number of arguments included, is data of each node.
type Op uint8

// The ops.
const (
	// Input is the user's data. Attr: its position in Tape.Data.
	Input Op = iota
	// Param is a copy of a parameter, made only if something other than a Product
	// needs it. Copying keeps the graph's values fixed when the weights change.
	// Attr: the slot in Tape.Params.
	Param
	// Lookup copies rows of a table. Attrs: the slot, then one row for each batch element.
	Lookup
	// Extern is memory that another planner has placed. Attrs: its address.
	Extern
	// Uniform is random in [0, 1). Attrs: the key.
	Uniform
	// Operand stands for an operand in the definition of a Routine. Attr: its number.
	Operand

	// Elem is element-wise, on arguments of its own size. Fn: the elem.Op. Attr,
	// shared: the bits of its constant.
	Elem

	// View is a contiguous run of its argument. Attr: the offset.
	View
	// Part is a View of one of a few equal parts of its argument, such as a gate
	// of a recurrent cell. Unlike a View, it can be fused with its argument.
	Part
	// Take joins equally long runs of its argument. Attrs: their number, then their offsets.
	Take
	// Result is a result, after the first, of the Call that it follows. Attr: its number.
	Result

	// Product multiplies a parameter by each column of its argument. Attr, shared: the slot.
	Product
	// MatMul multiplies m by k matrices with k by n matrices. Attrs: m, n, k, the number of pairs.
	MatMul

	// Reduce removes the middle axis of an inner by n by outer tensor. Fn: the
	// plan.Func. Attrs: inner, n, outer.
	Reduce
	// Repeat makes that axis, by repeating its argument. Attrs: inner, n, outer.
	Repeat
	// Normalize works along that axis. Fn: the plan.Func. Attrs: inner, n, outer.
	Normalize
	// Swap exchanges the middle axes of an inner by a by b by outer tensor. Attrs: inner, a, b, outer.
	Swap
	// Index reads an inner by n by outer tensor at the indices in its second argument.
	// Attrs: the extents and strides of plan.Index.
	Index
	// Scatter is the transpose of Index, with the same Attrs.
	Scatter
	// TopK finds the indices of the m largest along that axis. Attrs: inner, n, m, outer.
	TopK
	// Invert gives what plan.Invert does, for each of some n by n matrices. Attrs: n, their number.
	Invert

	// Concat cuts each argument into equally many runs and interleaves them. Attr: that number.
	Concat
	// Sum adds arguments of its own size.
	Sum
	// Custom copies its last argument, and asks the user's code for the gradients of
	// the others. Attr: the graph's number for that code.
	Custom
	// Return ends the definition of a Routine, whose results are its arguments. Attr: the
	// routine's number, which a later definition may take over.
	Return
	// Call is the first result of a Routine for its arguments. Attr: the routine's number.
	Call

	NumOps
)

// property is a set of facts about an op.
type property uint8

const (
	variadic   property = 1 << iota // it may have any number of arguments
	hasAttrs                        // Attr is a position in Tape.Attrs
	readsParam                      // it reads the weights of a slot
	light                           // it is element-wise or moves nothing, so it does not count in Node.Level
	inRoutine                       // it may stand in the definition of a Routine
)

var ops = [NumOps]struct {
	name string
	is   property
}{
	Input:     {"Input", 0},
	Param:     {"Param", readsParam},
	Lookup:    {"Lookup", hasAttrs | readsParam},
	Extern:    {"Extern", hasAttrs},
	Uniform:   {"Uniform", hasAttrs},
	Operand:   {"Operand", inRoutine},
	Elem:      {"Elem", light | inRoutine},
	View:      {"View", light | inRoutine},
	Part:      {"Part", light | inRoutine},
	Take:      {"Take", hasAttrs},
	Result:    {"Result", light},
	Product:   {"Product", readsParam | inRoutine},
	MatMul:    {"MatMul", hasAttrs},
	Reduce:    {"Reduce", hasAttrs | inRoutine},
	Repeat:    {"Repeat", hasAttrs | inRoutine},
	Normalize: {"Normalize", hasAttrs},
	Swap:      {"Swap", hasAttrs},
	Index:     {"Index", hasAttrs},
	Scatter:   {"Scatter", hasAttrs},
	TopK:      {"TopK", hasAttrs},
	Invert:    {"Invert", hasAttrs},
	Concat:    {"Concat", variadic},
	Sum:       {"Sum", variadic},
	Custom:    {"Custom", variadic},
	Return:    {"Return", variadic | inRoutine},
	Call:      {"Call", variadic},
}

func (op Op) is(p property) bool { return ops[op].is&p != 0 }

// Variadic reports whether the op may have any number of arguments.
func (op Op) Variadic() bool { return op.is(variadic) }

// HasAttrs reports whether a node's Attr is a position in Tape.Attrs.
func (op Op) HasAttrs() bool { return op.is(hasAttrs) }

// ReadsParam reports whether the op reads the weights of Tape.SlotOf.
func (op Op) ReadsParam() bool { return op.is(readsParam) }

func (op Op) String() string { return ops[op].name }
