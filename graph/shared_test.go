package graph

import (
	"testing"

	"github.com/shoal-ml/shoal/exec"
)

func TestSharedExpressionsDoNotPileUpOrOutliveARevert(t *testing.T) {
	dev := exec.NewCPU()
	defer dev.Close()
	g := New(dev)
	for step := range 20 {
		g.Checkpoint()
		x := g.Constant(Dims(2), float32(step))
		got, err := x.CircularConv(x).Sum().Scalar()
		if want := float32(4 * step * step); err != nil || got != want || g.Revert() != nil {
			t.Fatalf("step %d: got %g and %v, want %g", step, got, err, want)
		}
	}
	if len(g.shared) != 1 {
		t.Errorf("the graph remembers %d tables", len(g.shared))
	}
}
