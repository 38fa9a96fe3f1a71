package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"
)

var errCorrupt = errors.New("the download is corrupt, and has been dropped")

// isDigest reports whether an ETag is a checksum. The Hub's are; a mirror may make up its own.
var isDigest = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`).MatchString

// verify checks a whole file against what the Hub said of it.
func verify(file io.ReaderAt, size int64, m metadata) error {
	if m.size >= 0 && size != m.size {
		return fmt.Errorf("%w: it has %d bytes, not %d", errCorrupt, size, m.size)
	}
	if !isDigest(m.etag) {
		return nil
	}
	for _, h := range hashesFor(m.etag, size) {
		if _, err := io.Copy(h, io.NewSectionReader(file, 0, size)); err != nil {
			return err
		}
		if hex.EncodeToString(h.Sum(nil)) == m.etag {
			return nil
		}
	}
	return fmt.Errorf("%w: its checksum is not %s", errCorrupt, m.etag)
}

// hashesFor returns what may have made a digest: SHA-256 for a large file, and for a small
// one its name in Git or, on some mirrors, its plain SHA-1.
func hashesFor(digest string, size int64) []hash.Hash {
	if len(digest) == hex.EncodedLen(sha256.Size) {
		return []hash.Hash{sha256.New()}
	}
	git := sha1.New()
	fmt.Fprintf(git, "blob %d\x00", size)
	return []hash.Hash{git, sha1.New()}
}
