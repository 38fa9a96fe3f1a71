package main

import (
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// reloader tags with the latest good model that a path has held.
type reloader struct {
	dev     *exec.Device
	path    string
	log     *slog.Logger
	current atomic.Pointer[version]
}

func newReloader(dev *exec.Device, path string, first *version, log *slog.Logger) *reloader {
	r := &reloader{dev: dev, path: path, log: log}
	r.current.Store(first)
	return r
}

// tag is a tagFunc. As it looks the model up inside the request, no reload can take that away.
func (r *reloader) tag(g *graph.Graph, words []string) ([]string, error) {
	return r.current.Load().tag(g, words)
}

func (r *reloader) reload() {
	if r.path == "" {
		r.log.Warn("nothing to reload: the server was started without -load")
		return
	}
	next, err := loadTagger(r.dev, r.path)
	if err != nil {
		r.log.Error("reload failed; keeping the old model", "file", r.path, "error", err.Error())
		return
	}
	r.current.Swap(next).params.Close() // its memory goes when the requests under way have ended
	r.log.Info("model reloaded", "file", r.path)
}

// reloadOn reloads at each signal, until stop is called.
func (r *reloader) reloadOn(signals <-chan os.Signal) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-signals:
				r.reload()
			case stopped <- struct{}{}:
				return
			}
		}
	}()
	return func() { <-stopped }
}
