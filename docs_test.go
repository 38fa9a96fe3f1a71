package shoal_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/conformance/reference"
)

func TestEveryNameOfDyNetIsMapped(t *testing.T) {
	page, err := os.ReadFile("docs/from-dynet.md")
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, file := range []string{"ops.jsonl", "trainers.jsonl", "builders.jsonl"} {
		for _, c := range reference.Cases[struct{ Op, Trainer, Builder string }](t, file) {
			names[c.Op+c.Trainer+c.Builder] = true
		}
	}
	for name := range names {
		if !strings.HasPrefix(name, "operator") && !regexp.MustCompile("`"+name+"[`(]").Match(page) {
			t.Errorf("the page lacks %s", name)
		}
	}
}
