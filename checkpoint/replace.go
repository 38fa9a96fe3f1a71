package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/shoal-ml/shoal/internal/args"
)

// replaceFile has fill write a draft beside a file, and renames it over the file once
// it is on the disk. A link stays a link, and the file keeps its permissions.
//
// The libraries for this either leave out Windows or replace a link, and none of them
// syncs the folder or removes the drafts of killed writers.
func replaceFile(path string, fill func(*draft) error) error {
	path, old, err := resolve(path)
	if err != nil {
		return err
	}
	dir, base := filepath.Split(path)
	removeAbandonedDrafts(dir)
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	f, err := newDraft(dir, base, mode)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if old != nil {
		_ = f.Chmod(mode) // past the umask, where the file system has permissions
	}
	if err := fill(f); err != nil {
		return err
	}
	if err := f.finish(); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncDir(dir)
}

const maxLinks = 40

// resolve follows links to a regular file, or to where there is none yet. It never
// cleans a path, as ".." after a link is not what it seems.
func resolve(path string) (string, fs.FileInfo, error) {
	if path == "" {
		return "", nil, args.Errorf("the path is empty")
	}
	for range maxLinks {
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return path, nil, nil
		case err != nil || info.Mode().IsRegular():
			return path, info, err
		case info.Mode()&fs.ModeSymlink == 0:
			return "", nil, args.Errorf("it is not a regular file")
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", nil, err
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return "", nil, args.Errorf("it leads through more than %d links", maxLinks)
}

// syncDir makes a renaming durable, where the system has a way to.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	d, err := os.Open(dir + ".")
	if err != nil {
		return err
	}
	defer d.Close()
	if err := d.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
