package arch

import (
	"slices"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

// qwen3 is the decoder of Yang et al. (2025), as an embedder: causal attention with grouped keys,
// rotary positions and a norm on each head, and gated feed-forward networks.
type qwen3 struct {
	c       *config.Object
	size    int
	epsilon float32
}

func newQwen3(c *config.Object, s Scope) *Encoder {
	m := qwen3{c, c.Size("hidden_size", 4096), c.Positive("rms_norm_eps", 1e-6)}
	s.stage("embeddings")
	words := s.inLastStage().table("embed_tokens", c.Size("vocab_size", 151936), m.size)
	layers := make([]Func, layerCount(c, "num_hidden_layers", 32))
	config.Only(c, "use_sliding_window", false)
	c.Support(!slices.Contains(c.Strings("layer_types"), "sliding_attention"), "layer_types must all be full_attention")
	for i := range layers {
		layers[i] = m.layer(s.stage("layers.%d", i))
	}
	finalNorm := s.inLastStage().rmsNorm("norm", m.size, m.epsilon)
	return &Encoder{
		Size: m.size, Positions: c.Size("max_position_embeddings", 32768),
		Encode: func(g *graph.Graph, ids, _ []int) graph.Expr {
			x := g.LookupColumns(words, ids...)
			for _, layer := range layers {
				x = layer(x)
			}
			return finalNorm(x)
		},
	}
}

func (m qwen3) layer(s Scope) Func {
	norm1, attend := s.rmsNorm("input_layernorm", m.size, m.epsilon), m.attention(s.sub("self_attn"))
	norm2, feed := s.rmsNorm("post_attention_layernorm", m.size, m.epsilon), m.feedForward(s.sub("mlp"))
	return func(x graph.Expr) graph.Expr {
		x = x.Add(attend(norm1(x)))
		return x.Add(feed(norm2(x)))
	}
}

func (m qwen3) attention(s Scope) Func {
	c := m.c
	a := graph.Attention{Heads: c.Size("num_attention_heads", 32), Causal: true, Dropout: c.Dropout("attention_dropout", 0)}
	a.KeyHeads = c.Size("num_key_value_heads", a.Heads)
	d, bias := c.Size("head_dim", 128), config.Get(c, "attention_bias", false)
	c.Require(a.Heads%a.KeyHeads == 0, "%d heads cannot share %d key heads equally", a.Heads, a.KeyHeads)
	c.Require(d%2 == 0, "rotary positions need heads of an even size, and not %d", d)
	config.Only(c, "is_causal", true)
	base := rotaryBase(c, c.Object("rope_parameters"), "rope_theta", 10_000)
	rotated := func(name string, heads int) Func {
		project, norm := s.Linear(name+"_proj", m.size, heads*d, bias), s.rmsNorm(name+"_norm", d, m.epsilon)
		return func(x graph.Expr) graph.Expr {
			n := x.Shape().Dim(1)
			return norm(project(x).Reshape(graph.Dims(d, heads*n))).Reshape(graph.Dims(heads*d, n)).Rotary(heads, 0, base)
		}
	}
	query, key := rotated("q", a.Heads), rotated("k", a.KeyHeads)
	value, out := s.Linear("v_proj", m.size, a.KeyHeads*d, bias), s.Linear("o_proj", a.Heads*d, m.size, bias)
	return func(x graph.Expr) graph.Expr { return out(graph.Attend(query(x), key(x), value(x), a)) }
}

func (m qwen3) feedForward(s Scope) Func {
	n, activate := m.c.Size("intermediate_size", 22016), activation(m.c, "hidden_act", "silu")
	gate, up := s.Linear("gate_proj", m.size, n, false), s.Linear("up_proj", m.size, n, false)
	down := s.Linear("down_proj", n, m.size, false)
	return func(x graph.Expr) graph.Expr { return down(activate(gate(x)).Mul(up(x))) }
}
