package cuda

import (
	"math"
	"testing"

	"github.com/shoal-ml/shoal/conformance/plantest"
	"github.com/shoal-ml/shoal/conformance/suite"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/plan"
)

func TestPlans(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.wide, r.tensor.From = 1<<17, 1<<19 // so that the kernel, cuBLAS and the tensor cores all have products
		plantest.Run(t, r.open(t).sized(t))
	})
}

// serial gives each step a phase of its own, so that none is fused.
type serial struct{ *backend }

func (b serial) Run(p *plan.Plan) error {
	apart := *p
	apart.Serial = true
	return b.backend.Run(&apart)
}

func TestPlansWithNoCuBLAS(t *testing.T) {
	t.Parallel()
	r := gpuRig(t).cramped()
	r.wide = math.MaxInt64
	b := r.open(t).backend
	plantest.Run(t, b, serial{b})
}

func TestPlansOnThePlainPath(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		if !r.real {
			plantest.OnlyInSweep(t)
		}
		r.largest = 1 << 13 // so that the larger products go in parts
		plantest.Run(t, r.cramped().plain().open(t).sized(t))
	})
}

func (r rig) opener(t testing.TB, options ...exec.Option) *exec.Device {
	return r.open(t, options...).Device
}

func TestSuite(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) { suite.Run(t, r.opener) })
}

func TestSuiteOfRecording(t *testing.T) {
	t.Parallel()
	suite.Recording(t, gpuRig(t).opener)
}

func TestReference(t *testing.T) {
	t.Parallel()
	suite.Reference(t, gpuRig(t).opener)
}

func TestSuiteByTheMethodsOfWideSteps(t *testing.T) {
	t.Parallel()
	suite.Run(t, gpuRig(t).cramped().opener)
}

func TestSuiteOnThePlainPath(t *testing.T) {
	t.Parallel()
	suite.Run(t, gpuRig(t).plain().inBackground().opener)
}
