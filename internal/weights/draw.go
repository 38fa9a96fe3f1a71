package weights

import (
	"sync"
	"sync/atomic"

	"github.com/shoal-ml/shoal/internal/device"
)

// Fill sets a parameter's first values, which are zeros so far. It is a pure function, so
// it does not matter when it is called.
type Fill func(values []float32)

// firstValues are made when they are first needed, which is never if others replace them.
type firstValues struct {
	sync.Mutex                      // for those who hold only the weights' read lock
	fill       atomic.Pointer[Fill] // nil once the parameter's memory has values
}

// HasValues reports whether the parameter's memory holds its values. Until it does, its
// content means nothing. It needs no lock.
func (p *Param) HasValues() bool { return p.first.fill.Load() == nil }

// Draw comes before the parameter's memory is read, and gives it its first values if it has
// none. It needs the weights' read lock, and leaves a closed store alone.
func (p *Param) Draw() error {
	if p.HasValues() || p.Store.closed {
		return nil
	}
	p.first.Lock()
	defer p.first.Unlock()
	if p.HasValues() {
		return nil
	}
	values := make([]float32, p.Shape.Size())
	(*p.first.fill.Load())(values)
	if err := device.Write(p.Store.Runtime, p.Weight.Addr, values); err != nil {
		return err
	}
	p.first.fill.Store(nil)
	return nil
}
