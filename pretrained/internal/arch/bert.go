package arch

import (
	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

var bertNames = layerNames{
	layer: "encoder.layer.%d",
	query: "attention.self.query", key: "attention.self.key", value: "attention.self.value",
	out: "attention.output.dense", norm1: "attention.output.LayerNorm",
	up: "intermediate.dense", down: "output.dense", norm2: "output.LayerNorm",
}

// newBERT is the encoder of Devlin et al. (2019).
func newBERT(c *config.Object, s Scope) *Encoder {
	t := readTransformer(c)
	embed, layers := t.embeddings(s, c.Size("type_vocab_size", 2)), t.stack(s, bertNames)
	dropout := c.Dropout("classifier_dropout", t.dropout)
	return &Encoder{
		Size: t.size, Positions: t.positions,
		Encode: func(g *graph.Graph, ids, types []int) graph.Expr {
			return layers(embed(g, ids, types, count(len(ids))), graph.Expr{})
		},
		TextHead: func(head Scope, labels int) Func {
			pooler := head
			pooler.inEncoder = true
			pool, classify := pooler.sub("pooler").Linear("dense", t.size, t.size, true), head.output("classifier", t.size, labels)
			return func(x graph.Expr) graph.Expr { return classify(pool(x.Pick(1, 0)).Tanh().Dropout(dropout)) }
		},
		TokenHead: t.tokenHead(dropout),
		NoHead:    t.sparePooler(s),
	}
}
