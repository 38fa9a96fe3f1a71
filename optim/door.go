package optim

import (
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/resume"
)

func init() {
	door.Hold = func(o any) (resume.Optimizer, error) { return hold(o.(*Optimizer)) }
}
