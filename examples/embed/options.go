package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/shoal-ml/shoal/examples/internal/cli"
	"github.com/shoal-ml/shoal/examples/internal/published"
	"github.com/shoal-ml/shoal/examples/internal/web"
)

const usage = `Usage: embed -model NAME [-entities | -classify | -rerank QUERY] [flags] [FILE]
       embed -model NAME -addr [HOST]:PORT [flags]

Reads a text from each line of a file or of standard input, and prints a line of JSON
for each: by default its vector, as an array of numbers.

With -addr it is a server, with no authentication and no TLS:

  POST /v1/embeddings  as at OpenAI
  POST /rerank         {"query": "...", "documents": ["..."]}, with a cross-encoder
  GET  /healthz        200 while the device works
  GET  /metrics        for Prometheus

SIGINT or SIGTERM ends it, once the requests under way are answered.`

type options struct {
	web.Options
	model               published.Name
	file, prompt, query string
	maxTokens           int
	truncate            bool

	entities, classify, serves bool
}

func parse(args []string, stdout io.Writer) (*options, error) {
	o := options{Options: web.Options{MaxBody: 8 << 20, Timeout: 2 * time.Minute}}
	var flags flag.FlagSet
	o.Declare(&flags)
	flags.Lookup("addr").Usage = "serve at `host:port`; with no host, at 127.0.0.1"
	flags.Var(&o.model, "model", published.Usage)
	flags.StringVar(&o.query, "rerank", "", "print the lines in the order in which a cross-encoder finds that they answer a `query`")
	flags.BoolVar(&o.entities, "entities", false, "print each line's entities")
	flags.BoolVar(&o.classify, "classify", false, "print each line's best label")
	flags.StringVar(&o.prompt, "prompt", "", "`name` of one of the model's prompts, such as query, to put before each text")
	flags.IntVar(&o.maxTokens, "max-tokens", 0, "most `tokens` of a text (default: the model's own limit)")
	flags.BoolVar(&o.truncate, "truncate", false, "cut a text that is too long, and say so; by default it is an error")
	if err := cli.Parse(&flags, args, usage, stdout); err != nil {
		return nil, err
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = f.Value.String() != "false" || f.Name == "rerank" })
	o.file, o.serves = flags.Arg(0), given["addr"]
	tasks := 0
	for _, name := range []string{"rerank", "entities", "classify", "addr"} {
		if given[name] {
			tasks++
		}
	}
	switch {
	case flags.NArg() > 1 || flags.NArg() > 0 && o.serves:
		return nil, fmt.Errorf("unexpected argument %q: flags come first, and then one file, or none with -addr", flags.Arg(flags.NArg()-1))
	case o.model == "":
		return nil, errors.New("give a -model, such as sentence-transformers/all-MiniLM-L6-v2")
	case tasks > 1:
		return nil, errors.New("give only one of -rerank, -entities, -classify and -addr")
	case given["rerank"] && o.query == "":
		return nil, errors.New("-rerank needs a query")
	case !o.serves && (given["max-body"] || given["running"] || given["queued"] || given["timeout"] || given["autobatch"]):
		return nil, errors.New("-max-body, -running, -queued, -timeout and -autobatch need -addr")
	}
	if !o.serves || strings.HasPrefix(o.Address, ":") {
		o.Address = "127.0.0.1" + o.Address
	}
	return &o, cmp.Or(o.Check(), cli.InRange("max-tokens", o.maxTokens, 0, 1<<20))
}
