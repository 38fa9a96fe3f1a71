// Package reference gives tests the results that DyNet computed for its
// operations, trainers, builders and model files. README.md describes them.
package reference

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Variable is the environment variable that names a folder to read in place of
// the embedded set.
const Variable = "SHOAL_REFERENCE"

// The set is embedded because test binaries are also run away from the source.
//
//go:embed data
var embedded embed.FS

// Read returns a file of the set, such as "ops.jsonl" or "models/flat.model".
func Read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := read(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Cases decodes every line of a .jsonl file. A file with no case fails the test.
func Cases[T any](t testing.TB, name string) []T {
	t.Helper()
	cases, err := decode[T](Read(t, name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return cases
}

func read(name string) ([]byte, error) {
	folder, files := os.Getenv(Variable), fs.FS(embedded)
	if folder == "" {
		name = "data/" + name
	} else {
		files = os.DirFS(fromModule(folder))
	}
	data, err := fs.ReadFile(files, name)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = fs.ReadFile(files, name+".gz")
	}
	if err == nil {
		data, err = unzip(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s with %s=%q: %w", name, Variable, folder, err)
	}
	return data, nil
}

// fromModule takes a relative path from the root of the module, if the working directory
// is in one: go test runs each package in a folder of its own.
func fromModule(path string) string {
	dir, err := os.Getwd()
	for ; err == nil && !filepath.IsAbs(path) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, path)
		}
	}
	return path
}

// unzip returns data as it is, unless it begins as gzip does.
func unzip(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func decode[T any](data []byte) (cases []T, err error) {
	for lines := json.NewDecoder(bytes.NewReader(data)); ; {
		var c T
		switch err := lines.Decode(&c); {
		case errors.Is(err, io.EOF) && len(cases) > 0:
			return cases, nil
		case err != nil:
			return nil, fmt.Errorf("case %d: %w", len(cases)+1, err)
		}
		cases = append(cases, c)
	}
}
