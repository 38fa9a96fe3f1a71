package replay

import (
	"math"
	"slices"
	"time"

	"github.com/shoal-ml/shoal/internal/account"
	"github.com/shoal-ml/shoal/internal/tape"
)

// The passes that the replay has to know. The planner names the others.
const recordPass, lowerPass, layoutPass = "record", "lower", "layout"

// byNodes are the passes whose time follows the recorded nodes. That of the others follows the rows.
var byNodes = []string{recordPass, "repeats", "cuts", "match"}

// addInputs gives each batch of inputs its part of the flush's upload.
func addInputs(run *account.Run) {
	for i := range run.Tasks {
		if task := &run.Tasks[i]; !task.Backward && len(task.Parts) > 0 && run.Kinds[task.Kind].Code == tape.Input {
			for _, part := range task.Parts {
				task.Kept += floatBytes * int64(part.Floats)
			}
		}
	}
}

// narrowBackward leaves the batches of the backward pass the parts that lead to the loss, and
// gives those that read weights to the two tasks that end it.
func narrowBackward(t *tape.Tape, loss int32, run *account.Run, calls []int32) {
	behind := make([]bool, len(t.Nodes))
	behind[loss] = true
	for id := loss; id >= 0; id-- {
		for _, arg := range t.ArgsOf(&t.Nodes[id]) {
			behind[arg] = behind[arg] || behind[id]
		}
	}
	// A call comes after its body, and stands for it.
	leads := func(p account.Part) bool { return behind[max(p.Node, calls[p.Instance])] }
	last := len(run.Tasks) - 1
	copies, products := &run.Tasks[last-1], &run.Tasks[last]
	for i := range run.Tasks[:last-1] {
		task := &run.Tasks[i]
		if !task.Backward {
			continue
		}
		// If no part leads there and yet the batch takes steps, a repeat of one does.
		if slices.ContainsFunc(task.Parts, leads) {
			task.Parts = slices.DeleteFunc(task.Parts, func(p account.Part) bool { return !leads(p) })
		} else if task.Width == 0 {
			continue
		}
		for _, part := range task.Parts {
			switch n := &t.Nodes[part.Node]; {
			case !n.Op.ReadsParam() || t.Params[t.SlotOf(n)].Frozen:
			case n.Op == tape.Product:
				part.Work *= float64(t.Params[t.SlotOf(n)].Weight.Cols)
				products.Parts = append(products.Parts, part)
			default:
				copies.Parts = append(copies.Parts, part)
			}
		}
	}
	if len(copies.Parts) == 0 { // it may still clear the gradients of products
		copies.Parts = products.Parts
	}
}

// charge shares out the costs of a run among the lines.
func (o *origins) charge(run *account.Run, calls []int32) {
	rows := make([]float64, len(o.lines))
	var inBatches time.Duration
	for _, task := range run.Tasks {
		parts := task.Parts
		line := func(i int) *account.Line { return &o.lines[o.of(parts[i].Node, calls[parts[i].Instance]).line] }
		for _, part := range parts {
			rows[o.of(part.Node, calls[part.Instance]).line] += part.Rows
		}
		work := func(i int) float64 { return parts[i].Work }
		share(task.Host, len(parts), func(i int) float64 { return parts[i].Rows }, func(i int) *time.Duration { return &line(i).Host })
		share(task.Device, len(parts), work, func(i int) *time.Duration { return &line(i).Device })
		share(task.Kept, len(parts), func(i int) float64 { return parts[i].Floats }, func(i int) *int64 { return &line(i).Kept })
		share(task.Scratch, len(parts), work, func(i int) *int64 { return &line(i).Scratch })
		if len(parts) > 0 {
			inBatches += task.Host
		}
	}
	for _, pass := range run.Passes {
		weight := func(i int) float64 { return rows[i] }
		if len(run.Tasks) == 0 || slices.Contains(byNodes, pass.Name) {
			weight = func(i int) float64 { return float64(o.lines[i].Nodes) }
		}
		if pass.Name == lowerPass {
			pass.Time -= inBatches
		}
		share(pass.Time, len(o.lines), weight, func(i int) *time.Duration { return &o.lines[i].Host })
	}
}

// share adds a total to n sums, in proportion to their weights. It loses nothing to rounding.
func share[T ~int64](total T, n int, weight func(int) float64, sum func(int) *T) {
	var all, soFar float64
	for i := range n {
		all += weight(i)
	}
	for i, given := 0, T(0); i < n && all > 0; i++ {
		soFar += weight(i)
		due := T(math.Round(float64(total) * soFar / all))
		*sum(i) += due - given
		given = due
	}
}
