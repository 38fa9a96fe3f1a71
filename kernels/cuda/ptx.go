package cuda

import (
	_ "embed" // for the PTX

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
)

//go:embed steps.ptx
var ptx string

func init() { door.Kernel = device.Kernel{PTX: ptx, Entry: "run_steps", Capability: 50, Driver: 12040} }
