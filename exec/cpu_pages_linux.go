package exec

import (
	"golang.org/x/sys/unix"

	"github.com/shoal-ml/shoal/internal/plan"
)

// preferHugePages asks for pages of 2 MB. A step walks through more small pages
// than the processor can remember. A refusal only costs speed.
func preferHugePages(region []byte) { _ = unix.Madvise(region, unix.MADV_HUGEPAGE) }

// Discard implements device.Discarder. A refusal, as of locked memory, leaves the pages as they are.
func (m *cpuMemory) Discard(allocation, from plan.Addr, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	_ = unix.Madvise(m.regions[allocation][from-allocation:][:bytes], unix.MADV_DONTNEED)
}
