package exec

import (
	"go.uber.org/zap"

	"github.com/shoal-ml/shoal/internal/device"
)

// Option configures a device. A device ignores those meant for another kind, so that
// one list serves whichever a program opens.
type Option func(*config)

type config = device.Config

// MemoryLimit caps the memory that a device holds for values, gradients,
// parameters and optimizer state. Work that needs more fails with
// ErrOutOfMemory. The records and plans of its graphs may take as much again on
// the host, and a call that would pass that fails likewise. The default, 0, is no cap.
func MemoryLimit(bytes int64) Option { return func(c *config) { c.MemoryLimit = bytes } }

// Logger makes a device log each plan at debug level, memory growth at info
// level and fallbacks at warning level. By default it logs nothing.
func Logger(log *zap.Logger) Option { return func(c *config) { c.Logger = log } }

// Threads sets the number of threads of a CPU device. The default, 0, is
// GOMAXPROCS. Results do not depend on it.
func Threads(n int) Option { return func(c *config) { c.Threads = n } }

// Instructions holds a CPU device to one instruction set, such as "avx2" or
// "generic" (plain Go); kernels.Available lists them. The default is the best that the
// processor has. Sets round differently, so this is how different machines get
// identical results.
func Instructions(set string) Option { return func(c *config) { c.Instructions = set } }
