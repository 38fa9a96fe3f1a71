// Package published opens the pretrained model that a command line names.
package published

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/pretrained"
)

// Name is a flag's value: the absolute path of a folder, or a model on the Hub as NAME or NAME@REVISION.
type Name string

// Usage ends the description of a flag.
const Usage = "a folder, or a `name` on the Hugging Face Hub, with @REVISION if need be"

// Set takes for a folder whatever exists, or begins as a path does.
func (n *Name) Set(text string) (err error) {
	if _, missing := os.Stat(text); missing == nil || strings.HasPrefix(text, ".") {
		text, err = filepath.Abs(text)
	}
	*n = Name(text)
	return err
}

func (n *Name) String() string { return string(*n) }
func (n *Name) Get() any       { return string(*n) }

// Public returns the name without a folder's place on this machine.
func (n Name) Public() string {
	if filepath.IsAbs(string(n)) {
		return filepath.Base(string(n))
	}
	return string(n)
}

// Open loads the model. With no writer for the progress of downloads, it makes none.
func (n Name) Open(dev *exec.Device, downloads io.Writer, options ...pretrained.Option) (*pretrained.Model, error) {
	if filepath.IsAbs(string(n)) {
		return pretrained.Load(dev, string(n), options...)
	}
	name, revision, _ := strings.Cut(string(n), "@")
	source := pretrained.Progress(downloads)
	if downloads == nil {
		source = pretrained.Offline()
	}
	return pretrained.Fetch(context.Background(), dev, name, append(options, pretrained.Revision(revision), source)...)
}
