package optim_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/optim"
)

// Find the point nearest to (3, −1), with a learning rate that shrinks.
func Example() {
	dev := exec.NewCPU()
	defer dev.Close()
	params, g := graph.NewParams(dev), graph.New(dev)
	w := params.Add("w", graph.Dims(2), graph.Constant(0))

	opt := optim.NewAdam(params, 0.5, optim.Clip(5))
	for range 200 {
		g.Reset()
		miss := g.Param(w).Sub(g.Input(graph.Dims(2), []float32{3, -1}))
		loss := miss.Mul(miss).Sum()
		if err := errors.Join(g.Backward(loss), opt.Step(), opt.SetRate(0.99*opt.Rate())); err != nil {
			log.Fatal(err)
		}
	}
	point, err := w.Values()
	fmt.Printf("%.2f %v\n", point, err)
	// Output: [3.00 -1.00] <nil>
}

// A weight that goes from 0 to 1, 2 and 3 has the average 2.
func ExampleOptimizer_UseAverages() {
	dev := exec.NewCPU()
	defer dev.Close()
	params, g := graph.NewParams(dev), graph.New(dev)
	w := params.Add("w", graph.Dims(1), graph.Constant(0))

	opt := optim.NewSGD(params, 1, optim.CumulativeAverage())
	for range 3 {
		g.Reset()
		if err := errors.Join(g.Backward(g.Param(w).Neg()), opt.Step()); err != nil {
			log.Fatal(err)
		}
	}
	for _, averages := range []bool{true, false} {
		if err := opt.UseAverages(averages); err != nil {
			log.Fatal(err)
		}
		fmt.Println(w.Values())
	}
	// Output:
	// [2] <nil>
	// [3] <nil>
}

// The head learns ten times as fast as the body. Both warm up for two steps, and stop after six.
func ExampleScaleRate() {
	dev := exec.NewCPU()
	defer dev.Close()
	params, g := graph.NewParams(dev), graph.New(dev)
	body := params.Add("body", graph.Dims(1), graph.Constant(0))
	head := params.Add("head", graph.Dims(1), graph.Constant(0))

	opt := optim.NewSGD(params, 1, optim.Warmup(2), optim.LinearDecay(6), optim.ScaleRate(10, head))
	for range 4 {
		g.Reset()
		sum := g.Param(body).Add(g.Param(head))
		if err := errors.Join(g.Backward(sum.Neg()), opt.Step()); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(body.Values())
	fmt.Println(head.Values())
	// Output:
	// [2.25] <nil>
	// [22.5] <nil>
}
