package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/cuda/internal/sim"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
)

func TestOpenSaysWhyThereIsNoGPU(t *testing.T) {
	dev, err := Open(1 << 20)
	switch {
	case err == nil || dev != nil || strings.Contains(err.Error(), "\n"):
		t.Errorf("got %v and the error %q, want one line", dev, err)
	case noGPU == nil:
		wantError(t, err, "no GPU number 1048576")
	case *gpuFlag == "absent":
		wantError(t, err, "no usable NVIDIA GPU or driver", "cuInit")
	case gpu == nil:
		wantError(t, err, noGPU.Error())
	}
}

func TestOpenNamesWhatTheMachineLacks(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		noBLAS, oldDriver, oldCard := r, r, r
		noBLAS.libraries, oldDriver.futurePTX, oldCard.capability = []string{"libcublas.so.0"}, true, 37
		card, err := r.Card(0)
		must(t, err)

		_, err = noBLAS.tryOpen()
		wantError(t, err, "cuBLAS is missing")
		_, err = oldDriver.tryOpen()
		wantError(t, err, "driver is too old", "cuModuleLoadData: CUDA_ERROR_UNSUPPORTED_PTX_VERSION")
		_, err = oldCard.tryOpen()
		wantError(t, err, card.Name+" is too old", "capability is 3.7")
	})
}

func TestADeviceWorksAfterRunningOutOfMemory(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		d := r.open(t)
		g := graph.New(d.Device, graph.Autobatch(batcher.None))
		x := g.Constant(graph.Dims(1<<30), 1)
		for range 1000 {
			x = x.Tanh()
		}
		err := g.Forward()
		if !errors.Is(err, exec.ErrOutOfMemory) {
			t.Errorf("4 terabytes gave %v, want ErrOutOfMemory", err)
		}
		wantError(t, err, "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY")
		must(t, multiply(d.Device))
	})
}

// Each call that the device makes in its life fails in turn.
func TestEveryStatusIsChecked(t *testing.T) {
	t.Parallel()
	failEachCall(t, rig{sizes: defaultSizes})
}

func TestEveryStatusInTheBackgroundIsChecked(t *testing.T) {
	t.Parallel()
	failEachCall(t, rig{sizes: defaultSizes}.inBackground())
}

func failEachCall(t *testing.T, r rig) {
	failed := map[string]bool{}
	for n := 1; ; n++ {
		m := sim.New()
		m.FailCall(n)
		r.Driver, r.wide = m, 500
		d, err := r.twoSlots().tryOpen()
		if err == nil {
			_, err = newTrainee(d.Device, 4).train(1)
			if err = errors.Join(err, d.Wait()); err != nil {
				wantLost(t, d.Device)
			}
			err = errors.Join(err, d.Close())
		}
		failure, report := m.Failure(), m.Close()
		if failure == nil {
			must(t, errors.Join(err, report))
			break
		}
		failed[failure.Call] = true
		wantError(t, err, failure.Error())
	}
	for _, call := range []string{"cuLaunchKernel", "cuLaunchCooperativeKernel", "cublasGemmEx", "cuEventSynchronize", "cuMemFree"} {
		if !failed[call] {
			t.Errorf("the test never reached %s", call)
		}
	}
}

func wantLost(t *testing.T, dev *exec.Device) {
	t.Helper()
	first := multiply(dev)
	_, empty := door.Runtime(dev).Run(&plan.Plan{})
	for _, err := range []error{first, empty, dev.Wait()} {
		if !errors.Is(err, exec.ErrDeviceLost) {
			t.Errorf("got %v, want ErrDeviceLost", err)
		}
	}
}

// The fault is in the first of two phases, so other blocks are waiting for its tile.
func TestAStickyErrorLosesTheDevice(t *testing.T) {
	inOwnProcess(t, func(t *testing.T, r rig) {
		d, err := r.tryOpen()
		must(t, err)
		neighbour, err := r.tryOpen()
		must(t, err)
		var p plan.Plan
		var g plan.Gatherer
		const unmapped = 256
		between := p.NewBuffer(1, false)
		g.Copy(between, unmapped, 1)
		g.AddTo(&p)
		g.Copy(p.NewBuffer(1, false), between, 1)
		g.AddTo(&p)
		_, err = door.Runtime(d.Device).Run(&p)
		wantError(t, errors.Join(err, d.Wait()), "CUDA_ERROR_ILLEGAL_ADDRESS")
		for _, d := range []testDevice{d, neighbour} {
			wantLost(t, d.Device)
			wantError(t, d.Close(), "device lost")
		}
	})
}
