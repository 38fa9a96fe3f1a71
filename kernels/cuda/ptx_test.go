package cuda

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/internal/device"
	"github.com/shoal-ml/shoal/internal/door"
	"github.com/shoal-ml/shoal/internal/elem"
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPTXWasBuiltFromTheseSources(t *testing.T) {
	names, err := filepath.Glob("*.cu*")
	if err != nil {
		t.Fatal(err)
	}
	var sources []byte
	for _, name := range names {
		sources = append(sources, read(t, name)...)
	}
	for _, ptx := range []string{plainPTX, tensorPTX} {
		if !strings.Contains(ptx, fmt.Sprintf("// Sources: %x", sha256.Sum256(sources))) {
			t.Error(`the PTX is stale: run "make ptx"`)
		}
	}
}

func TestStepsDescribesThePTX(t *testing.T) {
	for _, k := range []device.Kernel{door.Kernel, door.TensorKernel} {
		for _, want := range []string{
			".entry " + k.Entry + "(",
			fmt.Sprintf(".target sm_%d", k.Capability),
			fmt.Sprintf("release %d.%d,", k.Driver/1000, k.Driver%1000/10),
		} {
			if !strings.Contains(k.PTX, want) {
				t.Errorf("the PTX lacks %q", want)
			}
		}
	}
}

func TestEveryOpHasACase(t *testing.T) {
	source := read(t, "elem.cuh") + read(t, "functions.cuh")
	for op := range elem.NumOps {
		if !strings.Contains(source, fmt.Sprintf("case Op::%v:", op)) {
			t.Errorf("neither elem.cuh nor functions.cuh has a case for %v", op)
		}
	}
}

func TestPTXHasNoFloatAtomics(t *testing.T) {
	if found := regexp.MustCompile(`\b(atom|red)\.\S*f(16|32|64)`).FindString(plainPTX + tensorPTX); found != "" {
		t.Errorf("the PTX has %s, whose order of additions depends on timing", found)
	}
}
