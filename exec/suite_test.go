package exec_test

import (
	"path"
	"testing"

	"github.com/shoal-ml/shoal/conformance/plantest"
	"github.com/shoal-ml/shoal/conformance/suite"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/kernels"
)

func TestMain(m *testing.M) {
	suite.CollectRarely()
	m.Run()
}

func TestSuite(t *testing.T) {
	onEveryInstructionSet(t, func(t *testing.T, open suite.Opener) {
		if path.Base(t.Name()) != kernels.Available()[0] {
			plantest.OnlyInSweep(t)
		}
		suite.Run(t, open)
	})
}

func TestRecording(t *testing.T) {
	suite.Recording(t, func(_ testing.TB, options ...exec.Option) *exec.Device { return exec.NewCPU(options...) })
}

func onEveryInstructionSet(t *testing.T, run func(*testing.T, suite.Opener)) {
	for _, set := range kernels.Available() {
		t.Run(set, func(t *testing.T) {
			run(t, func(_ testing.TB, options ...exec.Option) *exec.Device {
				return exec.NewCPU(append(options, exec.Instructions(set))...)
			})
		})
	}
}
