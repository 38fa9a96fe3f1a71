package cuda

import (
	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/cuda/internal/table"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	_ "github.com/shoal-ml/shoal/kernels/cuda" // sets the doors of the kernels
)

// build is the kernel as it is compiled for some cards.
type build struct {
	device.Kernel
	sharedBytes int
	tensor      table.Tensor
}

// buildFor gives the tensor cores only to cards of one capability, since no other has their instructions.
func buildFor(card driver.Card, size sizes) build {
	if card.Capability == door.TensorKernel.Capability {
		return build{door.TensorKernel, table.TensorSharedBytes, size.tensor}
	}
	return build{Kernel: door.Kernel, sharedBytes: table.PlainSharedBytes}
}
