package reference

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAFolderReplacesTheEmbeddedSet(t *testing.T) {
	t.Setenv(Variable, "")
	model := Read(t, "models/flat.model")
	if !bytes.HasPrefix(model, []byte("#Parameter#")) {
		t.Fatalf("the embedded model begins %.20q", model)
	}
	zipped, err := embedded.ReadFile("data/models/flat.model.gz")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	t.Setenv(Variable, folder)
	for name, data := range map[string][]byte{"plain": model, "suffixed.gz": zipped, "disguised": zipped} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"plain", "suffixed", "disguised"} {
		if got := Read(t, name); !bytes.Equal(got, model) {
			t.Errorf("%s begins %.20q", name, got)
		}
	}
	if _, err := read("ops.jsonl"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a file that the folder lacks gave %v", err)
	}
}

func TestARelativeFolderStartsAtTheModule(t *testing.T) {
	t.Setenv(Variable, "conformance/reference/data")
	Read(t, "ops.jsonl")
}

func TestDecode(t *testing.T) {
	got, err := decode[Tensor]([]byte(`{"dims":[3],"batch":1,"values":[1, "-inf",0.1]}` + "\r\n\n" + `{"dims":[1,2],"values":null}`))
	if err != nil || len(got) != 2 {
		t.Fatalf("got %v and %v", got, err)
	}
	if want := (Floats{1, float32(math.Inf(-1)), 0.1}); !slices.Equal(got[0].Values, want) {
		t.Errorf("got %v, want %v", got[0].Values, want)
	}
	if got[1].Values != nil || got[1].Shape().String() != "[1 2]" {
		t.Errorf("got %v of shape %v", got[1].Values, got[1].Shape())
	}
	for _, bad := range []string{"", "\n", `{"values":["one"]}`, `{}` + "\n" + `{"dims":[`} {
		if _, err := decode[Tensor]([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
