package kernels

import "github.com/shoal-ml/shoal/internal/door"

func init() {
	door.NewRunner = newRunner
}
