package plan

// Layout says where the elements of an operand lie, in one word. They come in runs of equal
// length. The zero Layout is Dense.
type Layout uint64

// Dense has element i at offset i.
const Dense Layout = 0

// A layout is its run, its stride and a flag, and leaves the top bit for local addresses.
const (
	layoutBits = 31
	acrossBit  = 1 << (2 * layoutBits)
)

// Runs returns the layout of contiguous runs that start a stride apart. It slices the rows of
// a matrix, or with a stride of 0 repeats a vector.
func Runs(run, stride int) Layout {
	if run == stride {
		return Dense
	}
	return Layout(run) | Layout(stride)<<layoutBits
}

// Across returns the layout of runs that start side by side, and whose elements lie a stride
// apart. It transposes a matrix, or with a stride of 0 repeats each element.
func Across(run, stride int) Layout { return Layout(run) | Layout(stride)<<layoutBits | acrossBit }

// Parts returns the length of a run, the floats between its elements, and those between runs.
func (l Layout) Parts() (run, step, pitch int) {
	const mask = 1<<layoutBits - 1
	run, stride := int(l&mask), int(l>>layoutBits&mask)
	switch {
	case l == Dense:
		return mask, 1, mask
	case l&acrossBit != 0:
		return run, stride, 1
	default:
		return run, 1, stride
	}
}

// Offset returns where element i lies.
func (l Layout) Offset(i int) int {
	run, step, pitch := l.Parts()
	return i/run*pitch + i%run*step
}

// Reach returns the number of floats from the first of n elements to the end of the farthest.
func (l Layout) Reach(n int) int {
	run, _, _ := l.Parts()
	return 1 + max(l.Offset(n-1), l.Offset(max((n-1)/run*run-1, 0)))
}

// InputLayout returns that of an input in a row of a Map.
func (p *Plan) InputLayout(s *Step, input, row int) Layout { return p.optionalLayout(s, 1+input, row) }

// OutputLayout returns that of a row of a Gather.
func (p *Plan) OutputLayout(s *Step, row int) Layout { return p.optionalLayout(s, 2, row) }

// SourceLayout returns that of a source of a Gather.
func (p *Plan) SourceLayout(s *Step, source int) Layout { return p.optionalLayout(s, 3, source) }

func (p *Plan) optionalLayout(s *Step, d, i int) Layout {
	if dim := p.Dim(s); d < len(dim) {
		return Layout(p.Word(dim[d], i))
	}
	return Dense
}
