package stagetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/plan"
	"github.com/shoal-ml/shoal/internal/shape"
	"github.com/shoal-ml/shoal/internal/weights"
)

// Device is a CPU that lasts for one test, and ends that on any error.
type Device struct {
	t     testing.TB
	store *weights.Store
}

func NewDevice(t testing.TB) *Device {
	dev := exec.NewCPU(exec.Threads(1))
	t.Cleanup(func() { dev.Close() })
	return &Device{t, weights.NewStore(door.Runtime(dev), 0)}
}

// Must ends a test if there is an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Count returns n numbers that count up from one of them. Sums of those are exact in any order.
func Count(from, n int) []float32 {
	numbers := make([]float32, n)
	for i := range numbers {
		numbers[i] = float32(from + i)
	}
	return numbers
}

// Param returns a new parameter with the elements 1, 2, 3 and so on.
func (d *Device) Param(isTable bool, extents ...int) *weights.Param {
	s := shape.Of(extents...)
	p, err := d.store.Root.Add("p", s, isTable, func(values []float32) { copy(values, Count(1, s.Size())) })
	Must(d.t, err)
	Must(d.t, p.Draw())
	return p
}

// Put returns the address of a copy of some floats.
func (d *Device) Put(floats ...float32) plan.Addr {
	p := d.Param(false, len(floats))
	Must(d.t, p.Set(floats))
	return p.Weight.Addr
}

// Run verifies a plan and runs it.
func (d *Device) Run(p *plan.Plan) {
	d.t.Helper()
	Must(d.t, p.Verify())
	_, err := d.store.Runtime.Run(p)
	Must(d.t, err)
	Must(d.t, d.store.Runtime.Wait())
}

// Result is Run, and returns the n floats that the plan leaves at an address.
func (d *Device) Result(p *plan.Plan, at plan.Addr, n int) []float32 {
	d.t.Helper()
	floats := make([]float32, n)
	p.Download(at, floats)
	d.Run(p)
	return floats
}

// Steps lists the kind and the rows of each step of a plan, as in "Product×3 Map×1".
func Steps(p *plan.Plan) string {
	var words []string
	for _, s := range p.Steps {
		words = append(words, fmt.Sprintf("%v×%d", s.Kind, s.Rows))
	}
	return strings.Join(words, " ")
}
