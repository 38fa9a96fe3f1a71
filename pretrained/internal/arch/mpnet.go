package arch

import (
	"math/bits"

	"github.com/shoal-ml/shoal/graph"
	"github.com/shoal-ml/shoal/pretrained/internal/config"
)

var mpnetNames = layerNames{
	layer: "encoder.layer.%d",
	query: "attention.attn.q", key: "attention.attn.k", value: "attention.attn.v",
	out: "attention.attn.o", norm1: "attention.LayerNorm",
	up: "intermediate.dense", down: "output.dense", norm2: "output.LayerNorm",
}

const (
	mpnetPadding = 1
	mpnetBuckets = 32
	mpnetTokens  = 4096 // at most, as the bias grows with their square
)

// newMPNet is RoBERTa with no types of token, whose heads add a learned bias for the distance from
// query to key (Song et al., 2020). All layers share it.
func newMPNet(c *config.Object, s Scope) *Encoder {
	t := readTransformer(c)
	config.Only(c, "relative_attention_num_buckets", mpnetBuckets)
	embed := t.embeddings(s, 0)
	relative := s.inLastStage().table("encoder.relative_attention_bias", mpnetBuckets, t.heads)
	layers := t.stack(s, mpnetNames)
	return &Encoder{
		Size: t.size, Positions: min(t.positions-mpnetPadding-1, mpnetTokens),
		Encode: func(g *graph.Graph, ids, _ []int) graph.Expr {
			n := len(ids)
			buckets := make([]int, 0, n*n)
			for query := range n {
				for key := range n {
					buckets = append(buckets, bucket(key-query))
				}
			}
			bias := g.Param(relative).Transpose().Select(0, buckets...).Reshape(graph.Dims(n, n, t.heads))
			return layers(embed(g, ids, nil, countAfter(mpnetPadding, ids)), bias)
		},
		TextHead:  t.robertaHead(t.dropout),
		TokenHead: t.tokenHead(t.dropout),
		NoHead:    t.sparePooler(s),
	}
}

// bucket gives half of the buckets to each direction (Raffel et al., 2020). Distances below 8 have
// one each, and from there each doubling has two.
func bucket(offset int) int {
	const half, exact = mpnetBuckets / 2, mpnetBuckets / 4
	b := max(offset, -offset)
	if b >= exact {
		b = min(exact+bits.Len(uint(b*b/(exact*exact)))-1, half-1)
	}
	if offset > 0 {
		b += half
	}
	return b
}
