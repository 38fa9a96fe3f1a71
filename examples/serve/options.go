package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/shoal-ml/shoal/examples/internal/cli"
)

const usage = `Usage: serve [-load FILE] [flags]

Serves a model that the tagger example has saved. With no file it first learns that
example's generated language. It has no authentication and no TLS.

  POST /tag      {"words": ["the", "light"]} gives {"tags": ["DET", "NOUN"]}
  GET  /healthz  200 while the device works
  GET  /metrics  for Prometheus

SIGHUP loads the file again, and keeps the old model if the new one is bad.
SIGINT or SIGTERM ends it, once the requests under way are answered.`

type options struct {
	cli.Setup
	address, load     string
	maxBody, maxWords int
	maxChars          int
	running, queued   int
	timeout           time.Duration
}

func parse(args []string, stdout io.Writer) (*options, error) {
	var o options
	var flags, setup flag.FlagSet
	o.Declare(&setup)
	for _, name := range []string{"device", "threads", "instructions", "precision", "autobatch"} { // the rest are for training
		flags.Var(setup.Lookup(name).Value, name, setup.Lookup(name).Usage)
	}
	flags.StringVar(&o.address, "addr", "127.0.0.1:8080", "`host:port` to listen on")
	flags.Func("load", "`file` of the model", func(path string) error {
		if o.load = path; path == "" {
			return errors.New("it needs the name of a file")
		}
		return nil
	})
	flags.IntVar(&o.maxBody, "max-body", 64<<10, "most `bytes` of a request's body")
	flags.IntVar(&o.maxWords, "max-words", 512, "most `words` of a sentence")
	flags.IntVar(&o.maxChars, "max-chars", 8192, "most `characters` of all words of a sentence")
	flags.IntVar(&o.running, "running", 256, "most `requests` that run at once, and so the widest batch")
	flags.IntVar(&o.queued, "queued", 1024, "most `requests` that wait to run; more are refused")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Second, "`time` for a request to arrive, and again for it to be tagged")
	if err := cli.Parse(&flags, args, usage, stdout); err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: give a model with -load", flags.Arg(0))
	case o.address == "": // which would mean every interface
		return nil, errors.New("-addr needs a host and a port")
	case o.timeout < time.Millisecond || o.timeout > time.Hour:
		return nil, fmt.Errorf("-timeout is %v, but must be from 1ms to 1h", o.timeout)
	}
	return &o, cmp.Or(o.Check(),
		cli.InRange("max-body", o.maxBody, 1, 1<<26), cli.InRange("max-words", o.maxWords, 1, 1<<16),
		cli.InRange("max-chars", o.maxChars, 1, 1<<26),
		cli.InRange("running", o.running, 1, 1<<16), cli.InRange("queued", o.queued, 0, 1<<20))
}
