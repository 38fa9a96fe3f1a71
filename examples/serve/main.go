// Serve is the tagger behind HTTP. Each handler runs the code for one sentence, and a
// graph.Server batches the handlers that are running at the same time.
//
//	go run ./examples/serve -load tagger.safetensors
//	curl -d '{"words": ["the", "calm", "light"]}' localhost:8080/tag
package main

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

	"github.com/shoal-ml/shoal/examples/internal/cli"
)

const (
	maxHeaderBytes = 16 << 10
	idleTimeout    = time.Minute
)

func main() { cli.Main("serve", run) }

func run(args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stdout)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.address) // first, since the rest is slow
	if err != nil {
		return err
	}
	defer listener.Close()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	dev, err := o.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	first, err := newTagger(dev, o.load, stderr)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	model := newReloader(dev, o.load, first, log)
	defer model.reloadOn(hangups)()
	s := newService(dev, o, model.tag, log)
	defer s.batcher.Close()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process
	fmt.Fprintf(stdout, "listening on http://%v\n", listener.Addr())
	return s.serve(ctx, listener)
}

// serve answers requests until ctx is done, and then finishes those that have begun.
func (s *service) serve(ctx context.Context, listener net.Listener) error {
	// A request has one timeout to arrive, one to be tagged, and one to be replied to.
	longest := 3 * s.timeout
	server := &http.Server{
		Handler: s.routes(), MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: s.timeout, WriteTimeout: longest, IdleTimeout: idleTimeout,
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
