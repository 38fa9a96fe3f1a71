package cells

import (
	"math"
	"testing"

	"github.com/shoal-ml/shoal/batcher/internal/cuts"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/planning"
	"github.com/shoal-ml/shoal/internal/tape"
)

// Each probability of dropout has a signature of its own, so a graph that is only ever reverted
// would otherwise grow for ever.
func TestTruncateForgetsSignatures(t *testing.T) {
	var tp tape.Tape
	f := NewFinder(&tp, planning.Config{})
	flush := func(id int32) {
		f.Begin()
		f.Match([]cuts.Cut{{From: id, To: id + 1}}, 1, nil)
		f.Compile([]int32{id})
	}
	x := tp.Add(tape.Input, 0, 0, 1, tape.NoArg, tape.NoArg)
	flush(x)
	nodes, length := tp.Len(), f.Len()
	for i := range 10 {
		flush(tp.Add(tape.Elem, uint8(elem.Drop), math.Float32bits(float32(i)/10), 1, x, x))
		if len(f.Signatures) != 2 || f.Ops[1].Signature != 1 {
			t.Fatalf("flush %d has signature %d of %v", i, f.Ops[1].Signature, f.Signatures)
		}
		tp.Truncate(nodes)
		f.Truncate(length)
	}
}
