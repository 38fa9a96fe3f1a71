package graph

import (
	"cmp"
	"math/rand/v2"

	"github.com/shoal-ml/shoal/batcher"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/internal/blame"
	"github.com/shoal-ml/shoal/internal/planning"
)

// Option configures a Graph, a collection, a Server or one of its requests. Each call
// lists those that it takes, and refuses any other with ErrArgument.
type Option func(*config)

type config struct {
	seed, stream                  uint64
	rank                          uint64
	hasRank                       bool
	inference, debug, recordSites bool
	limits                        limits
	strategy                      batcher.Strategy
	planning                      planning.Config

	checks args.Checks
}

func option(name string, apply func(*config)) Option {
	return func(c *config) {
		c.checks.Given = append(c.checks.Given, name)
		apply(c)
	}
}

// graphOptions are the names of the options that a Graph takes.
var graphOptions = []string{"Seed", "Stream", "Rank", "Inference", "Debug", "RecordSites", "Autobatch", "Planning"}

// newConfig applies the options of a call that takes those with some names.
func newConfig(options []Option, takes ...string) (config, error) {
	c := config{seed: rand.Uint64(), limits: defaultLimits}
	err := c.apply(options, takes...)
	return c, err
}

func (c *config) apply(options []Option, takes ...string) error {
	args.Apply(c, &c.checks, options)
	c.checks.Takes(takes...)
	return blame.Caller(c.checks.Err)
}

// Seed sets the seed of a collection's initial values, or of a graph's random
// draws such as dropout masks, so that a run repeats. Without it, each graph, collection
// and server picks a seed at random. Draws do not depend on the batching strategy, the
// number of threads or the device.
func Seed(seed uint64) Option { return option("Seed", func(c *config) { c.seed = seed }) }

// Stream gives a graph its own draws among graphs with one [Seed].
func Stream(n uint64) Option { return option("Stream", func(c *config) { c.stream = n }) }

// Rank gives a graph its own draws among the processes of a dist.Group. By default it is the
// process's, from the first Reset after the group has wrapped an optimizer on the device. A
// checkpoint does not hold it, so all ranks can resume from the generator that one has saved.
func Rank(n int) Option {
	return option("Rank", func(c *config) {
		c.checks.Require(n >= 0, "the rank is %d, and must not be negative", n)
		c.rank, c.hasRank = uint64(n), true
	})
}

// Inference makes a graph that only computes values: Backward is an error, and
// dropout is off. Once it is large, it runs in waves and keeps only the values that are likely
// to be read. Another is computed again if it is needed, or fails with ErrWeightsChanged.
func Inference() Option { return option("Inference", func(c *config) { c.inference = true }) }

// Debug makes a graph compute every operation as it is recorded, and fail with
// ErrNotFinite at the first one that makes a NaN or an infinity. Backward then checks
// the gradients before it changes any. The error names the operation, the line and
// the pass. An input or a parameter may hold −∞, as a mask does. Nothing batches, so it is slow.
func Debug() Option { return option("Debug", func(c *config) { c.debug, c.recordSites = true, true }) }

// RecordSites makes a graph note the line that recorded each node, for [Graph.Explain].
// That takes a few microseconds a node.
func RecordSites() Option { return option("RecordSites", func(c *config) { c.recordSites = true }) }

// Autobatch selects a graph's batching strategy. The default is batcher.Auto.
func Autobatch(s batcher.Strategy) Option {
	return option("Autobatch", func(c *config) {
		_, err := s.MarshalText()
		c.strategy, c.checks.Err = s, cmp.Or(c.checks.Err, err)
	})
}
