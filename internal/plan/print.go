package plan

import (
	"fmt"
	"strings"
)

var kindNames = [NumKinds]string{
	Map: "Map", Gather: "Gather", Product: "Product", Outer: "Outer", MatMul: "MatMul",
	Strided: "Strided", Reduce: "Reduce", Normalize: "Normalize", Random: "Random",
	Index: "Index", Scatter: "Scatter", TopK: "TopK", Invert: "Invert",
	Standardize: "Standardize", StandardizeGrad: "StandardizeGrad", Rotate: "Rotate",
	Attend: "Attend", AttendGrad: "AttendGrad",
}

var funcNames = [NumFuncs]string{
	NoFunc: "NoFunc", Sum: "Sum", SumSquares: "SumSquares", ArgMax: "ArgMax", LogSumExp: "LogSumExp",
	Softmax: "Softmax", LogSoftmax: "LogSoftmax", SoftmaxGrad: "SoftmaxGrad", LogSoftmaxGrad: "LogSoftmaxGrad",
	CumSum: "CumSum", CumSumBack: "CumSumBack", Norm: "Norm", StrictArgMax: "StrictArgMax", Center: "Center",
	Centered: "Centered",
}

func (k Kind) String() string {
	if k >= NumKinds {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

func (f Func) String() string {
	if f >= NumFuncs {
		return fmt.Sprintf("Func(%d)", uint8(f))
	}
	return funcNames[f]
}

// String lists a plan's buffers, uploads, steps and downloads.
func (p *Plan) String() string {
	var b strings.Builder
	for i, buffer := range p.Buffers {
		fmt.Fprintf(&b, "b%d: %d floats%s\n", i, buffer.Floats, flag(buffer.Kept, ", kept"))
	}
	for _, t := range p.Uploads {
		fmt.Fprintf(&b, "upload %d floats to %v\n", len(t.Host), t.Addr)
	}
	for i := range p.Steps {
		fmt.Fprintf(&b, "step %d: %s\n", i, p.Describe(&p.Steps[i]))
	}
	for _, t := range p.Downloads {
		fmt.Fprintf(&b, "download %d floats from %v\n", len(t.Host), t.Addr)
	}
	return b.String()
}

// Describe prints one step. A sequence appears as its first few words, or as
// word×count if they are all the same.
func (p *Plan) Describe(s *Step) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v%s%s%s%s%s, %d rows, phase %d", s.Kind, flag(s.Func != NoFunc, " "+s.Func.String()),
		flag(s.TransA, " TransA"), flag(s.TransB, " TransB"), flag(s.Accumulate, " Accumulate"),
		flag(s.InPlace, " InPlace"), s.Rows, s.Phase)
	if w := s.Weight; w != nil {
		fmt.Fprintf(&b, "\n\tweight %d×%d at %v", w.Rows, w.Cols, w.Addr)
	}
	if s.Program != nil {
		fmt.Fprintf(&b, "\n\t%v", s.Program)
	}
	for i, seq := range p.In(s) {
		fmt.Fprintf(&b, "\n\tin%d %s", i, formatSeq(seq, p.Addr))
	}
	for i, seq := range p.Out(s) {
		fmt.Fprintf(&b, "\n\tout%d %s", i, formatSeq(seq, p.Addr))
	}
	if s.Kind.attends() {
		return b.String() + p.describeAttention(s)
	}
	for i, seq := range p.Dim(s) {
		fmt.Fprintf(&b, "\n\tdim%d %s", i, formatSeq(seq, p.Int))
	}
	return b.String()
}

func formatSeq[T Addr | int | float32](s Seq, word func(Seq, int) T) string {
	const shown = 4
	if s.Len > 1 && s.Constant() {
		return fmt.Sprintf("%v×%d", word(s, 0), s.Len)
	}
	var words []string
	for i := range min(int(s.Len), shown) {
		words = append(words, fmt.Sprint(word(s, i)))
	}
	if s.Len > shown {
		words = append(words, fmt.Sprintf("… %d in all", s.Len))
	}
	return flag(s.Listed, "listed ") + "[" + strings.Join(words, " ") + "]"
}

func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}
