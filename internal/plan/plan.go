// Package plan is the format in which work reaches a device: uploads, then
// steps of a few primitives, then downloads. A plan is plain data that can be
// printed and verified.
package plan

import "sync"

// Plan is a whole piece of work for a device. Its slices are reused, so a
// backend keeps nothing of it once Run returns, except the downloads' Host.
type Plan struct {
	Uploads   []Transfer
	Steps     []Step
	Downloads []Transfer

	Seqs    []Seq    // the inputs, outputs and extents of all steps
	Words   []uint64 // the tables of all listed sequences
	Buffers []Buffer

	// Serial forbids running steps together: each gets its own phase and launch.
	Serial bool
	// TooManyRows says that a step lacks those past MaxRows, so that the plan must not run.
	TooManyRows bool

	moves []uint64 // by buffer: what Bind has added to its addresses
}

// Transfer is a copy of len(Host) floats, at least one, between host and device.
type Transfer struct {
	Addr Addr
	Host []float32
}

// Buffer is memory that a plan asks for. One upload or step writes all of it
// before anything reads it.
type Buffer struct {
	Floats int
	Kept   bool // it outlives the plan; otherwise it is reused after its last reader
	Base   Addr // where it lies, set before Bind
}

// Weight is a matrix that many products share.
type Weight struct {
	Addr       Addr
	Rows, Cols int
	// Version changes when the matrix does, which is never during a Run of a plan
	// that multiplies by it. Backends read the copy in the Step.
	Version uint64

	// Cache belongs to the backend, for copies of the matrix in another layout.
	// Plans may run concurrently, so the backend locks it.
	Cache struct {
		sync.Mutex
		Value any
	}
}

// Reset empties the plan and keeps its memory.
func (p *Plan) Reset() {
	clear(p.Uploads)
	clear(p.Downloads)
	*p = Plan{
		Uploads: p.Uploads[:0], Steps: p.Steps[:0], Downloads: p.Downloads[:0],
		Seqs: p.Seqs[:0], Words: p.Words[:0], Buffers: p.Buffers[:0], moves: p.moves[:0],
	}
}

// Size is in proportion to the time that it takes to read the plan, in steps.
func (p *Plan) Size() int {
	const wordsPerStep = 64
	return len(p.Steps) + len(p.Words)/wordsPerStep
}

// NewBuffer adds a buffer and returns its local address.
func (p *Plan) NewBuffer(floats int, kept bool) Addr {
	p.Buffers = append(p.Buffers, Buffer{Floats: floats, Kept: kept})
	return localAddr(len(p.Buffers) - 1)
}

// EndBuffer sets the size of the latest buffer, given the address of its end.
func (p *Plan) EndBuffer(end Addr) {
	last := len(p.Buffers) - 1
	p.Buffers[last].Floats = int((end - localAddr(last)) / 4)
}

// Upload adds a copy of data to an address.
func (p *Plan) Upload(to Addr, data []float32) { p.Uploads = append(p.Uploads, Transfer{to, data}) }

// Download adds a copy from an address into data.
func (p *Plan) Download(from Addr, data []float32) {
	p.Downloads = append(p.Downloads, Transfer{from, data})
}

// Resolve returns the real address of a, once the buffers have their bases.
func (p *Plan) Resolve(a Addr) Addr {
	if !a.IsLocal() {
		return a
	}
	return p.Buffers[a.Buffer()].Base + a.offset()
}

// ResolveAll is Resolve for some words, in place, after Bind.
func (p *Plan) ResolveAll(words []uint64) {
	moves := p.moves
	for i, w := range words {
		if buffer := Addr(w).Buffer(); uint(buffer) < uint(len(moves)) {
			words[i] = w + moves[buffer]
		}
	}
}

// Bind replaces every local address by a real one.
func (p *Plan) Bind() {
	p.moves = p.moves[:0]
	for i := range p.Buffers {
		p.moves = append(p.moves, uint64(p.Buffers[i].Base-localAddr(i)))
	}
	p.ResolveAll(p.Words)
	for i := range p.Seqs {
		p.Seqs[i].Base = uint64(p.Resolve(Addr(p.Seqs[i].Base)))
	}
	for _, transfers := range [][]Transfer{p.Uploads, p.Downloads} {
		for i := range transfers {
			transfers[i].Addr = p.Resolve(transfers[i].Addr)
		}
	}
}
