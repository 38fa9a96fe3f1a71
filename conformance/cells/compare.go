package cells

import (
	"fmt"
	"math"
	"slices"
)

// outcome is all that a step gave.
type outcome struct {
	resets   int       // of the graph, before the step
	weights  []weights // at first, and after each change
	refusals []bool    // for each Backward after a change, whether it failed
	tensors  []tensor
	schedule schedule
}

// schedule is the counts of a graph's statistics that tell how it has cut and ordered its work.
type schedule struct{ Batches, Steps int }

type tensor struct {
	what string
	of   any // a place, or the name of a parameter
	data []float32
}

// place names a register of an instance.
type place struct{ round, example, instance, register int }

// theLoss stands for a register in the place of a round's loss.
const theLoss = -1

func (p place) String() string {
	if p.register == theLoss {
		return fmt.Sprint("the loss of round ", p.round)
	}
	return fmt.Sprintf("%s in round %d, example %d, instance %d", registerName(p.register), p.round, p.example, p.instance)
}

func (o *outcome) add(what string, of any, data []float32) {
	o.tensors = append(o.tensors, tensor{what, of, data})
}

func (c *checker) compare(other string, tolerance float64, got, want *outcome) {
	if !slices.Equal(got.refusals, want.refusals) {
		c.t.Fatalf("the refusals of Backward are %v, and %s has %v", got.refusals, other, want.refusals)
	}
	for i, w := range want.tensors {
		g := got.tensors[i]
		if len(g.data) != len(w.data) {
			c.t.Fatalf("%s %v has %d elements, and %s has %d", g.what, g.of, len(g.data), other, len(w.data))
		}
		for k := range w.data {
			if !agree(g.data[k], w.data[k], tolerance) {
				c.t.Fatalf("%s %v: element %d of %d is %g, and %s has %g", g.what, g.of, k, len(w.data), g.data[k], other, w.data[k])
			}
		}
	}
}

// agree compares bits if the tolerance is 0. What is not finite agrees with nothing.
func agree(got, want float32, tolerance float64) bool {
	if tolerance == 0 && math.Float32bits(got) != math.Float32bits(want) {
		return false
	}
	return math.Abs(float64(got)-float64(want))/(1+math.Abs(float64(want))) <= tolerance
}
