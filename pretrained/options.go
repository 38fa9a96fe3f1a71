package pretrained

import (
	"io"
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/internal/args"
	"github.com/shoal-ml/shoal/pretrained/internal/hub"
)

// Option configures [Fetch], [Load] or [LoadFS]. Only Fetch takes [Revision], [Progress] and [Offline].
type Option func(*options)

type options struct {
	parent    *graph.Params
	name      string
	maxTokens int
	truncate  bool
	task      task // of a new head
	labels    []string
	hub       hub.Options

	args.Checks
}

func option(name string, apply func(*options)) Option {
	return func(o *options) {
		o.Given = append(o.Given, name)
		apply(o)
	}
}

// newOptions applies the options of a call that takes some besides those that all do.
func newOptions(given []Option, takes ...string) *options {
	o := &options{}
	args.Apply(o, &o.Checks, given)
	o.Takes(append(takes, "Under", "MaxTokens", "Truncate", "TextLabels", "TokenLabels")...)
	return o
}

// Under puts the weights in params.Sub(name), so that they are trained and saved with the rest of
// a model. By default they have a collection of their own.
func Under(params *graph.Params, name string) Option {
	return option("Under", func(o *options) {
		o.Require(params != nil, "the collection is nil")
		o.parent, o.name = params, name
	})
}

// MaxTokens replaces the folder's limit on the tokens of an input, special ones included. It may
// be up to the number of the model's positions.
func MaxTokens(n int) Option {
	return option("MaxTokens", func(o *options) {
		o.Require(n > 0, "the limit of %d tokens is not above 0", n)
		o.maxTokens = n
	})
}

// Truncate lets a text that is too long lose its end, where it would be an [ErrTooLong].
// [Usage] tells which texts did.
func Truncate() Option { return option("Truncate", func(o *options) { o.truncate = true }) }

// TextLabels gives the model a head that classifies a text or a pair, in place of the folder's
// head or pooling. It is untrained, unless the folder has one with just these labels.
func TextLabels(labels ...string) Option { return newHead("TextLabels", classifyTexts, labels) }

// TokenLabels is like [TextLabels], for a head that classifies each token.
func TokenLabels(labels ...string) Option { return newHead("TokenLabels", classifyTokens, labels) }

func newHead(name string, t task, labels []string) Option {
	labels = slices.Clone(labels)
	return option(name, func(o *options) {
		o.Require(o.labels == nil, "there may be one list of labels")
		o.Require(len(labels) > 0, "there are no labels")
		o.Require(len(slices.Compact(slices.Sorted(slices.Values(labels)))) == len(labels), "a label is given twice")
		o.task, o.labels = t, labels
	})
}

// Revision selects a branch, a tag or a whole commit hash. The default is "main".
func Revision(revision string) Option {
	return option("Revision", func(o *options) { o.hub.Revision = revision })
}

// Offline takes the model from the cache alone, as HF_HUB_OFFLINE=1 does.
func Offline() Option { return option("Offline", func(o *options) { o.hub.Offline = true }) }

// Progress reports downloads to a writer, such as os.Stderr.
func Progress(w io.Writer) Option { return option("Progress", func(o *options) { o.hub.Progress = w }) }
