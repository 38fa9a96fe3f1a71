package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// service holds the handlers.
type service struct {
	*options
	dev     *exec.Device
	batcher *graph.Server
	tag     tagFunc
	log     *slog.Logger
	meters  *meters

	halfClose time.Duration // see whileWanted
}

func newService(dev *exec.Device, o *options, tag tagFunc, log *slog.Logger) *service {
	batcher := graph.NewServer(dev, graph.MaxRequests(o.running, o.queued), graph.Autobatch(o.Strategy))
	return &service{o, dev, batcher, tag, log, newMeters(dev, batcher), 100 * time.Millisecond}
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /tag", s.handleTag)
	mux.HandleFunc("GET /healthz", s.handleHealth)
	mux.Handle("GET /metrics", s.meters)
	return mux
}

// reply is the body of every answer but the metrics.
type reply struct {
	Tags   []string `json:"tags,omitempty"`
	Status string   `json:"status,omitempty"`
	Error  string   `json:"error,omitempty"`
}

func (s *service) handleTag(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	tags, err := s.tagRequest(w, r)
	s.meters.count(s.send(w, r, reply{Tags: tags}, err), start)
}

func (s *service) tagRequest(w http.ResponseWriter, r *http.Request) (tags []string, err error) {
	words, err := s.readWords(w, r)
	if err != nil {
		return nil, err
	}
	ctx, cancel := s.whileWanted(r)
	defer cancel()
	err = s.batcher.Do(ctx, func(g *graph.Graph) (err error) {
		tags, err = s.tag(g, words)
		return err
	})
	return tags, err
}

// whileWanted returns a context that ends at the timeout, or when the client has gone.
//
// A client that has gone looks like one that has only closed its sending side. But that one does
// so as soon as it has sent its request, and then waits for the reply.
func (s *service) whileWanted(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), s.timeout)
	arrived := time.Now()
	stop := context.AfterFunc(r.Context(), func() {
		if time.Since(arrived) >= s.halfClose {
			cancel()
		}
	})
	return ctx, func() { stop(); cancel() }
}

func (s *service) handleHealth(w http.ResponseWriter, r *http.Request) {
	s.send(w, r, reply{Status: "ok"}, s.dev.Wait())
}

// send writes a reply, or else logs an error and writes that. Both the encoder and the
// log escape whatever a client has sent. It returns the status.
func (s *service) send(w http.ResponseWriter, r *http.Request, body reply, err error) (status int) {
	if status = http.StatusOK; err != nil {
		told := s.explain(err)
		status, body = told.status, reply{Error: told.reason}
		s.log.Warn("request failed", "client", r.RemoteAddr, "status", status, "error", err.Error())
	}
	if errors.Is(err, graph.ErrBusy) {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if status == statusClientGone { // it may still be listening
		w.WriteHeader(http.StatusRequestTimeout)
	} else {
		w.WriteHeader(status)
	}
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
	return status
}

// refusal is an error in words that a client may see.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// statusClientGone is nginx's code for a client that did not wait for its reply. It is for the log
// and the metrics, and is never sent.
const statusClientGone = 499

// explain keeps the library's messages, which name files and may hold a stack, for the log.
func (s *service) explain(err error) *refusal {
	if told, ok := errors.AsType[*refusal](err); ok {
		return told
	}
	switch {
	case errors.Is(err, graph.ErrBusy):
		return refuse(http.StatusServiceUnavailable, "the server is busy")
	case errors.Is(err, exec.ErrClosed), errors.Is(err, exec.ErrDeviceLost):
		return refuse(http.StatusServiceUnavailable, "the device is not available")
	case errors.Is(err, graph.ErrTooLarge):
		return refuse(http.StatusRequestEntityTooLarge, "the sentence is too much work for one request")
	case errors.Is(err, context.DeadlineExceeded):
		return refuse(http.StatusGatewayTimeout, "the sentence was not tagged within %v", s.timeout)
	case errors.Is(err, context.Canceled):
		return refuse(statusClientGone, "the connection was closed before the sentence was tagged")
	}
	return refuse(http.StatusInternalServerError, "tagging failed; the server's log says why")
}
