package shoal_test

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shoal-ml/shoal/internal/api"
)

var update = flag.Bool("update", false, "rewrite api.txt")

func TestAPI(t *testing.T) {
	packages, err := api.Load()
	if err != nil {
		t.Fatal(err)
	}
	var exported []string
	for _, p := range packages {
		exported = append(exported, promisesOf(t, p)...)
	}
	slices.Sort(exported)

	text, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	header, body, _ := strings.Cut(string(text), "\n\n")
	if *update && !t.Failed() {
		if err := os.WriteFile("api.txt", []byte(header+"\n\n"+strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	promised := strings.FieldsFunc(body, func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which api.txt says when to allow: %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) {
			t.Errorf("exported, but not in api.txt, which says how to add it: %s", line)
		}
	}
}

// promisesOf returns a package's lines of api.txt, and checks its documentation.
func promisesOf(t *testing.T, p api.Package) (lines []string) {
	features, comments := p.Features(), p.Comments()
	if p.Doc.Doc == "" || len(features) > 0 && !p.HasExample() {
		t.Errorf("%s needs a doc comment and an example with output", p.Path)
	}
	for _, f := range features {
		comment, declared := comments[f.Name] // a promoted method is declared elsewhere
		switch door := strings.Contains(comment, "It is a door"); {
		case declared && comment == "":
			t.Errorf("%s: %s has no doc comment", p.Path, f.Name)
		case door && !f.Hidden:
			t.Errorf("%s: %s is called a door, but names no internal type", p.Path, f.Name)
		case f.Hidden && !door:
			t.Errorf("%s: %s names a type that users cannot, but is not called a door", p.Path, f.Text)
		case !door:
			lines = append(lines, p.Path+": "+f.Text)
		}
	}
	return lines
}
