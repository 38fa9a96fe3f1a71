package checkpoint

import (
	"fmt"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/weights"
)

// source is a tensor as it was when a save began. It is read from the device, which is
// locked only for each read. Whoever is about to change it copies it to the host first,
// so a save takes memory only for what changes before it is written.
type source struct {
	like    *weights.Param // the parameter that it is, or is laid out like
	addr    plan.Addr
	version uint64 // of the parameter
	remove  func()

	// The lock of the weights guards these.
	preserved []float32
	err       error // of preserving it
}

// newSource needs the weights' read lock. The source must be closed.
func newSource(like *weights.Param, addr plan.Addr) *source {
	s := &source{like: like, addr: addr, version: like.Weight.Version}
	s.remove = like.AddSaver(s)
	return s
}

func (s *source) Preserve() {
	s.preserved = make([]float32, s.like.Shape.Size())
	if s.err = s.check(); s.err == nil {
		s.err = device.Read(s.like.Store.Runtime, s.addr, s.preserved)
	}
}

// check returns an error if the tensor has gone without being preserved.
func (s *source) check() error {
	if s.like.Weight.Version != s.version {
		return fmt.Errorf("%q was replaced while it was being saved", s.like.Name)
	}
	return s.like.Store.Err()
}

// read does some copies from addresses within the tensor.
func (s *source) read(copies ...plan.Transfer) error {
	store := s.like.Store
	defer store.RLock()()
	if s.preserved != nil {
		for _, c := range copies {
			copy(c.Host, s.preserved[(c.Addr-s.addr)/4:])
		}
		return s.err
	}
	if err := s.check(); err != nil {
		return err
	}
	if _, err := store.Runtime.Run(&plan.Plan{Downloads: copies}); err != nil {
		return err
	}
	return store.Runtime.Wait()
}

// close may be called twice.
func (s *source) close() {
	defer s.like.Store.RLock()()
	s.remove()
	s.preserved = nil
}
