package weights

import (
	"sync/atomic"

	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
)

// Param is a parameter: Rows runs of Width floats. A dense parameter is one row.
//
// Gradient memory is never cleared. A row holds a gradient only while it is
// touched; the first writer stores into it, and later ones add.
type Param struct {
	Store       *Store
	Index       int // in the root collection
	Name        string
	Shape       shape.Shape
	Table       bool
	Rows, Width int

	Weight plan.Weight // the values, once Draw has succeeded
	Frozen bool
	// Changes follows Weight.Version, and may be read with no lock.
	Changes atomic.Uint64
	lastSet atomic.Uint64 // the store's count of sets, as of its own latest
	// Loads counts the times that a file has replaced the values.
	Loads uint64
	// Averaged means that the values are an average, and its optimizer will put others back.
	Averaged bool
	// Undecided is why no step may run: Frozen is not as in the run that was resumed,
	// and nobody has set it since.
	Undecided error
	// Forget is set on the bias of an LSTM.
	Forget *ForgetBias

	Grad      plan.Addr // 0 until NeedGrad
	Touched   []int32   // in order of first touch
	isTouched []bool

	first  firstValues
	savers savers
}

// ForgetBias is a constant that a layer adds to the elements [From, To) of a parameter.
type ForgetBias struct {
	From, To int
	Value    float32
	Stated   bool // the user gave it, if only as 0
}

// CheckReplaceable returns an error if new values would not last.
func (p *Param) CheckReplaceable() error {
	if p.Averaged {
		return args.Errorf("the averages are in use, and would undo a change to %q; call UseAverages(false) or close the optimizer first", p.Name)
	}
	return nil
}

// BeforeChange comes before the values are changed. After an error they must stay as they are.
func (p *Param) BeforeChange() error {
	if err := p.Draw(); err != nil {
		return err
	}
	return p.BeforeReplace()
}

// BeforeReplace is BeforeChange for one who writes all values and reads none.
func (p *Param) BeforeReplace() error {
	if err := p.preserve(); err != nil {
		return err
	}
	p.WarnSavers()
	return nil
}

// Changed records that the memory has new values.
func (p *Param) Changed() {
	p.first.fill.Store(nil)
	p.Weight.Version++
	p.Changes.Add(1)
	p.Store.Changes.Add(1)
}

// Set replaces the values.
func (p *Param) Set(values []float32) error {
	if err := p.CheckReplaceable(); err != nil {
		return err
	}
	return p.SetAt(0, values)
}

// SetAt replaces some values, from an offset on.
func (p *Param) SetAt(offset int, values []float32) error {
	prepare := p.BeforeChange
	if len(values) == p.Shape.Size() {
		prepare = p.BeforeReplace
	}
	if err := prepare(); err != nil {
		return err
	}
	if err := device.Write(p.Store.Runtime, p.Weight.Addr.Plus(offset), values); err != nil {
		return err
	}
	p.noteSet()
	p.Changed()
	return nil
}

// Values returns a copy of the values.
func (p *Param) Values() ([]float32, error) {
	if err := p.Draw(); err != nil {
		return nil, err
	}
	return p.download(p.Weight.Addr)
}

// Gradient returns a copy of the gradient, with zeros in the untouched rows.
func (p *Param) Gradient() ([]float32, error) {
	if len(p.Touched) == 0 {
		return make([]float32, p.Shape.Size()), nil
	}
	grad, err := p.download(p.Grad)
	if err != nil {
		return nil, err
	}
	for row, touched := range p.isTouched {
		if !touched {
			clear(grad[row*p.Width:][:p.Width])
		}
	}
	return grad, nil
}

func (p *Param) download(from plan.Addr) ([]float32, error) {
	data := make([]float32, p.Shape.Size())
	if err := device.Read(p.Store.Runtime, from, data); err != nil {
		return nil, err
	}
	return data, nil
}

// NeedGrad allocates the gradient, which a model that only infers never has.
func (p *Param) NeedGrad() error {
	if p.Grad != 0 {
		return nil
	}
	addr, err := p.Store.memory.Alloc(p.Shape.Size())
	if err != nil {
		return err
	}
	p.Grad, p.isTouched = addr, make([]bool, p.Rows)
	return nil
}

// IsTouched reports whether a row holds a gradient, once NeedGrad has succeeded.
func (p *Param) IsTouched(row int) bool { return p.isTouched[row] }

// Touch records that a row holds a gradient.
func (p *Param) Touch(row int) {
	if !p.isTouched[row] {
		p.isTouched[row] = true
		p.Touched = append(p.Touched, int32(row))
	}
}

// ZeroGrad forgets the gradient.
func (p *Param) ZeroGrad() {
	for _, row := range p.Touched {
		p.isTouched[row] = false
	}
	p.Touched = p.Touched[:0]
}
