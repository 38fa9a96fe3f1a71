package hub

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/shoal-ml/shoal/internal/args"
)

// Every name that becomes part of a path in the cache is checked here, be it the user's or the server's.

var (
	isModel  = regexp.MustCompile(`^(\w([\w.-]{0,94}\w)?/)?\w([\w.-]{0,94}\w)?$`).MatchString
	isCommit = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString
	isWord   = regexp.MustCompile(`^\w[\w.+=-]{0,199}$`).MatchString
)

func checkModel(name string) error {
	if !isModel(name) || strings.Contains(name, "--") || strings.Contains(name, "..") || strings.HasSuffix(name, ".git") {
		return args.Errorf(`%.200q is not the name of a model, which is "owner/name" in letters, digits, underscores, and single dots or hyphens`, name)
	}
	return nil
}

func checkRevision(revision string) error {
	if revision == "." || !isLocal(revision) {
		return args.Errorf("%.200q is not the name of a branch, a tag or a commit", revision)
	}
	return nil
}

// isLocal reports whether a name with slashes stays within a folder, on any system.
func isLocal(name string) bool {
	return fs.ValidPath(name) && filepath.IsLocal(name) && !strings.ContainsAny(name, `\:`) && !strings.ContainsFunc(name, unicode.IsControl)
}

func isEtag(etag string) bool {
	return isWord(etag) && isLocal(etag) && !strings.HasSuffix(etag, incomplete)
}
