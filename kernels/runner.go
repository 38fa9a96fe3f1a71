package kernels

import (
	"strings"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/team"
	"github.com/shoal-ml/shoal/kernels/internal/simd"
)

// Available returns the instruction sets that this processor runs, best first, as
// exec.Instructions takes them. The last is always "generic", which is plain Go.
func Available() []string {
	var names []string
	for _, set := range simd.Sets() {
		names = append(names, set.Name)
	}
	return names
}

// runner runs steps for package exec: one at a time, but for the Outers of a phase.
type runner struct {
	task
	team     *team.Team
	job      team.Job  // doPart, bound once
	workers  []*worker // one for each member of the team
	programs map[programKey]*program
}

// task is the step being run. Workers only read it.
type task struct {
	set          *simd.Set
	plan         *plan.Plan
	step         *plan.Step
	in, out, dim []plan.Seq

	grid grid
	do   func(*worker, part)

	program  *program    // Map
	streams  []stream    // Map
	cold     int         // Map: how many of the first streams are worth prefetching
	strideds []int       // Map: the slots of the loads that have layouts
	far      farRows     // Gather
	outers   *outerQueue // Outer
	weight   operand     // Product
	packing  *packing    // Product: keeps the weight's panels alive, should its owner drop them
}

func newRunner(instructions string, t *team.Team) (device.Runner, error) {
	r := &runner{task: task{outers: new(outerQueue)}, team: t, programs: map[programKey]*program{}}
	for _, set := range simd.Sets() {
		if set.Name == instructions {
			r.set = set
		}
	}
	if r.set == nil {
		return nil, args.Errorf("instruction set %q is not available: this processor runs %s",
			instructions, strings.Join(Available(), ", "))
	}
	r.job = r.doPart
	for range t.Size() {
		r.workers = append(r.workers, &worker{task: &r.task})
	}
	return r, nil
}

// primitives runs one step of each kind but Outer.
var primitives = [plan.NumKinds]func(*runner){
	plan.Map:       (*runner).runMap,
	plan.Gather:    (*runner).runGather,
	plan.Product:   (*runner).runProduct,
	plan.MatMul:    (*runner).runMatMul,
	plan.Strided:   (*runner).runStrided,
	plan.Reduce:    (*runner).runReduce,
	plan.Normalize: (*runner).runNormalize,
	plan.Random:    (*runner).runRandom,
	plan.Index:     (*runner).runIndex,
	plan.Scatter:   (*runner).runScatter,
	plan.TopK:      (*runner).runTopK,
	plan.Invert:    (*runner).runInvert,

	plan.Standardize:     (*runner).runStandardize,
	plan.StandardizeGrad: (*runner).runStandardizeGrad,
	plan.Rotate:          (*runner).runRotate,
	plan.Attend:          (*runner).runAttend,
	plan.AttendGrad:      (*runner).runAttendGrad,
}

// Run does the steps of a bound plan whose addresses are in host memory.
func (r *runner) Run(p *plan.Plan) {
	r.plan = p
	for steps := p.Steps; len(steps) > 0; {
		s, outers := &steps[0], leadingOuters(steps)
		if outers > 0 {
			r.runOuters(steps[:outers])
		} else if s.Rows > 0 {
			r.step, r.in, r.out, r.dim = s, p.In(s), p.Out(s), p.Dim(s)
			primitives[s.Kind](r)
		}
		steps = steps[max(outers, 1):]
	}
	r.task = task{set: r.set, streams: r.streams, strideds: r.strideds, far: r.far, outers: r.outers}
}

// spread has the team call do for every part of a grid.
func (r *runner) spread(g grid, do func(*worker, part)) {
	r.grid, r.do = g, do
	r.team.Do(g.bands*g.slices, r.job)
}

func (r *runner) doPart(member, index int) { r.do(r.workers[member], r.grid.part(index)) }

// input returns the address of a row's input number i.
func (t *task) input(i, row int) plan.Addr { return t.plan.Addr(t.in[i], row) }

// output returns the address of a row's first output.
func (t *task) output(row int) plan.Addr { return t.plan.Addr(t.out[0], row) }

// extent returns a row's extent number i.
func (t *task) extent(i, row int) int { return t.plan.Int(t.dim[i], row) }
