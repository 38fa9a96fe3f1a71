package exec

import (
	"testing"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/hostmem"
)

// A page that has gone back to the system reads as zeros.
func TestPagesGoBackFromAroundALiveBlock(t *testing.T) {
	onWatched(t, func(t *testing.T, dev *Device, _ *watchedCPU) {
		const floats = 3 * device.PageBytes / 4
		useScratch(t, dev, 7*device.PageBytes)
		var blocks [3]device.Block
		for i, n := range []int{floats, 64, floats} {
			blocks[i] = mustAlloc(t, dev.rt.heap, aligned(n))
			*hostmem.At(blocks[i].Addr.Plus(n / 2)) = 1
		}
		dev.rt.Free(blocks[0])
		dev.rt.Free(blocks[2])
		sleepTicks(wakefulTicks)
		for i, want := range []float32{0, 1, 0} {
			if got := *hostmem.At(blocks[i].Addr.Plus(int(blocks[i].Bytes / 8))); got != want {
				t.Errorf("block %d holds %v, want %v", i, got, want)
			}
		}
	})
}
