package lines

import (
	"slices"
	"strings"
	"testing"
)

var plain = Format{MaxBytes: 1 << 30}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), words) {
		t.Errorf("got the error %v, want %q", err, words)
	}
}

func TestLimits(t *testing.T) {
	long := New("f", strings.NewReader(strings.Repeat("x", MaxLine+1)), plain)
	long.Next()
	wantError(t, long.Err, "f:1: the line is longer than 64 MiB")

	large := New("f", strings.NewReader("a\nb\n"), plain)
	large.size = plain.MaxBytes - 2
	large.Next()
	large.Next()
	wantError(t, large.Err, "f:2: the file holds more than 1 GiB")
}

func TestUnlimitedLinesTakeLittleMemory(t *testing.T) {
	s := New("f", strings.NewReader(strings.Repeat("één ", 100_000)), Format{MaxBytes: 1 << 30, Unlimited: true})
	s.Next()
	if fields := slices.Collect(s.Fields()); len(fields) != 100_000 || cap(s.buf) > 2*pieceBytes {
		t.Errorf("%d fields have grown the buffer to %d bytes", len(fields), cap(s.buf))
	}
}
