package graph

import (
	"cmp"
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/flat"
	"github.com/shoal-ml/shoal/internal/weights"
)

// CheckGradient compares the gradient of a loss with finite differences, at up to 32
// elements of each parameter that is not frozen. It returns ErrWrongGradient for the
// first that is off by more than 1% and the rounding of float32. Keep the loss small
// and away from kinks such as ReLU's.
//
// It calls loss many times, each on an empty graph with the same random draws. It
// leaves the graph empty and all values and gradients as they were.
func (g *Graph) CheckGradient(params *Params, loss func(*Graph) Expr) error {
	if !g.atTopLevel() {
		return g.err
	}
	if loss == nil {
		return errorf(ErrArgument, "the function is nil")
	}
	if err := cmp.Or(params.Err(), params.checkFilled()); err != nil {
		return err
	}
	defer g.clear()
	g.clear()
	grads, err := g.gradientsApart(loss(g))
	if err != nil {
		return err
	}
	for _, p := range params.All() {
		if isFrozen(p.p) {
			continue
		}
		if err := g.checkParam(p, grads[p.p], loss); err != nil {
			return err
		}
	}
	return nil
}

// gradientsApart returns what Backward would add to each parameter's gradient, and adds nothing.
func (g *Graph) gradientsApart(loss Expr) (map[*weights.Param][]float32, error) {
	if err := cmp.Or(g.check(loss), g.Forward()); err != nil {
		return nil, err
	}
	standIns, used := weights.NewStore(g.rt, 0), slices.Clone(g.tape.Params)
	defer standIns.Close()
	unlock := standIns.RLock()
	for i, slot := range used {
		g.tape.Params[i].Param = standIns.StandIn(slot.Param)
	}
	unlock()
	err := g.Backward(loss)
	grads := map[*weights.Param][]float32{}
	for i := 0; i < len(used) && err == nil; i++ {
		grads[used[i].Param], err = (&Param{p: g.tape.Params[i].Param}).Gradient()
	}
	return grads, err
}

// checkParam takes a nil gradient for zeros.
func (g *Graph) checkParam(p *Param, grad []float32, loss func(*Graph) Expr) error {
	values, err := p.Values()
	if err != nil {
		return err
	}
	grad = flat.Zeroed(grad, len(values))
	for _, at := range elementsToCheck(grad) {
		slope, agrees, err := g.measureSlope(p.p, at, values[at], float64(grad[at]), loss)
		if err != nil {
			return err
		}
		if !agrees {
			return errorf(ErrWrongGradient, "element %d of %q has the gradient %g, and the loss a slope of %.4g", at, p.Name(), grad[at], slope)
		}
	}
	return nil
}

// elementsToCheck returns the elements with the largest gradients, and as many spread evenly.
func elementsToCheck(grad []float32) []int {
	const each = 16
	order := make([]int, len(grad))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(math.Abs(float64(grad[j])), math.Abs(float64(grad[i]))) })
	if len(order) > 2*each {
		order = order[:each]
		for i := range each {
			order = append(order, i*(len(grad)-1)/(each-1))
		}
	}
	return order
}

// measureSlope tries central differences until one agrees with a gradient. A long
// step is misled by curvature, and a short one by rounding.
func (g *Graph) measureSlope(p *weights.Param, at int, value float32, grad float64, loss func(*Graph) Expr) (slope float64, agrees bool, err error) {
	defer func() { err = cmp.Or(err, blame.Caller(setElement(p, at, value))) }() // even if loss panics
	for _, step := range []float32{0x1p-5, 0x1p-7, 0x1p-9} {
		step *= max(1, float32(math.Abs(float64(value))))
		var ends [2]float64
		for i, v := range [2]float32{value - step, value + step} {
			if err := setElement(p, at, v); err != nil {
				return 0, false, blame.Caller(err)
			}
			g.clear()
			end, err := loss(g).Sum(Batch).Scalar()
			if err != nil {
				return 0, false, err
			}
			ends[i] = float64(end)
		}
		slope = (ends[1] - ends[0]) / float64(2*step)
		rounding := 0x1p-23 * (1 + math.Abs(ends[0]) + math.Abs(ends[1])) / float64(step)
		if math.Abs(slope-grad) <= 0.01*math.Abs(grad)+rounding && !math.IsInf(grad+rounding, 0) {
			return slope, true, nil
		}
	}
	return slope, false, nil
}

func setElement(p *weights.Param, at int, v float32) error {
	defer p.Store.Lock()()
	return p.SetAt(at, []float32{v})
}
