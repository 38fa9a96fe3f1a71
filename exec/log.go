package exec

import (
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// heldLog keeps a device's entries until its locks are released. The logger is the
// user's code, which may block or use the device.
type heldLog struct {
	zapcore.Core
	waiting atomic.Bool
	mu      sync.Mutex
	entries []heldEntry
}

type heldEntry struct {
	zapcore.Entry
	fields []zap.Field
}

// hold returns a logger that writes to l, which in turn writes to log.
func (l *heldLog) hold(log *zap.Logger) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		l.Core = core
		return l
	}))
}

func (l *heldLog) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	return checked.AddCore(e, l)
}

func (l *heldLog) Write(e zapcore.Entry, fields []zap.Field) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, heldEntry{e, slices.Clone(fields)})
	l.waiting.Store(true)
	return nil
}

// release writes the entries. The caller holds no lock of the device.
func (l *heldLog) release() {
	if !l.waiting.Load() {
		return
	}
	l.mu.Lock()
	entries := l.entries
	l.entries = nil
	l.waiting.Store(false)
	l.mu.Unlock()
	for _, e := range entries {
		l.Core.Check(e.Entry, nil).Write(e.fields...)
	}
}
