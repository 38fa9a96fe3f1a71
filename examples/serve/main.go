// Serve is the tagger behind HTTP. Each handler runs the code for one sentence, and a
// graph.Server batches the handlers that are running at the same time.
//
//	go run ./examples/serve -load tagger.safetensors
//	curl -d '{"words": ["the", "calm", "light"]}' localhost:8080/tag
package main

import (
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/shoal-ml/shoal/examples/internal/cli"
)

func main() { cli.Main("serve", run) }

func run(args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stdout)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.Address) // first, since the rest is slow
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
	defer s.Batcher.Close()
	return s.Run(listener, stdout)
}
