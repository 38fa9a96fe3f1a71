package lines

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMark = "\x1f\x8b"

// decode returns the text of a file, in UTF-8.
func decode(r io.Reader) (*bufio.Reader, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(len(gzipMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if r = in; string(head) == gzipMark {
		if r, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("bad gzip header: %w", err)
		}
	}
	return bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), nil
}
