// Package clitest runs the example programs in their tests.
package clitest

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
)

// Program is the body of a main function.
type Program func(args []string, stdout, stderr io.Writer) error

// LastLine runs a program and returns the key=value pairs that it printed last.
func LastLine(t *testing.T, run Program, args ...string) map[string]float64 {
	t.Helper()
	var out strings.Builder
	if err := run(args, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	pairs := map[string]float64{}
	for pair := range strings.FieldsSeq(lines[len(lines)-1]) {
		key, text, _ := strings.Cut(pair, "=")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatalf("%q in the last line is not key=number", pair)
		}
		pairs[key] = value
	}
	return pairs
}

// Learns checks that a program ends with over 90% under each of some keys.
func Learns(t *testing.T, run Program, commandLine string, keys ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it trains a model to the end")
	}
	last := LastLine(t, run, strings.Fields(commandLine)...)
	for _, key := range keys {
		if last[key] <= 0.9 {
			t.Errorf("%q: %s is %g, and not above 0.9", commandLine, key, last[key])
		}
	}
}

// Refuses checks that each command line gives an error of one line with some words.
func Refuses(t *testing.T, run Program, words map[string]string) {
	t.Helper()
	for commandLine, want := range words {
		err := run(strings.Fields(commandLine), io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %q", commandLine, err, want)
		}
	}
}

// Keeps checks that each command line is refused, and leaves a file as it was.
func Keeps(t *testing.T, path string, run Program, words map[string]string) {
	t.Helper()
	before, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for commandLine, want := range words {
		Refuses(t, run, map[string]string{commandLine: want})
		if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, before) {
			t.Errorf("%q has changed %s (%v)", commandLine, path, err)
		}
	}
}
