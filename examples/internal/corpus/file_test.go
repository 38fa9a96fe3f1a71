package corpus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/shoal-ml/shoal/conformance/linestest"
)

func TestFiles(t *testing.T) {
	var l Lexicon
	path := filepath.Join(t.TempDir(), "trees.txt")
	if _, err := l.ReadSentences(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	_, err := l.ReadTrees(filepath.Dir(path))
	linestest.WantError(t, err, filepath.Dir(path)+":1: ")

	if err := os.WriteFile(path, []byte(linestest.Zipped("(1 a)")), 0o600); err != nil {
		t.Fatal(err)
	}
	if trees, err := l.ReadTrees(path); err != nil || len(trees) != 1 {
		t.Errorf("got %v, %v", trees, err)
	}
	_, err = l.ReadSentences(path)
	linestest.WantError(t, err, path+":1: want 10 columns")
}
