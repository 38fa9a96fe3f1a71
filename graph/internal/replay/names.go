package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shoal-ml/shoal/internal/tape"
)

// hasOwnName reports whether users know an op by the name that the planner gives it. Any other
// goes by the call that recorded it, or else by nearestName.
func hasOwnName(op tape.Op) bool {
	switch op {
	case tape.Input, tape.Param, tape.Lookup, tape.Elem, tape.Product, tape.MatMul, tape.Reduce, tape.Normalize,
		tape.NegLogSoftmax, tape.TopK, tape.Concat, tape.Sum, tape.Attend:
		return true
	default:
		return false
	}
}

var nearestNames = [tape.NumOps]string{
	tape.Excerpt: "Select", tape.View: "Select", tape.Part: "Select", tape.Slice: "Select", tape.Take: "Select",
	tape.Uniform: "RandomUniform", tape.Repeat: "broadcast", tape.Swap: "Transpose", tape.Put: "ScatterAdd",
	tape.Index: "Gather", tape.Scatter: "Hardmax", tape.Invert: "Inverse", tape.Rotate: "Rotary",
	tape.Standardize: "LayerNorm", tape.Custom: "Op.Apply",
}

// nearestName returns the public operation that is most like a node. The copy of a view goes by
// what has made it strided.
func nearestName(t *tape.Tape, node int32) string {
	n := &t.Nodes[node]
	for (n.Op == tape.View || n.Op == tape.Part) && n.Flags&tape.Strided != 0 {
		n = &t.Nodes[n.Args[0]]
	}
	if n.Op == tape.Part && n.Fn == 1 {
		return "Reshape"
	}
	return cmp.Or(nearestNames[n.Op], "other")
}

// functionNames has the element-wise functions, and those along an axis, that package graph
// calls something else.
var functionNames = map[string]string{
	"Drop": "Dropout", "Gate": "Mul", "Through": "ScaleGradient",
	"SumSquares": "SquaredNorm", "ArgMax": "Max", "StrictArgMax": "Argmax", "Center": "Std", "CumSumBack": "CumSum",
}

// publicName rewords a name such as "Add+Drop".
func publicName(op string) string {
	var names []string
	for name := range strings.SplitSeq(op, "+") {
		if name = cmp.Or(functionNames[name], name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, "+")
}
