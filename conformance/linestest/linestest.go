// Package linestest helps to test the parsers of text files.
package linestest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

// Zipped returns a text gzipped.
func Zipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, s) // a Buffer does not fail
	w.Close()
	return b.String()
}

// InUTF16 returns a text in UTF-16, with its byte-order mark.
func InUTF16(s string, order binary.AppendByteOrder) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

// Savings returns a text in the ways that people save it.
func Savings(s string) map[string]string {
	crlf := strings.ReplaceAll(s, "\n", "\r\n")
	return map[string]string{
		"plain":           s,
		"mark":            "\ufeff" + s,
		"CRLF":            crlf,
		"CR":              strings.ReplaceAll(s, "\n", "\r"),
		"UTF-16LE":        InUTF16(crlf, binary.LittleEndian),
		"UTF-16BE":        InUTF16(s, binary.BigEndian),
		"gzip":            Zipped(s),
		"gzip in parts":   Zipped(s[:len(s)/2]) + Zipped(s[len(s)/2:]),
		"gzip of UTF-16":  Zipped(InUTF16(s, binary.LittleEndian)),
		"no last newline": strings.TrimRight(s, "\n"),
		"blank lines":     "\n \n" + strings.ReplaceAll(s, "\n\n", "\n\n\t\n\n") + "\n\n",
		"trailing blanks": strings.ReplaceAll(s, "\n", " \t \n"),
	}
}

// WantError checks the beginning of an error.
func WantError(t *testing.T, err error, prefix string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), prefix) {
		t.Errorf("got error %v, want %s…", err, prefix)
	}
}

var located = regexp.MustCompile(`^f:[1-9]\d*: .+$`)

// WantLocated checks that an error is one line that names a line of the file "f".
func WantLocated(t *testing.T, err error) {
	t.Helper()
	if !located.MatchString(err.Error()) {
		t.Errorf("%q is not one line of the form file:line: cause", err)
	}
}
