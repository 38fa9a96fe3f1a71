package web

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/shoal-ml/shoal/examples/internal/cli"
)

// Options are the flags of a server.
type Options struct {
	cli.Setup
	Running, Queued int

	// Set these to their defaults before Declare.
	Address string
	MaxBody int
	Timeout time.Duration
}

// Declare adds a flag for each field but those of training.
func (o *Options) Declare(flags *flag.FlagSet) {
	var setup flag.FlagSet
	o.Setup.Declare(&setup)
	for _, name := range []string{"device", "threads", "instructions", "precision", "autobatch"} {
		flags.Var(setup.Lookup(name).Value, name, setup.Lookup(name).Usage)
	}
	flags.StringVar(&o.Address, "addr", o.Address, "`host:port` to listen on")
	flags.IntVar(&o.MaxBody, "max-body", o.MaxBody, "most `bytes` of a request's body")
	flags.IntVar(&o.Running, "running", 256, "most `requests` that run at once, and so the widest batch")
	flags.IntVar(&o.Queued, "queued", 1024, "most `requests` that wait to run; more are refused")
	flags.DurationVar(&o.Timeout, "timeout", o.Timeout, "`time` for a request to arrive, and again for it to be computed")
}

// Check returns an error about the first flag that is out of range.
func (o *Options) Check() error {
	switch {
	case o.Address == "": // which would mean every interface
		return errors.New("-addr needs a host and a port")
	case o.Timeout < time.Millisecond || o.Timeout > time.Hour:
		return fmt.Errorf("-timeout is %v, but must be from 1ms to 1h", o.Timeout)
	}
	return cmp.Or(o.Setup.Check(), cli.InRange("max-body", o.MaxBody, 1, 1<<26),
		cli.InRange("running", o.Running, 1, 1<<16), cli.InRange("queued", o.Queued, 0, 1<<20))
}
