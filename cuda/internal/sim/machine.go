// Package sim is a driver for tests on a machine with no GPU. It runs queued work on
// the CPU as late as CUDA allows, which is when the host waits for it, so a missing
// wait gives a wrong result every time. It also keeps a list of the misuses that a
// real driver lets pass.
//
// It decodes the kernel's tables but does not run the kernel: that takes a GPU.
package sim

import (
	"errors"
	"fmt"
	"sync"

	"github.com/shoal-ml/shoal/cuda/internal/driver"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/internal/elem"
	"github.com/shoal-ml/shoal/internal/plan"
)

// Machine implements driver.Driver for some cards of one model.
type Machine struct {
	card  driver.Card
	cards int
	cpu   *exec.Device // holds the cards' memory, and does their arithmetic
	host  *exec.Device // holds pinned memory

	mu       sync.Mutex
	live     map[*handle]struct{}
	programs map[string]*elem.Program // by their encoding
	cliques  map[string]*clique       // by their id
	arrivals sync.Cond                // of ranks at a call to NCCL
	step     plan.Plan                // what the CPU runs for one step of a launch
	misuses  []error
	failIn   int // calls until one fails, or 0
	failure  *driver.Error
}

const (
	memoryBytes = 4 << 30
	occupancy   = 2
)

// New returns a machine with a recent card that has few processors.
func New() *Machine {
	m := &Machine{
		card: driver.Card{Name: "Simulated GPU", Capability: 90, Driver: 13000, Processors: 32, Cooperative: true},
		cpu:  exec.NewCPU(exec.Threads(1), exec.MemoryLimit(memoryBytes)),
		host: exec.NewCPU(exec.Threads(1)),
		live: map[*handle]struct{}{}, programs: map[string]*elem.Program{}, cliques: map[string]*clique{}, cards: 1,
	}
	m.arrivals.L = &m.mu
	return m
}

// SetCapability makes the card one of another generation.
func (m *Machine) SetCapability(capability int) { m.card.Capability = capability }

// SetCount gives the machine a number of cards.
func (m *Machine) SetCount(cards int) { m.cards = cards }

// Count implements driver.Driver.
func (m *Machine) Count() (int, error) { return m.cards, nil }

// Card implements driver.Driver.
func (m *Machine) Card(ordinal int) (driver.Card, error) {
	if ordinal < 0 || ordinal >= m.cards {
		return driver.Card{}, fmt.Errorf("no GPU number %d: the machine has %d", ordinal, m.cards)
	}
	card := m.card
	card.Address = fmt.Sprint("slot ", ordinal)
	return card, nil
}

// Retain implements driver.Driver.
func (m *Machine) Retain(ordinal int) (driver.Context, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &context{Machine: m, ordinal: ordinal}
	c.reference = c.newHandle("context")
	return c, nil
}

// FailCall makes the nth call from now fail, and no other.
func (m *Machine) FailCall(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failIn, m.failure = n, nil
}

// Failure returns the error of that call, or nil if it has not been made.
func (m *Machine) Failure() *driver.Error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure
}

// Close returns all misuses so far, among them each handle that is still alive.
func (m *Machine) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for h := range m.live {
		_ = m.misuse("a leaked %s", h.kind)
	}
	clear(m.live) // a leaked device that the garbage collector closes must not reach the memory
	return errors.Join(append(m.misuses, m.cpu.Close(), m.host.Close())...)
}

// misuse notes an error, and returns it for a call that cannot go on.
func (m *Machine) misuse(format string, args ...any) error {
	const kept = 10
	err := fmt.Errorf(format, args...)
	if len(m.misuses) < kept {
		m.misuses = append(m.misuses, err)
	}
	return err
}
