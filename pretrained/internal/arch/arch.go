// Package arch has the architectures of published encoders, a file for each, with the settings and
// the names of tensors that transformers gives them.
//
// A constructor reads its settings from a config.Object and declares its tensors in a [Scope].
// Both keep their first failure, so a constructor checks nothing but what ties settings together.
package arch

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

// Func is a part of a network.
type Func = func(graph.Expr) graph.Expr

// Encoder maps tokens to hidden states.
type Encoder struct {
	Size      int // the rows of a hidden state
	Positions int // the most tokens

	// Encode returns a column for each token.
	Encode func(g *graph.Graph, ids, types []int) graph.Expr

	// These add a head, which maps all hidden states to a vector of logits, or to one for each
	// token. They are nil if the architecture has none.
	TextHead, TokenHead func(s Scope, labels int) Func

	// NoHead, if it is set, adds what a model with no head has besides the encoder.
	NoHead func()
}

// Family is the models of one model_type.
type Family struct {
	Class  string // with which the names of its classes begin
	Prefix string // of the encoder's tensors in a model that has a head
	New    func(c *config.Object, s Scope) *Encoder
}

// Families has each supported model_type.
var Families = map[string]Family{
	"bert":        {"Bert", "bert.", newBERT},
	"distilbert":  {"DistilBert", "distilbert.", newDistilBERT},
	"roberta":     {"Roberta", "roberta.", newRoBERTa},
	"xlm-roberta": {"XLMRoberta", "roberta.", newRoBERTa},
	"mpnet":       {"MPNet", "mpnet.", newMPNet},
	"modernbert":  {"ModernBert", "model.", newModernBERT},
	"qwen3":       {"Qwen3", "model.", newQwen3},
}

const maxLayers = 1024

func layerCount(c *config.Object, key string, otherwise int) int {
	return config.Within(c, key, otherwise, 1, maxLayers)
}

// headCount returns a number of heads that share a size equally.
func headCount(c *config.Object, key string, size int) int {
	heads := c.Size(key, 12)
	c.Require(size%heads == 0, "%s is %d, which does not divide the hidden size %d", key, heads, size)
	return heads
}
