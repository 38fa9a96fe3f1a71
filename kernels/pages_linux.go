package kernels

import (
	"golang.org/x/sys/unix"

	"github.com/shoal-ml/shoal/internal/hostmem"
)

const (
	hugePageBytes = 2 << 20
	// minHugeFloats is the size from which a buffer spans more small pages than the
	// processor's nearest table holds.
	minHugeFloats = 1 << 16
)

// useHugePages moves a new buffer of the Go heap, with its neighbours, to pages of 2 MB. Small
// pages lie at random, so that they crowd into some sets of the L2 cache. Unlike a preference for
// huge pages, this leaves no mark on memory that Go will reuse. A refusal only costs speed.
func useHugePages(zeros []float32) {
	if len(zeros) < minHugeFloats {
		return
	}
	// The system passes over a page of which nothing has been touched.
	for i := 0; i < len(zeros); i += hugePageBytes / floatBytes {
		zeros[i] = 0
	}
	zeros[len(zeros)-1] = 0
	first, last := hostmem.Addr(zeros), hostmem.Addr(zeros[len(zeros)-1:])
	from, to := first&^(hugePageBytes-1), last&^(hugePageBytes-1)+hugePageBytes
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(from), uintptr(to-from), unix.MADV_COLLAPSE)
}
