package corpus

import (
	"io"
	"os"

	"github.com/shoal-ml/shoal/internal/lines"
)

var format = lines.Format{MaxBytes: 1 << 30}

// readFile opens a file for a parser.
func readFile[T any](path string, parse func(name string, r io.Reader) ([]T, error)) ([]T, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return parse(path, f)
}
