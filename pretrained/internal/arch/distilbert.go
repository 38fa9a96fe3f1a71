package arch

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

var distilBERTNames = layerNames{
	layer: "transformer.layer.%d",
	query: "attention.q_lin", key: "attention.k_lin", value: "attention.v_lin",
	out: "attention.out_lin", norm1: "sa_layer_norm",
	up: "ffn.lin1", down: "ffn.lin2", norm2: "output_layer_norm",
}

// newDistilBERT is BERT with no types of token and no pooler (Sanh et al., 2019).
func newDistilBERT(c *config.Object, s Scope) *Encoder {
	size := c.Size("dim", 768)
	t := transformer{
		vocabulary: c.Size("vocab_size", 30522), positions: c.Size("max_position_embeddings", 512),
		layers: layerCount(c, "n_layers", 6), size: size,
		heads: headCount(c, "n_heads", size), inner: c.Size("hidden_dim", 3072),
		activate: activation(c, "activation", "gelu"), epsilon: 1e-12,
		dropout: c.Dropout("dropout", 0.1), weightDropout: c.Dropout("attention_dropout", 0.1),
	}
	embed, layers := t.embeddings(s, 0), t.stack(s, distilBERTNames)
	return &Encoder{
		Size: size, Positions: t.positions,
		Encode: func(g *graph.Graph, ids, _ []int) graph.Expr {
			return layers(embed(g, ids, nil, count(len(ids))), graph.Expr{})
		},
		TextHead: func(s Scope, labels int) Func {
			dense, classify := s.Linear("pre_classifier", size, size, true), s.output("classifier", size, labels)
			dropout := c.Dropout("seq_classif_dropout", 0.2)
			return func(x graph.Expr) graph.Expr { return classify(dense(x.Pick(1, 0)).ReLU().Dropout(dropout)) }
		},
		TokenHead: t.tokenHead(t.dropout),
	}
}
