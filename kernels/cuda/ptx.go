package cuda

import (
	_ "embed" // for the PTX

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
)

var (
	//go:embed steps50.ptx
	plainPTX string
	//go:embed steps90a.ptx
	tensorPTX string
)

func init() {
	door.Kernel = device.Kernel{PTX: plainPTX, Entry: "run_steps", Capability: 50, Driver: 12040}
	door.TensorKernel = device.Kernel{PTX: tensorPTX, Entry: "run_steps", Capability: 90, Driver: 12040}
}
