package checkpoint

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"sync"
)

// syncBytes is how much is written between requests to put it on the disk.
const syncBytes = 32 << 20

// draft is a file that goes to the disk while it is still being written, so that
// little is left to wait for at the end.
type draft struct {
	*os.File
	unsynced int
	syncing  sync.Mutex // held by the Sync in the background, and guards failure
	failure  error      // a later Sync would not report it again
}

var draftName = regexp.MustCompile(`(?s)^\..+\.draft-[A-Z2-7]{26}$`)

// newDraft creates a draft for a file, and claims it until it is closed or the process ends.
func newDraft(dir, base string, mode fs.FileMode) (*draft, error) {
	for {
		name := fmt.Sprintf("%s.%.50s.draft-%.26s", dir, base, rand.Text()) // short enough for any name to fit
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		claim(f)
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return &draft{File: f}, nil
		}
		f.Close() // another save removed it before it was claimed
	}
}

// removeAbandonedDrafts clears up after processes that were killed while saving. A
// failure only costs disk space.
func removeAbandonedDrafts(dir string) {
	entries, _ := os.ReadDir(dir + ".")
	for _, e := range entries {
		if e.Type().IsRegular() && draftName.MatchString(e.Name()) {
			removeUnclaimed(dir + e.Name())
		}
	}
}

func (d *draft) Write(p []byte) (int, error) {
	if d.unsynced += len(p); d.unsynced >= syncBytes && d.syncing.TryLock() {
		d.unsynced = 0
		go func() {
			defer d.syncing.Unlock()
			d.failure = cmp.Or(d.failure, d.Sync())
		}()
	}
	return d.File.Write(p)
}

// finish puts the rest on the disk, and makes the file ready to be renamed.
func (d *draft) finish() error {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	return cmp.Or(d.failure, d.Sync(), allowRename(d.File))
}
