package graph

import (
	"errors"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/tape"
)

func TestAFullGraphRefusesMore(t *testing.T) {
	dev := exec.NewCPU()
	defer dev.Close()
	g := New(dev)
	g.tape.Nodes = make([]tape.Node, tape.MaxNodes-2, tape.MaxNodes) // untouched, so it takes no memory
	last := g.Constant(Dims(1), 0).Tanh()
	if g.Err() != nil {
		t.Fatal(g.Err())
	}
	wantFull := func(of string, _ Expr) {
		if !errors.Is(g.Err(), ErrTooLarge) {
			t.Errorf("too many %s: got %v", of, g.Err())
		}
		g.Reset()
	}
	wantFull("nodes", last.Tanh())
	wantFull("input elements", g.OneHot(tape.MaxWords, 0))
	wantFull("indices", g.Constant(Dims(tape.MaxWords), 0).SumSegments(0, tape.MaxWords))
	if v, err := g.Constant(Dims(1), 2).Scalar(); v != 2 || err != nil {
		t.Errorf("after a Reset: %g, %v", v, err)
	}
}
