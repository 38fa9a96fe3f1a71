package hub

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	model   = "owner/name"
	commit  = "0123456789abcdef0123456789abcdef01234567"
	weights = "model.safetensors"
)

var contents = map[string]string{
	"config.json":           `{"model_type": "bert"}`,
	"1_Pooling/config.json": `{}`,
	"empty #1.txt":          "",
	weights:                 strings.Repeat("0123456789", 1000),
}

func etagOf(name string) string {
	if name == weights {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(contents[name])))
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(contents[name]), contents[name])))
}

// mock is a Hub, with a second server for large files. The environment points at it, and at an empty cache.
type mock struct {
	hub, storage *httptest.Server
	home         string

	mu        sync.Mutex
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) (isAnswered bool)
}

func newMock(t *testing.T) *mock {
	m := &mock{home: t.TempDir()}
	m.hub, m.storage = m.start(t, "hub", m.resolve), m.start(t, "storage", func(w http.ResponseWriter, r *http.Request) { serve(w, r, weights) })
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HF_HOME", m.home)
	t.Setenv("HF_ENDPOINT", m.hub.URL)
	return m
}

func (m *mock) start(t *testing.T, name string, handle http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		m.requests = append(m.requests, fmt.Sprint(name, " ", r.Method, " ", r.URL.EscapedPath(), " ", r.Header.Get("Range"), r.Header.Get("Authorization")))
		intercept := m.intercept
		m.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			handle(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (m *mock) resolve(w http.ResponseWriter, r *http.Request) {
	rest, isModel := strings.CutPrefix(r.URL.Path, "/"+model+"/resolve/")
	revision, name, _ := strings.Cut(strings.Replace(rest, "refs/pr/1", "main", 1), "/")
	refuse := func(code string, status int) {
		w.Header().Set("X-Error-Code", code)
		w.WriteHeader(status)
	}
	if !isModel {
		refuse("RepoNotFound", http.StatusUnauthorized)
		return
	}
	if revision != "main" && revision != commit {
		refuse("RevisionNotFound", http.StatusNotFound)
		return
	}
	w.Header().Set("X-Repo-Commit", commit)
	switch _, ok := contents[name]; {
	case !ok:
		refuse("EntryNotFound", http.StatusNotFound)
	case name == weights:
		w.Header().Set("X-Linked-Etag", `"`+etagOf(name)+`"`)
		w.Header().Set("X-Linked-Size", fmt.Sprint(len(contents[name])))
		http.Redirect(w, r, m.storage.URL+"/large?signature=secret", http.StatusFound)
	default:
		w.Header().Set("ETag", `W/"`+etagOf(name)+`"`)
		serve(w, r, name)
	}
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader([]byte(contents[name])))
}

func (m *mock) setIntercept(f func(http.ResponseWriter, *http.Request) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept = f
}

// replaceStorage answers for the large file; nil brings the right answer back.
func (m *mock) replaceStorage(handle http.HandlerFunc) {
	m.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/large" || handle == nil {
			return false
		}
		handle(w, r)
		return true
	})
}

// take returns the requests since its last call that contain a text.
func (m *mock) take(text string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	requests := m.requests
	m.requests = nil
	return slices.DeleteFunc(requests, func(r string) bool { return !strings.Contains(r, text) })
}

func (m *mock) path(parts ...string) string {
	return filepath.Join(m.home, "hub", "models--owner--name", filepath.Join(parts...))
}

func open(t *testing.T) *snapshot {
	t.Helper()
	files, err := Open(t.Context(), model, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return files.(*snapshot)
}

func mustRead(t *testing.T, files fs.FS, name string) {
	t.Helper()
	if got, err := fs.ReadFile(files, name); err != nil || string(got) != contents[name] {
		t.Fatalf("%s has %.40q, and the error %v", name, got, err)
	}
}

func mustWrite(t *testing.T, path, content string) {
	t.Helper()
	if err := write(path, content); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}
