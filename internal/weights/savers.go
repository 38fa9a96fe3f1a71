package weights

import (
	"slices"
	"sync"
)

// Saver reads a parameter's values, or an optimizer's state for it, a piece at a time, and
// holds no lock between pieces.
type Saver interface {
	// Preserve copies what it has yet to read. The caller holds the weights' lock.
	Preserve()
}

type savers struct {
	sync.Mutex // for those who hold only the weights' read lock
	list       []Saver
}

// AddSaver has s called before the next change. It needs the weights' read lock, as does remove.
func (p *Param) AddSaver(s Saver) (remove func()) {
	p.savers.Lock()
	defer p.savers.Unlock()
	p.savers.list = append(p.savers.list, s)
	return func() {
		p.savers.Lock()
		defer p.savers.Unlock()
		p.savers.list = slices.DeleteFunc(p.savers.list, func(other Saver) bool { return other == s })
	}
}

// WarnSavers comes before the values, or an optimizer's state for them, are changed or freed.
func (p *Param) WarnSavers() {
	for _, s := range p.savers.list {
		s.Preserve()
	}
	p.savers.list = nil
}
