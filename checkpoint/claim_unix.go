//go:build unix

package checkpoint

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// claim locks a draft. The system ends the lock when the file is closed or its writer dies.
func claim(f *os.File) {
	for errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX), unix.EINTR) { // a signal only interrupts the wait
	}
}

// allowRename leaves the file open, so that it stays claimed.
func allowRename(*os.File) error { return nil }

// staleAfter stands in for the lock on a file system that has none. It is far longer than a
// draft that is being written goes untouched.
const staleAfter = time.Hour

func removeUnclaimed(name string) {
	f, err := os.Open(name)
	if err != nil {
		return
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return
	}
	err = unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	if err == nil || !errors.Is(err, unix.EWOULDBLOCK) && time.Since(info.ModTime()) > staleAfter {
		_ = os.Remove(name)
	}
}
