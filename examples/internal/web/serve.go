package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	maxHeaderBytes = 16 << 10
	idleTimeout    = time.Minute
)

// Run prints the address, and then is Serve until a SIGINT or a SIGTERM.
func (s *Service) Run(listener net.Listener, stdout io.Writer) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	fmt.Fprintf(stdout, "listening on http://%v\n", listener.Addr())
	return s.Serve(ctx, listener)
}

// Serve answers requests until ctx is done, and then finishes those that have begun.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	// A request has one timeout to arrive, one to be computed, and one to be replied to.
	longest := 3 * s.Timeout
	server := &http.Server{
		Handler: s, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: s.Timeout, WriteTimeout: longest, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelError),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.log.Info("shutting down")
	patience, cancel := context.WithTimeout(context.Background(), longest+time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(patience), server.Close())
}
