package main

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/shoal-ml/shoal/checkpoint"
	"github.com/shoal-ml/shoal/examples/internal/corpus"
	"github.com/shoal-ml/shoal/examples/internal/saved"
	"github.com/shoal-ml/shoal/examples/tagger/model"
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/door"
)

// saveTagger saves a model that always gives one tag. Its vocabulary and size follow from that
// tag, and its output layer has one number throughout.
func saveTagger(t *testing.T, path, tag string, output float32) {
	var lexicon corpus.Lexicon
	for word := range strings.SplitSeq(tag, "") {
		lexicon.Words.Add(word)
	}
	lexicon.Labels.Add(tag)
	lexicon.Freeze()
	params := graph.NewParams(newDevice(t))
	model.New(params, &lexicon.Words, &lexicon.Labels, model.Config{Hidden: len(tag)})
	for _, p := range params.All() {
		if strings.HasPrefix(p.Name(), "out/") {
			must(t, p.SetValues(slices.Repeat([]float32{output}, p.Shape().Size())))
		}
	}
	must(t, checkpoint.Save(path, params, saved.Describe(saved.TaggerProgram, map[string]any{"hidden": len(tag)}, &lexicon)...))
}

func TestReloadsUnderLoad(t *testing.T) {
	dev, path, log := newDevice(t), filepath.Join(t.TempDir(), "model"), make(lineLog, 1)
	saveTagger(t, path, "OLD", 1)
	first, err := newTagger(dev, path, io.Discard)
	must(t, err)
	oneModel := dev.Stats().MemoryInUse
	r := newReloader(dev, path, first, slog.New(slog.NewTextHandler(log, nil)))
	s := start(t, dev, "-running 2", r.tag, io.Discard)

	var done atomic.Bool
	var crowd sync.WaitGroup
	for range 4 {
		crowd.Go(func() {
			for !done.Load() {
				contains(t, ask(t.Context(), s, "POST /tag", sentence), "200 ")
			}
		})
	}
	for _, tag := range slices.Repeat([]string{"LARGER", "NEW"}, 3) {
		saveTagger(t, path, tag, 1)
		r.reload()
		contains(t, <-log, "model reloaded")
		contains(t, ask(t.Context(), s, "POST /tag", sentence), tag)
	}
	for why, spoil := range map[string]func(){
		"cut short":         func() { must(t, os.WriteFile(path, []byte("short"), 0o600)) },
		"open ":             func() { must(t, os.Remove(path)) },
		"cannot tag a word": func() { saveTagger(t, path, "BAD", float32(math.NaN())) },
	} {
		spoil()
		r.reload()
		contains(t, <-log, "level=ERROR", "keeping the old model", why)
		contains(t, ask(t.Context(), s, "POST /tag", sentence), "NEW")
		saveTagger(t, path, "NEXT", 1)
	}
	done.Store(true)
	crowd.Wait()
	door.Runtime(dev).Locks().Requests.EndGraces()
	if now := dev.Stats().MemoryInUse; now != oneModel {
		t.Errorf("%d bytes are in use, and a model takes %d", now, oneModel)
	}

	newReloader(dev, "", first, r.log).reload()
	contains(t, <-log, "nothing to reload")
}

func TestReloadsOnAHangup(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it signals itself")
	}
	path, log, ended := filepath.Join(t.TempDir(), "model"), make(lineLog, 8), make(chan error, 1)
	saveTagger(t, path, "OLD", 1)
	out, stdout := io.Pipe()
	go func() {
		ended <- errors.Join(run([]string{"-addr", "127.0.0.1:0", "-load", path}, stdout, log), stdout.Close())
	}()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(<-ended)
	}
	url := strings.TrimSpace(strings.TrimPrefix(line, "listening on "))
	contains(t, post(url, sentence), "OLD")
	saveTagger(t, path, "NEWER", 1)
	self, err := os.FindProcess(os.Getpid())
	must(t, err)
	must(t, self.Signal(syscall.SIGHUP))
	contains(t, <-log, "model reloaded")
	contains(t, post(url, sentence), "NEWER")
	must(t, self.Signal(os.Interrupt))
	must(t, <-ended)
}
