package plan

import "fmt"

// Addr is the byte address of a float32 in a device's memory. It is aligned to
// 4 bytes and no further.
//
// While a plan is being built, an address may instead be local: an offset into
// one of the plan's own buffers, which have no memory yet. Bind replaces those,
// so a backend sees only real addresses.
type Addr uint64

// A local address is the top bit, a buffer's index, and a byte offset.
const (
	localBit   = 1 << 63
	offsetBits = 36

	// MaxBuffer is the largest number of floats in one buffer.
	MaxBuffer = 1 << offsetBits / 4
)

func localAddr(buffer int) Addr { return localBit | Addr(buffer)<<offsetBits }

// Plus returns the address n floats further on.
func (a Addr) Plus(n int) Addr { return a + Addr(n)*4 }

// IsLocal reports whether a points into one of a plan's buffers.
func (a Addr) IsLocal() bool { return int64(a) < 0 }

// Buffer returns the index of the buffer that a local address points into. It is negative for a real one.
func (a Addr) Buffer() int { return int(a>>offsetBits) - localBit>>offsetBits }

func (a Addr) offset() Addr { return a & (1<<offsetBits - 1) }

func (a Addr) String() string {
	if a.IsLocal() {
		return fmt.Sprintf("b%d+%d", a.Buffer(), a.offset()/4)
	}
	return fmt.Sprintf("%#x", uint64(a))
}
