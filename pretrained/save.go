package pretrained

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shoal-ml/shoal/internal/args"
)

// Save writes the model as a folder that [Load], transformers and sentence-transformers take, with
// the weights in float32. A crash leaves no half of a file, and no half of a new folder.
//
// The folder must be new or empty, or else an earlier save with the same settings, labels and tokenizer,
// whose weights are then replaced. Any other is an fs.ErrExist.
func (m *Model) Save(dir string) error {
	if m.encoder == nil {
		return errUnmade
	}
	if dir == "" {
		return args.Errorf("the path is empty")
	}
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = m.saveNew(dir)
	case err != nil:
	case len(entries) == 0:
		err = m.saveInEmpty(dir)
	case m.isSavedIn(dir):
		err = m.saveWeights(dir)
	default:
		err = fmt.Errorf("%w: the folder is not empty, and is no earlier save of this model", fs.ErrExist)
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", dir, err)
	}
	return nil
}

// saveNew fills a folder beside dir, and renames it.
func (m *Model) saveNew(dir string) error {
	dir = filepath.Clean(dir)
	draft := filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".draft-"+rand.Text()[:8])
	defer os.RemoveAll(draft)
	if err := m.saveAll(draft); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

// saveInEmpty fills a folder inside dir, and moves its files up. Dir itself stays, as it may be
// private, a mount point or the working directory.
func (m *Model) saveInEmpty(dir string) error {
	draft := filepath.Join(dir, ".draft-"+rand.Text()[:8])
	defer os.RemoveAll(draft)
	if err := m.saveAll(draft); err != nil {
		return err
	}
	entries, err := os.ReadDir(draft)
	// A folder with no weights does not load, whereas one with no modules.json would, and wrongly.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == weightsFile }); i >= 0 {
		entries[i], entries[len(entries)-1] = entries[len(entries)-1], entries[i]
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = os.Rename(filepath.Join(draft, entries[i].Name()), filepath.Join(dir, entries[i].Name()))
	}
	return err
}

func (m *Model) saveAll(dir string) error {
	for name, data := range m.texts {
		if err := writeFile(filepath.Join(dir, name), data); err != nil {
			return err
		}
	}
	return m.saveWeights(dir)
}

func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

func (m *Model) saveWeights(dir string) error {
	for sub, w := range m.weights {
		if err := w.Save(filepath.Join(dir, sub, weightsFile), m.head.task != noTask); err != nil {
			return err
		}
	}
	return nil
}

// isSavedIn reports whether a folder has all the model's files but the weights, byte for byte.
func (m *Model) isSavedIn(dir string) bool {
	for name, want := range m.texts {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, want) {
			return false
		}
	}
	return true
}

// savedSettings returns the changes that make the encoder's config true of what Save writes.
func (l *loader) savedSettings() map[string]any {
	h := l.model.head
	changes := map[string]any{"architectures": []string{l.family.Class + string(h.task)}, "dtype": "float32", "torch_dtype": nil}
	if l.isDecoder {
		delete(changes, "architectures")
	}
	if !l.newHead {
		return changes
	}
	names, ids := map[string]string{}, map[string]int{}
	for i, label := range h.labels {
		names[strconv.Itoa(i)], ids[label] = label, i
	}
	changes["id2label"], changes["label2id"] = names, ids
	for _, key := range []string{"num_labels", "_num_labels", "problem_type", "sbert_ce_default_activation_function", "sentence_transformers"} {
		changes[key] = nil
	}
	return changes
}
