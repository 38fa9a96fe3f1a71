package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/graph"
)

// Refusal is an error in words that a client may see.
type Refusal struct {
	Status int
	Reason string
	Field  string // of the request, if one is to blame
}

func (r *Refusal) Error() string { return r.Reason }

// Refuse formats a Refusal.
func Refuse(status int, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Reason: fmt.Sprintf(format, args...)}
}

// Wording is how a program tells a client of a failure.
type Wording struct {
	Input, Done, Doing string // such as "the sentence", "tagged" and "tagging"
	Reply              func(*Refusal) any
}

// statusClientGone is nginx's code for a client that did not wait for its reply. It is for the log
// and the metrics, and is never sent.
const statusClientGone = 499

// explain keeps the library's messages, which name files and may hold a stack, for the log.
func (s *Service) explain(err error) *Refusal {
	if told, ok := errors.AsType[*Refusal](err); ok {
		return told
	}
	w := s.wording
	switch {
	case errors.Is(err, graph.ErrBusy):
		return Refuse(http.StatusServiceUnavailable, "the server is busy")
	case errors.Is(err, exec.ErrClosed), errors.Is(err, exec.ErrDeviceLost):
		return Refuse(http.StatusServiceUnavailable, "the device is not available")
	case errors.Is(err, graph.ErrTooLarge):
		return Refuse(http.StatusRequestEntityTooLarge, "%s is too much work for one request", w.Input)
	case errors.Is(err, context.DeadlineExceeded):
		return Refuse(http.StatusGatewayTimeout, "%s was not %s within %v", w.Input, w.Done, s.Timeout)
	case errors.Is(err, context.Canceled):
		return Refuse(statusClientGone, "the connection was closed before %s was %s", w.Input, w.Done)
	}
	return Refuse(http.StatusInternalServerError, "%s failed; the server's log says why", w.Doing)
}
