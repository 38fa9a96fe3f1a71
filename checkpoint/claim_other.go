//go:build !unix

package checkpoint

import "os"

// Windows neither removes nor renames a file that is open, so to be open is to be claimed.

func claim(*os.File)               {}
func allowRename(f *os.File) error { return f.Close() }
func removeUnclaimed(name string)  { _ = os.Remove(name) }
