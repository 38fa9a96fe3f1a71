package exec

import (
	"math"
	"slices"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/plan"
)

// chunk is an allocation of the backend's, with the age of its pages. Pages lie at multiples
// of device.PageBytes, so the first and the last may be cut short.
type chunk struct {
	device.Block
	// lastUsed has for each page the tick at which a block on it was last taken or freed.
	lastUsed  []int64
	discarded int64 // the bytes of the pages whose lastUsed is gone
	// vacateUpTo keeps new blocks out, for as long as the heap has no more bytes in use.
	vacateUpTo int64
}

// gone marks a discarded page.
const gone = math.MinInt64

func newChunk(addr plan.Addr, bytes, now int64) *chunk {
	c := &chunk{Block: device.Block{Addr: addr, Bytes: bytes, Chunk: addr}}
	c.lastUsed = slices.Repeat([]int64{now}, c.pageOf(end(c.Block)-1)+1)
	return c
}

func (c *chunk) pageOf(addr plan.Addr) int {
	return int(addr/device.PageBytes - c.Addr/device.PageBytes)
}

func (c *chunk) page(i int) device.Block {
	start := (c.Addr/device.PageBytes + plan.Addr(i)) * device.PageBytes
	from, to := max(start, c.Addr), min(start+device.PageBytes, end(c.Block))
	return device.Block{Addr: from, Bytes: int64(to - from), Chunk: c.Addr}
}

// touch notes that a block's pages are used now.
func (c *chunk) touch(b device.Block, now int64) {
	for i, last := c.pageOf(b.Addr), c.pageOf(end(b)-1); i <= last; i++ {
		if c.lastUsed[i] == gone {
			c.discarded -= c.page(i).Bytes
		}
		c.lastUsed[i] = now
	}
}

// eachUnused calls do for the pages that lie wholly in a free block, were last used at
// or before a tick, and have not been discarded.
func (c *chunk) eachUnused(free device.Block, tick int64, do func(page device.Block)) {
	for i, last := c.pageOf(free.Addr), c.pageOf(end(free)-1); i <= last; i++ {
		if used := c.lastUsed[i]; used != gone && used <= tick {
			if p := c.page(i); p.Addr >= free.Addr && end(p) <= end(free) {
				do(p)
			}
		}
	}
}

func (c *chunk) noteDiscarded(page device.Block) {
	c.lastUsed[c.pageOf(page.Addr)] = gone
	c.discarded += page.Bytes
}
