package arch

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

// modernBERT is the encoder of Warner et al. (2024): norms before each block, rotary positions, gated
// feed-forward networks, and attention within a window in most layers.
type modernBERT struct {
	c    *config.Object
	size int
}

func newModernBERT(c *config.Object, s Scope) *Encoder {
	m := modernBERT{c, c.Size("hidden_size", 768)}
	first := s.stage("embeddings")
	words, norm := first.table("tok_embeddings", c.Size("vocab_size", 50368), m.size), m.norm(first, "norm")
	dropout, period := c.Dropout("embedding_dropout", 0), c.Size("global_attn_every_n_layers", 3)
	var layers []Func
	for i, local := range isLocal(c, layerCount(c, "num_hidden_layers", 22), func(i int) bool { return i%period != 0 }) {
		layers = append(layers, m.layer(s.stage("layers.%d", i), i == 0, local))
	}
	finalNorm := m.norm(s.inLastStage(), "final_norm")
	return &Encoder{
		Size: m.size, Positions: c.Size("max_position_embeddings", 8192),
		Encode: func(g *graph.Graph, ids, _ []int) graph.Expr {
			x := norm(g.LookupColumns(words, ids...)).Dropout(dropout)
			for _, layer := range layers {
				x = layer(x)
			}
			return finalNorm(x)
		},
		TextHead: func(s Scope, labels int) Func {
			pool := config.Choose(c, "classifier_pooling", config.Get(c, "classifier_pooling", "cls"), map[string]Func{
				"cls":  func(x graph.Expr) graph.Expr { return x.Pick(1, 0) },
				"mean": func(x graph.Expr) graph.Expr { return x.Mean(1) },
			})
			head := m.head(s, labels)
			return func(x graph.Expr) graph.Expr { return head(pool(x)) }
		},
		TokenHead: m.head,
	}
}

func (m modernBERT) norm(s Scope, name string) Func {
	return s.layerNorm(name, m.size, m.c.Positive("norm_eps", 1e-5), config.Get(m.c, "norm_bias", false))
}

func (m modernBERT) layer(s Scope, isFirst, local bool) Func {
	norm1 := identity // the embeddings end with one
	if !isFirst {
		norm1 = m.norm(s, "attn_norm")
	}
	attend, norm2, feed := m.attention(s.sub("attn"), local), m.norm(s, "mlp_norm"), m.feedForward(s.sub("mlp"))
	return func(x graph.Expr) graph.Expr {
		x = x.Add(attend(norm1(x)))
		return x.Add(feed(norm2(x)))
	}
}

func (m modernBERT) attention(s Scope, local bool) Func {
	c, n, rope := m.c, m.size, m.c.Object("rope_parameters")
	a := graph.Attention{Heads: headCount(c, "num_attention_heads", n), Dropout: c.Dropout("attention_dropout", 0)}
	c.Require(n/a.Heads%2 == 0, "rotary positions need heads of an even size, and not %d", n/a.Heads)
	base := rotaryBase(c, rope.Object("full_attention"), "global_rope_theta", 160_000)
	if local {
		base = rotaryBase(c, rope.Object("sliding_attention"), "local_rope_theta", 10_000)
		a.Window = c.Size("local_attention", 128)/2 + 1
	}
	bias := config.Get(c, "attention_bias", false)
	in, out := s.Linear("Wqkv", n, 3*n, bias), s.Linear("Wo", n, n, bias)
	return func(x graph.Expr) graph.Expr {
		x = in(x)
		q, k, v := x.Slice(0, 0, n), x.Slice(0, n, 2*n), x.Slice(0, 2*n, 3*n)
		return out(graph.Attend(q.Rotary(a.Heads, 0, base), k.Rotary(a.Heads, 0, base), v, a)).Dropout(a.Dropout)
	}
}

func (m modernBERT) feedForward(s Scope) Func {
	n, bias := m.c.Size("intermediate_size", 1152), config.Get(m.c, "mlp_bias", false)
	activate, dropout := activation(m.c, "hidden_activation", "gelu"), m.c.Dropout("mlp_dropout", 0)
	up, down := s.Linear("Wi", m.size, 2*n, bias), s.Linear("Wo", n, m.size, bias)
	return func(x graph.Expr) graph.Expr {
		x = up(x)
		return down(activate(x.Slice(0, 0, n)).Mul(x.Slice(0, n, 2*n)).Dropout(dropout))
	}
}

func (m modernBERT) head(s Scope, labels int) Func {
	head := s.sub("head")
	dense, norm := head.Linear("dense", m.size, m.size, config.Get(m.c, "classifier_bias", false)), m.norm(head, "norm")
	activate, dropout := activation(m.c, "classifier_activation", "gelu"), m.c.Dropout("classifier_dropout", 0)
	classify := s.output("classifier", m.size, labels)
	return func(x graph.Expr) graph.Expr { return classify(norm(activate(dense(x))).Dropout(dropout)) }
}
