package lines

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/shoal-ml/shoal/conformance/linestest"
)

var plain = Format{MaxBytes: 1 << 30}

func readLines(r io.Reader) (lines []string, err error) {
	s := New("f", r, plain)
	for s.Next() {
		lines = append(lines, s.Line)
	}
	return lines, s.Err
}

func TestLines(t *testing.T) {
	long := strings.Repeat("é𝔸", 100_000)
	text := "a \r\n\r\n\ufeffb\rc\n\n" + long
	for _, saved := range []string{text, linestest.InUTF16(text, binary.BigEndian)} {
		got, err := readLines(strings.NewReader(saved))
		if want := []string{"a", "", "b", "c", "", long}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %.20q, %v", got, err)
		}
	}
}

func TestDamagedText(t *testing.T) {
	archive, wide := linestest.Zipped("one\ntwo\n"), linestest.InUTF16("one\ntwo", binary.LittleEndian)
	for _, c := range [][2]string{
		{"one\ncaf\xe9\n", "f:2: invalid UTF-8"},
		{wide[2:], "f:1: a NUL byte"},
		{wide[:len(wide)-1], "f:2: the file is cut short"},
		{wide + "\x00\xd8x\x00", "f:2: invalid UTF-16"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "f:1: the file is in UTF-32"},
		{archive[:5], "f:1: bad gzip header"},
		{archive[:len(archive)-3], "f:3: the file is cut short"},
		{archive[:len(archive)-1] + "\x01", "f:3: gzip: invalid checksum"},
	} {
		_, err := readLines(strings.NewReader(c[0]))
		linestest.WantError(t, err, c[1])
	}
}

func TestLimits(t *testing.T) {
	long := New("f", strings.NewReader(strings.Repeat("x", MaxLine+1)), plain)
	long.Next()
	linestest.WantError(t, long.Err, "f:1: the line is longer than 64 MiB")

	large := New("f", strings.NewReader("a\nb\n"), plain)
	large.size = plain.MaxBytes - 2
	large.Next()
	large.Next()
	linestest.WantError(t, large.Err, "f:2: the file holds more than 1 GiB")
}

func TestAFailedReadIsNotTheEnd(t *testing.T) {
	for _, text := range []string{"a", "a\nb\nc"} {
		_, err := readLines(iotest.TimeoutReader(strings.NewReader(text)))
		if err == nil || !strings.HasSuffix(err.Error(), "timeout") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestUnlimitedLinesTakeLittleMemory(t *testing.T) {
	const words = 100_000
	for name, text := range linestest.Savings(strings.Repeat("één ", words) + "\nlast\n") {
		s := New("f", strings.NewReader(text), Format{MaxBytes: 1 << 30, Unlimited: true})
		s.NextFilled()
		first := s.Number
		got := slices.Collect(s.Fields())
		if s.NextFilled(); len(got) != words || len(slices.Compact(got)) != 1 || s.Line != "last" || s.Number != first+1 {
			t.Errorf("%s: %d fields, then %.20q on line %d, %v", name, len(got), s.Line, s.Number, s.Err)
		}
		if cap(s.buf) > 2*pieceBytes {
			t.Errorf("%s: the buffer has grown to %d bytes", name, cap(s.buf))
		}
	}
}

// Lines do not depend on how the reads fall.
func FuzzLines(f *testing.F) {
	for _, text := range linestest.Savings("één \n\n魚🐟\tb\n") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := readLines(strings.NewReader(text))
		if err != nil {
			linestest.WantLocated(t, err)
		} else if slow, err := readLines(iotest.OneByteReader(strings.NewReader(text))); err != nil || !slices.Equal(slow, whole) {
			t.Errorf("got %q at once, but %q, %v by the byte", whole, slow, err)
		}
	})
}
