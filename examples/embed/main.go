// Embed runs a published model on lines of text, or behind HTTP. It gives vectors, ranks
// documents or finds entities.
//
//	echo "Fish swim." | go run ./examples/embed -model sentence-transformers/all-MiniLM-L6-v2
//	go run ./examples/embed -model cross-encoder/ms-marco-MiniLM-L6-v2 -rerank "What swims?" documents.txt
//	go run ./examples/embed -model dslim/bert-base-NER -entities news.txt
//	go run ./examples/embed -model sentence-transformers/all-MiniLM-L6-v2 -addr :8080
package main

import (
	"io"
	"log/slog"
	"net"
	"os"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/exec"
	"github.com/shoal-ml/shoal/pretrained"
)

func main() { cli.Main("embed", run) }

func run(args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stdout)
	if err != nil {
		return err
	}
	dev, err := o.Open()
	if err != nil {
		return err
	}
	defer dev.Close()
	if o.serves {
		return serve(dev, o, stdout, stderr)
	}
	name, file := "standard input", os.Stdin
	if o.file != "" && o.file != "-" {
		if file, err = os.Open(o.file); err != nil { // first, since the model may be a long download
			return err
		}
		name = o.file
		defer file.Close()
	}
	model, err := openModel(dev, o, stderr)
	if err != nil {
		return err
	}
	return printResults(model, o, name, file, stdout, stderr)
}

func serve(dev *exec.Device, o *options, stdout, stderr io.Writer) error {
	listener, err := net.Listen("tcp", o.Address)
	if err != nil {
		return err
	}
	defer listener.Close()
	model, err := openModel(dev, o, stderr)
	if err != nil {
		return err
	}
	s, err := newService(dev, o, model, slog.New(slog.NewTextHandler(stderr, nil)))
	if err != nil {
		return err
	}
	defer s.Batcher.Close()
	return s.Run(listener, stdout)
}

func openModel(dev *exec.Device, o *options, stderr io.Writer) (*pretrained.Model, error) {
	var options []pretrained.Option
	if o.truncate {
		options = append(options, pretrained.Truncate())
	}
	if o.maxTokens > 0 {
		options = append(options, pretrained.MaxTokens(o.maxTokens))
	}
	model, err := o.model.Open(dev, stderr, options...)
	if err != nil || o.prompt == "" {
		return model, err
	}
	return model.WithPrompt(o.prompt)
}
