package exec

import (
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
)

func init() {
	door.NewDevice = func(backend device.Backend, cfg device.Config) any { return open(backend, cfg) }
	door.Runtime = func(dev any) device.Runtime { return dev.(*Device).inside() }
}
